package rollup_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

func someMinutes() (minutes []rollup.Bucket) {
	for i, value := range []string{"1.5", "2.5", "NaN", "NaN", "7", "9", "3", "4"} {
		one := rollup.OfReading(&event.Reading{Origin: int64(i)*30e9 + int64(i), Type: "Float64", Units: []string{"kW", "°C"}[i/7], Value: value})
		minutes = rollup.Add(minutes, rollup.Minutes, &one)
	}
	for _, b := range []*rollup.Bucket{&minutes[0], &minutes[2]} {
		b.IsTraced = true
		b.Entry = rollup.Course{From: 5, To: b.FirstAt, Held: 3, Area: 0.1, Rise: event.Float(0.25), IsShared: true, Starts: 1}
		b.Inside = rollup.Course{From: b.FirstAt, To: b.LastAt, Held: 29e9, Unheard: 7, Area: -45e9, Rise: event.Int(2), Resets: 2, Glitches: 3}
	}
	return minutes
}

func TestBucketsComeBackAsTheyWere(t *testing.T) {
	minutes := someMinutes()
	require.Len(t, minutes, 5, "the last minute has two kinds of unit")
	r := record.NewReader(rollup.Append(nil, minutes, rollup.Minutes))
	require.Equal(t, minutes, rollup.Read(&r, rollup.Minutes))
	require.NoError(t, r.Err())
	require.Empty(t, r.Rest())
}

func FuzzRead(f *testing.F) {
	f.Add(rollup.Append(nil, someMinutes(), rollup.Minutes))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := record.NewReader(data)
		if buckets := rollup.Read(&r, rollup.Minutes); r.Err() == nil {
			require.NotEmpty(t, buckets)
		}
	})
}
