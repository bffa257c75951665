package query_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// plantStart is a Monday.
var plantStart = time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)

// plant makes the readings of a meter, a load and a pump, polled at some rate, and of a door that reports on change.
// About one poll in calm has a fault: an outage, a glitch, a restart, a NaN or other units.
func plant(r *storetest.Random, polls int, every time.Duration, calm int) (events []*event.Event) {
	add := func(at int64, resource, valueType, units, value string) {
		events = append(events, &event.Event{ID: fmt.Sprint(len(events)), Device: "line", Source: resource, Origin: at, Readings: []event.Reading{
			{Origin: at, Resource: resource, Type: valueType, Units: units, Value: value},
		}})
	}
	var energy, pulses int
	var running, open bool
	energy = 840_000
	for i, due := 0, plantStart.UnixNano(); i < polls; i, due = i+1, due+int64(every) {
		energy += 1 + r.IntN(20)
		pulses = (pulses + 20 + r.IntN(20)) % 65536
		running = running != (r.IntN(40) == 0)
		shown, load, units := fmt.Sprintf("%.2f", float64(energy)/100), fmt.Sprintf("%.1f", float64(r.IntN(900))/10), "kW"
		switch r.IntN(6 * calm) {
		case 0:
			due += int64(every) * int64(5+r.IntN(300))
		case 1:
			shown = "0.00"
		case 2:
			shown = "42949672.95"
		case 3:
			energy = 1 + r.IntN(20)
			shown = fmt.Sprintf("%.2f", float64(energy)/100)
		case 4:
			load = "NaN"
		case 5:
			load, units = strconv.Itoa(r.IntN(90_000)), "W"
		}
		at := due + r.Int64N(2e6)
		add(at, "energy", "Float64", "kWh", shown)
		add(at, "pulses", "Uint16", "", strconv.Itoa(pulses))
		add(at, "load", "Float64", units, load)
		add(at, "running", "Bool", "", strconv.FormatBool(running))
		if r.IntN(25) == 0 {
			open = !open
			add(at+r.Int64N(int64(every)/2), "door", "Bool", "", strconv.FormatBool(open))
		}
	}
	slices.SortStableFunc(events, func(a, b *event.Event) int { return cmp.Compare(a.Origin, b.Origin) })
	return events
}

func commitAll(t *testing.T, s *store.Store, events []*event.Event) {
	for batch := range slices.Chunk(events, 5000) {
		_, err := s.Commit(batch)
		require.NoError(t, err)
	}
	require.NoError(t, s.Settle())
}

// figures holds an answer by resource, function and bucket, with the counts of its incidents.
type figures map[string]float64

func figuresOf(t *testing.T, engine *query.Engine, q query.Aggregation, names ...string) figures {
	all := figures{}
	q.Functions = functions(t, names...)
	require.NoError(t, engine.Aggregate(t.Context(), q, func(g *query.Group) error {
		for i := range g.Buckets {
			for j, f := range q.Functions {
				if n, ok := f.Of(&g.Buckets[i]); ok && names[j] != "p50" {
					all[fmt.Sprint(g.Resource, " ", g.Units, " ", names[j], " ", time.Unix(0, g.Buckets[i].Start).UTC())] = n.Float64()
				}
			}
		}
		all[g.Resource+" has gaps"] = float64(min(g.Gaps.Count, 1))
		all[g.Resource+" glitches"] = float64(g.Glitches.Count)
		all[g.Resource+" resets"] = float64(g.Resets.Count)
		return nil
	}))
	require.NotEmpty(t, all)
	return all
}

func requireSameFigures(t *testing.T, want, got figures, about ...any) {
	t.Helper()
	for name, value := range want {
		if other, ok := got[name]; !ok || math.Abs(value-other) > 1e-8*(1+math.Abs(value)) {
			t.Fatalf("%v: %s was %v, and is %v (present: %v)", about, name, value, other, ok)
		}
	}
	require.Equal(t, len(want), len(got), about)
}
