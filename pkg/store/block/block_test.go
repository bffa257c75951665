package block_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func randomEvents(r *storetest.Random, n int) []*event.Event {
	events := r.Events(n)
	for i, e := range events {
		e.Device, e.Seq, e.Received = "d", uint64(3*i+1), int64(i/7)*1e6
	}
	return events
}

func encode(t testing.TB, events []*event.Event) []byte {
	header, body, err := new(block.Encoder).Large(events)
	require.NoError(t, err)
	return append(header.Append(nil, true), body...)
}

func open(data []byte) (*block.Block, error) {
	r := record.NewReader(data)
	header := block.ReadHeader(&r)
	if r.Err() != nil || header.Readings > 1<<14 {
		return nil, record.ErrMalformed
	}
	return block.Open(header, block.Bytes(r.Rest()))
}

// requireRoundTrip checks the events that come back, and each column's numbers against parsing the text.
func requireRoundTrip(t *testing.T, events []*event.Event, from, to int) {
	b, err := open(encode(t, events))
	require.NoError(t, err)
	decoded, err := b.Decode(from, to, block.Parts{})
	require.NoError(t, err)
	require.Len(t, decoded, to-from)
	for i := range decoded {
		require.Equal(t, *events[from+i], decoded[i])
	}
	slices.SortFunc(events, func(a, b *event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	var points block.Points
	for index, column := range b.Columns {
		var want []event.Reading
		for _, e := range events {
			want = append(want, slices.DeleteFunc(slices.Clone(e.Readings), func(r event.Reading) bool { return r.Resource != column.Resource })...)
		}
		slices.SortStableFunc(want, func(a, b event.Reading) int { return cmp.Compare(a.Origin, b.Origin) })
		require.NoError(t, b.Points(index, &points))
		require.Len(t, points.Values, len(want))
		for i, r := range want {
			number, ok := r.Number()
			require.Equal(t, r.Origin, points.Times[i])
			require.Equal(t, ok, !math.IsNaN(points.Values[i]), "%+v", r)
			if ok {
				require.Equal(t, number, points.Number(i), "%+v", r)
			}
		}
	}
}

func TestRandomEventsComeBack(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := storetest.NewRandom(seed, []float64{0, 0.005, 0.3}[seed%3])
			n := storetest.Pick(r, 1, 2, 127, 128, 129, 400)
			from := r.IntN(n)
			requireRoundTrip(t, randomEvents(r, n), from, from+1+r.IntN(n-from))
		})
	}
}

func eventsOf(valueType string, values ...string) (events []*event.Event) {
	for i, value := range values {
		reading := event.Reading{Origin: int64(i), Resource: "r", Type: valueType, Value: value}
		events = append(events, &event.Event{ID: "e", Device: "d", Origin: int64(i), Seq: uint64(i + 1), Readings: []event.Reading{reading}})
	}
	return events
}

func TestAFewRowsOfALongTextColumnUnpackLittleOfIt(t *testing.T) {
	r := storetest.NewRandom(1, 0)
	events := make([]*event.Event, 3000)
	for i := range events {
		line := fmt.Sprint(strings.Repeat("the pump has stopped ", r.IntN(20)), "at ", i)
		if i%7 == 6 {
			line = events[r.IntN(i)].Readings[0].Value
		}
		events[i] = &event.Event{ID: "e", Device: "d", Seq: uint64(i + 1), Readings: []event.Reading{{Resource: "log", Type: "String", Value: line}}}
	}
	for _, from := range []int{0, 1234, 2999} {
		requireRoundTrip(t, events, from, len(events))
	}
	header, body, err := new(block.Encoder).Large(slices.Clone(events))
	require.NoError(t, err)
	cache := &countingCache{values: map[block.CacheKey]any{}}
	for range 2 { // the second reader finds all in the cache
		b, err := block.OpenCached(header, block.Bytes(body), cache)
		require.NoError(t, err)
		decoded, err := b.Decode(1400, 1405, block.Parts{})
		require.NoError(t, err)
		for i := range decoded {
			require.Equal(t, events[1400+i].Readings, decoded[i].Readings)
		}
		require.Less(t, cache.bytes, b.Weight/8)
	}
}

type countingCache struct {
	values map[block.CacheKey]any
	bytes  int
}

func (c *countingCache) Get(key block.CacheKey) any { return c.values[key] }

func (c *countingCache) Put(key block.CacheKey, value any, bytes int) {
	c.values[key] = value
	c.bytes += bytes
}

func TestFloatsOfEverySpellingComeBack(t *testing.T) {
	r := storetest.NewRandom(1, 0)
	for range 200 {
		format, digits, spread := storetest.Pick[byte](r, 'e', 'f', 'g'), r.IntN(12)-1, 1+r.IntN(50)
		values := make([]string, 50)
		for i := range values {
			values[i] = strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(spread)-spread/2), format, digits, 64)
		}
		requireRoundTrip(t, eventsOf("Float64", values...), 0, len(values))
	}
}

func TestFloatsOfAllDigitsBecomeTheSameNumbers(t *testing.T) {
	r := storetest.NewRandom(1, 0)
	for power := -6; power < 18; power++ {
		values := make([]string, 500)
		for i := range values {
			values[i] = strconv.FormatFloat((2*r.Float64()-1)*math.Pow10(power), 'e', 16, 64)
		}
		requireRoundTrip(t, eventsOf("Float64", values...), 0, 1)
	}
	halfway := []string{"4503599627370496.5", "4503599627370497.5", "4503599627370496.51", "-4503599627370497.49", "9007199254740993"}
	requireRoundTrip(t, eventsOf("Float64", halfway...), 0, 1)
}

func TestARandomWalkTakesUnderAByteAValue(t *testing.T) {
	r := storetest.NewRandom(1, 0)
	values, level := make([]string, 4096), 2350
	for i := range values {
		level += r.IntN(21) - 10
		values[i] = fmt.Sprintf("%e", float64(level)/100)
	}
	values[100] = "NaN"
	_, body := new(block.Encoder).Small(eventsOf("Float64", values...))
	require.Less(t, len(body), len(values))
}

func FuzzValueText(f *testing.F) {
	for _, value := range []string{"50", "1000", "-0", "0.000000e+00", "18446744073709551615", "2.150000e+01", "2.15e-01", "23.50", "0.00100", "1.", ".5", "1e-00", "true"} {
		f.Add(value, "23.5", uint8(len(value)))
	}
	f.Fuzz(func(t *testing.T, a, b string, valueType uint8) {
		types := []string{"Float64", "Int64", "Uint8", "Bool", "String"}
		requireRoundTrip(t, eventsOf(types[int(valueType)%len(types)], a, b, a), 0, 3)
	})
}

// Any bytes give an error or a block that can be read through without a panic.
func FuzzDecode(f *testing.F) {
	for seed := range uint64(6) {
		f.Add(encode(f, randomEvents(storetest.NewRandom(seed, float64(seed%2)/3), 1+int(seed))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := open(data)
		if err != nil {
			return
		}
		if events, err := b.Decode(b.Events/2, b.Events, block.Parts{}); err == nil {
			require.Len(t, events, b.Events-b.Events/2)
		}
		if reach, err := b.Reach(block.Parts{}); err == nil {
			_, to := reach.Events(reach.Span(b.Events/3, b.Events/2+1))
			require.LessOrEqual(t, to, b.Events)
		}
		for index, column := range b.Columns {
			var points block.Points
			if b.Points(index, &points) == nil {
				summary := points.Summary()
				require.EqualValues(t, column.Count, summary.Count+summary.Skipped)
			}
		}
	})
}
