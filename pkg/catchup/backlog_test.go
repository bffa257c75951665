package catchup_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/catchup"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// durableBus takes acknowledgements.
type durableBus struct{}

func (durableBus) Ack(bus.Receipt) {}
func (durableBus) Suspend(error)   {}
func (durableBus) Resume()         {}
func (durableBus) StopReceiving()  {}

// deliverDurably hands us events as the bus does at QoS 1, and waits until they are settled.
func (r *rig) deliverDurably(events ...*event.Event) {
	for _, e := range events {
		payload := wire.AppendEvent(nil, e, false)
		r.Queue.Receive(bus.Message{Topic: "edgex/events/device/test", Payload: payload, Receipt: 1})
	}
	r.await("the queue to empty", func() bool { return r.Queue.Counters().Pending == 0 })
}

// cutOff is an outage of ten seconds, in which the oven sent an event every 100 ms.
func (r *rig) cutOff() (backlog []*event.Event) {
	r.journal.Disconnected(time.Now().Add(-10 * time.Second))
	for ago := 10 * time.Second; ago > 0; ago -= 100 * time.Millisecond {
		backlog = append(backlog, r.event("oven", -ago, 1))
	}
	r.journal.Connected()
	return backlog
}

func TestADurableBusFillsAnOutage(t *testing.T) {
	t.Parallel()
	withoutCoreData := func(t *testing.T) *rig {
		r := newRig(t)
		r.enabled.Store(false)
		r.start()
		return r
	}
	sideBySide(t, map[string]func(*testing.T){
		"a stop": func(t *testing.T) {
			r := withoutCoreData(t)
			r.deliverDurably(r.oven())
			r.stop()
			kept := r.oven()
			r.start()
			require.Len(t, r.unfilled(), 1)
			r.deliverDurably(kept)
			require.Empty(t, r.unfilled())
			require.Equal(t, catchup.Filled, r.lastOutage().State)
			r.stop()
			r.start()
			require.Len(t, r.unfilled(), 1, "only the second stop")
		},
		"the broker's queue overflowed": func(t *testing.T) {
			r := withoutCoreData(t)
			backlog := r.cutOff()
			r.deliverDurably(append(backlog[:60:60], r.oven())...)
			lost := event.Span{Start: backlog[59].Origin + 1, End: r.lastOutage().End}
			require.Contains(t, r.unfilled(), lost)
			require.Less(t, r.fetcher.Status().UnfilledSeconds, time.Duration(lost.End-lost.Start).Seconds()+3)
		},
		"the broker kept nothing": func(t *testing.T) {
			r := withoutCoreData(t)
			r.cutOff()
			r.deliverDurably(r.oven())
			require.GreaterOrEqual(t, r.fetcher.Status().UnfilledSeconds, 10.0)
		},
		"another device sends at QoS 0": func(t *testing.T) {
			r := withoutCoreData(t)
			r.publish(r.event("mixer", 0, 1))
			r.stop()
			kept := r.oven()
			r.start()
			r.deliverDurably(kept, r.oven())
			require.Len(t, r.unfilled(), 1)
		},
	})
}
