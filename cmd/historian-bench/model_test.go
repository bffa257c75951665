package main

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func small(t *testing.T, name string) dataset {
	t.Helper()
	w, err := simulate.FindWorkload(name)
	require.NoError(t, err)
	w.Devices, w.Sources = min(w.Devices, 3), min(w.Sources, 4)
	return dataset{w, 40}
}

// scan answers a query from all the events.
func scan(events []*event.Event, q query) (rows []row) {
	for _, e := range events {
		if q.events {
			rows = append(rows, row{event: e})
		}
		for i := range e.Readings {
			if !q.events && cmp.Or(q.resource, e.Readings[i].Resource) == e.Readings[i].Resource {
				rows = append(rows, row{e, &e.Readings[i]})
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(r row) bool {
		return cmp.Or(q.device, r.event.Device) != r.event.Device || !q.span.Has(r.origin())
	})
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(b.origin(), a.origin()) })
	return rows
}

func origins(rows []row) (all []int64) {
	for _, r := range rows {
		all = append(all, r.origin())
	}
	return all
}

func TestModelAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{"A", "B", "wide", "fast", "origins", "backwards"} {
		d := small(t, name)
		for range 150 {
			// The store may have grown past the dataset.
			events := slices.Collect(d.Events(0, d.events()+random.Int64N(2)*random.Int64N(50)))
			q := query{events: random.IntN(3) == 0, span: event.Always, limit: random.Int64N(60), offset: random.Int64N(40)}
			sample := events[random.IntN(len(events))]
			if random.IntN(2) == 0 {
				q.device = sample.Device
			}
			if !q.events && random.IntN(2) == 0 {
				q.resource = sample.Readings[0].Resource
			}
			if random.IntN(2) == 0 {
				q.span = d.randomSpan(random, 1+random.Int64N(50))
			}
			m, want := newModel(d, q), scan(events, q)
			sent := m.matches()
			if q.span == event.Always {
				sent = int64(len(want))
				m.offset = random.Int64N(sent + 1)
			}
			total, page, _ := m.answer(sent)
			require.EqualValues(t, len(want), total, "%s %+v", name, m.query)
			require.Equal(t, origins(want[min(m.offset, total):min(m.offset+m.limit, total)]), origins(page), "%s %+v", name, m.query)
		}
	}
}

func TestWrongAnswersAreCaught(t *testing.T) {
	d := small(t, "B")
	strict, lenient := fidelity{exact: true, readingIDs: true}, fidelity{}
	answer := func(q query) (got reply) {
		rows := scan(slices.Collect(d.Events(0, d.events())), q)
		got.TotalCount = int64(len(rows))
		got.Events, got.Readings = make([]eventReply, q.limit), nil
		if !q.events {
			got.Events, got.Readings = nil, make([]readingReply, q.limit)
		}
		for i, r := range rows[q.offset:][:q.limit] {
			if q.events {
				require.NoError(t, json.Unmarshal(wire.AppendEvent(nil, r.event, false), &got.Events[i]))
			} else {
				require.NoError(t, json.Unmarshal(wire.AppendReading(nil, r.event, r.reading, false), &got.Readings[i]))
			}
		}
		return got
	}
	readings, events := query{span: event.Always, offset: 100, limit: 50}, query{events: true, span: event.Always, limit: 5}
	for name, c := range map[string]struct {
		query     query
		spoil     func(*reply)
		tolerated bool
	}{
		"total":           {readings, func(r *reply) { r.TotalCount++ }, false},
		"short page":      {readings, func(r *reply) { r.Readings = r.Readings[:49] }, false},
		"repeated row":    {readings, func(r *reply) { r.Readings[1] = r.Readings[0] }, false},
		"order":           {readings, func(r *reply) { slices.Reverse(r.Readings) }, false},
		"value":           {readings, func(r *reply) { r.Readings[7].Value = []byte(`"-1234"`) }, false},
		"reading id":      {readings, func(r *reply) { r.Readings[7].ID = "" }, true},
		"event id":        {events, func(r *reply) { r.Events[2].ID = r.Events[1].ID }, false},
		"missing reading": {events, func(r *reply) { r.Events[2].Readings = r.Events[2].Readings[1:] }, false},
		"reading order":   {events, func(r *reply) { slices.Reverse(r.Events[2].Readings) }, true},
	} {
		m, got := newModel(d, c.query), answer(c.query)
		require.NoError(t, strict.checkList(m, got), name)
		c.spoil(&got)
		require.Error(t, strict.checkList(m, got), name)
		require.Equal(t, c.tolerated, lenient.checkList(m, got) == nil, name)
	}
}
