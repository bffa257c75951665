package block_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

const minute = int64(time.Minute)

func someBuckets(seed uint64) (buckets []block.Bucket) {
	r := rand.New(rand.NewPCG(seed, 1))
	kinds := []func() event.Number{
		func() event.Number { return event.Float(float64(r.IntN(4000)-500) / 8) },
		func() event.Number { return event.Float(r.NormFloat64() * 1e200) },
		func() event.Number { return event.Int(r.Int64()>>r.IntN(64) - 5) },
		func() event.Number { return event.Uint(math.MaxUint64 - r.Uint64N(9)) },
	}
	origin := []int64{math.MinInt64, -90 * minute, 17e17, math.MaxInt64 - 200*minute}[seed/5%4]
	for i := range int64(201) {
		b := block.Bucket{Span: block.BucketSpan(origin+i*minute, minute), Summary: event.Summary{Skipped: int64(r.IntN(2))}}
		for range r.IntN(4) {
			kind := int(seed % 5)
			if kind == len(kinds) {
				kind = r.IntN(len(kinds))
			}
			n, at := kinds[kind](), b.Start+r.Int64N(b.End-b.Start+1)
			b.Merge(event.Summary{Count: 1, Min: n, Max: n, Sum: n, First: n, Last: n, FirstAt: at, LastAt: at})
		}
		buckets = append(buckets, b)
	}
	return buckets
}

func TestBucketsComeBackAsTheyWere(t *testing.T) {
	for seed := range uint64(20) {
		want := someBuckets(seed)
		r := record.NewReader(block.AppendBuckets(nil, want, minute))
		require.Equal(t, want, block.ReadBuckets(&r, minute, len(want)), "seed %d", seed)
		require.NoError(t, r.Err())
		require.Empty(t, r.Rest())
	}
}

func FuzzReadBuckets(f *testing.F) {
	for seed := range uint64(5) {
		f.Add(block.AppendBuckets(nil, someBuckets(seed)[:9], minute))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := record.NewReader(data)
		require.LessOrEqual(t, len(block.ReadBuckets(&r, minute, 240)), 240)
	})
}
