package forward_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/query"
)

func inUnits(second int64, value float64, units string) *event.Event {
	r := float("use", value)
	r.Units = units
	return eventOf("meter", epoch+second*1e9, r)
}

// The figure of such a function changes with readings in other buckets, and with the passing of time.
func TestFunctionsThatLookBeyondTheirBucketAreRefused(t *testing.T) {
	for _, name := range []string{"twavg", "integral", "increase", "coverage", "resets", "starts", "at"} {
		s := forward.Settings{Type: "influx", URL: "http://127.0.0.1:1", Interval: time.Minute, Functions: []string{name}}
		require.ErrorContains(t, s.Validate(), "Functions has", name)
	}
}

// A meter glitches, falls silent, restarts and changes its units, and its readings come in no order.
func TestAggregatesEndUpAsQueriesAnswer(t *testing.T) {
	names := strings.Fields("count skipped min max sum avg first last stddev median p90 circavg")
	var functions []query.Function
	for _, name := range names {
		f, err := query.ParseFunction(name, time.Second)
		require.NoError(t, err)
		functions = append(functions, f)
	}
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		var events []*event.Event
		for second := int64(0); second < 1800; second += 10 {
			value := [...]float64{0, 1e9, math.NaN(), float64(second % 700)}[min(random.IntN(25), 3)]
			if second < 300 || second > 500 {
				events = append(events, inUnits(second, value, [...]string{"Wh", "kWh", "Wh"}[second/630]))
			}
		}
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })

		r, target := newRig(t), newSink(t)
		target.Interval, target.Functions = time.Minute, names
		r.forward(target.Settings)
		for len(events) > 0 {
			count := min(1+random.IntN(60), len(events))
			r.commit(events[:count]...)
			events = events[count:]
			r.awaitSent()
		}
		got, want := map[string]float64{}, map[string]float64{}
		for _, line := range target.lines {
			fields := strings.Fields(line)
			name, _, _ := strings.Cut(fields[0], ",")
			value, err := strconv.ParseFloat(strings.TrimPrefix(fields[1], "value="), 64)
			require.NoError(t, err)
			got[name+" "+fields[2]] = value
		}
		minutes := query.Every(time.Minute, 0, nil)
		for start := epoch; start < epoch+1800e9; start += 60e9 {
			q := query.Aggregation{Filter: event.Filter{Span: minutes.At(start)}, Interval: minutes, Functions: functions}
			require.NoError(t, query.New(r.store).Aggregate(t.Context(), q, func(g *query.Group) error {
				for i, f := range functions {
					if n, ok := f.Of(&g.Buckets[0]); ok {
						want[fmt.Sprint("use_1m_", names[i], " ", start)] = n.Float64()
					}
				}
				return nil
			}))
		}
		require.Greater(t, len(want), 250)
		require.Len(t, got, len(want))
		for point, value := range want { // the last digit depends on how the readings lie in blocks
			require.Contains(t, got, point)
			require.InDelta(t, value, got[point], math.Abs(value)*1e-12, "%s with seed %d", point, seed)
		}
	}
}

func TestAggregatesKeepTheirUnits(t *testing.T) {
	t.Parallel()
	v, r := startPostgres(t, nil), newRig(t)
	settings := v.settings()
	settings.Interval, settings.Functions = time.Minute, []string{"sum"}
	rows := func() [][]string { return sql(t, v.Server, "SELECT value, units FROM readings ORDER BY time") }
	r.commit(inUnits(0, 500, "Wh"))
	r.forward(settings)
	r.awaitSent()
	r.commit(inUnits(1, 2, "kWh"))
	r.awaitSent()
	require.Equal(t, [][]string{{"2.5", "kWh"}}, rows())

	// One bucket has two sums that cannot be added, and only one name for them.
	r.commit(inUnits(60, 3, "kWh"), inUnits(61, 4, "m3"), inUnits(120, 5, "m3"))
	require.Positive(t, r.awaitSent().SetAside)
	require.Equal(t, [][]string{{"2.5", "kWh"}, {"5", "m3"}}, rows())
	require.Contains(t, r.setAside()[0].Reason, "units")
}
