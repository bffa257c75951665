package api_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var seeds = flag.Uint64("seeds", 6, "how many seeds the model test runs")

// A trial does the same to the service and to the model, and compares their answers.
type trial struct {
	*rig
	*generator
	model
	t *testing.T
}

func TestRoutesAgreeWithModel(t *testing.T) {
	for seed := range storetest.Cases(*seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
			g.devices, g.oddness = deviceNames[:2+g.IntN(len(deviceNames)-1)], pick(g, []int{3, 10, 200})
			batchSize, segmentSize := 30, int64(0)
			switch seed % 4 {
			case 1: // large blocks
				g.devices, batchSize = g.devices[:2], 1000
			case 2: // several segments
				batchSize, segmentSize = 400, smallSegment
			case 3: // too many devices for a delete to be carried out at once
				batchSize, g.devices = 300, slices.Clone(g.devices)
				for i := range 1000 {
					g.devices = append(g.devices, fmt.Sprint("device-", i))
				}
			}
			r := newRig(t, func(s *store.Settings) { s.SegmentSize = cmp.Or(segmentSize, s.SegmentSize) })
			mostSegments := (&trial{rig: r, generator: g, model: model{known: map[identity]bool{}}, t: t}).run(batchSize)
			if segmentSize > 0 {
				require.Greater(t, mostSegments, 2)
			}
		})
	}
}

const smallSegment = 64 << 10

func (x *trial) run(batchSize int) (mostSegments int) {
	for range 40 {
		switch choice := x.IntN(20); {
		case choice < 9:
			x.commit(1 + x.IntN(batchSize))
		case choice < 12:
			x.postOne()
		case choice < 15:
			x.deleteSome()
			if x.IntN(2) == 0 { // with the deletion perhaps unfinished
				x.restart()
			}
		case choice < 18:
			x.settle()
		default:
			x.restart()
		}
		x.compare()
		mostSegments = max(mostSegments, x.store.Stats().Segments)
	}
	x.settle()
	x.compareEverything()
	return mostSegments
}

// commit stands for the bus, which brings many events at once.
func (x *trial) commit(n int) {
	events, want := make([]*event.Event, n), make([]store.Outcome, n)
	for i := range events {
		events[i], want[i] = x.generator.event(true), store.Stored
		if !x.add(events[i]) {
			want[i] = store.Duplicate
		}
	}
	got, err := x.store.Commit(events)
	require.NoError(x.t, err)
	require.Equal(x.t, want, got)
}

func (x *trial) postOne() {
	e := x.generator.event(false)
	x.post(e).Expect(http.StatusCreated)
	x.post(e).Expect(http.StatusConflict)
	x.add(e)
}

func (x *trial) deleteSome() {
	switch choice := x.IntN(10); {
	case choice < 4 && len(x.events) > 0:
		id := pick(x.generator, x.events).ID
		x.Call(http.MethodDelete, "event/id/"+id, "").Expect(http.StatusOK)
		doomed := x.model.event(id)
		x.deleteEvents(func(e *event.Event) bool { return e == doomed })
		x.compareEvent(id)
	case choice < 5:
		f := event.Filter{Devices: []string{pick(x.generator, x.devices)}, Span: event.Always}
		x.Call(http.MethodDelete, "event"+pathOf(f), "").Expect(http.StatusAccepted)
		x.deleteEvents(func(e *event.Event) bool { return f.HasDevice(e.Device) })
	case choice < 7:
		cutoff := firstSlot + x.Int64N(x.slot+1)*slotLength + slotLength/2
		x.Call(http.MethodDelete, fmt.Sprint("event/age/", time.Now().UnixNano()-cutoff), "").Expect(http.StatusAccepted)
		x.deleteEvents(func(e *event.Event) bool { return e.Origin <= cutoff })
	default:
		f := event.Filter{Devices: []string{pick(x.generator, x.devices)}, Span: x.span()}
		for range x.IntN(3) {
			f.Resources = append(f.Resources, pick(x.generator, resourceNames))
		}
		require.NoError(x.t, x.store.DeleteReadings(f))
		x.deleteReadings(f)
	}
}

// settle merges while queries run. They have their own random numbers, since
// how many of them fit must not change the rest of the trial.
func (x *trial) settle() {
	querying, g := *x, *x.generator
	g.Rand = rand.New(rand.NewPCG(x.Uint64(), 1))
	querying.generator = &g
	done := make(chan error, 1)
	go func() { done <- x.store.Settle() }()
	for len(done) == 0 {
		querying.compare()
	}
	require.NoError(x.t, <-done)
	require.NoError(x.t, x.store.Check(x.t.Context()))
}
