package alert

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// crowdedRig has as many devices under a rule as there may be watches.
func crowdedRig(t *testing.T, rule string) *rig {
	r := newRig(t, rule)
	r.watchLimit = 100
	var events []*event.Event
	for i := range r.watchLimit {
		events = append(events, r.event(fmt.Sprint("tag-", i), 0, 1))
	}
	r.commit(events...)
	require.Equal(t, r.watchLimit, r.Status().Watches)
	return r
}

func (r *rig) deleteAll() {
	require.NoError(r.t, r.store.Delete(store.Deletion{Selection: store.Events(event.Filter{Span: event.Always})}))
}

func TestDeletedDevicesLeaveRoomForANewRule(t *testing.T) {
	for _, condition := range []string{`"when": "value > 1000"`, `"silent": "1d"`, `"resource": "*", "silent": "1d"`} {
		r := crowdedRig(t, `{"name": "all", `+condition+`}`)
		r.deleteAll()
		r.add(hot)
		r.send(300.0)
		r.expect("firing oven 300")
		require.Equal(t, 2, r.Status().Watches)
	}
}

func TestIdleSeriesGiveWayAtTheLimit(t *testing.T) {
	r := crowdedRig(t, `{"name": "all", "when": "value > 250"}`)
	r.wait(longIdle)
	r.send(300.0)
	require.Len(t, r.crowded, 1)
	r.tidy()
	r.send(301.0)
	r.expect("firing oven 301")
}

func TestTidyingKeepsWhatIsStillWanted(t *testing.T) {
	r := newRig(t, hot, `{"name": "quiet", "silent": "1m"}`)
	r.commit(r.event("oven-cool", 0, 20.0), r.event("oven", 0, 300.0))
	r.deleteAll() // as when readings expire
	r.wait(time.Minute)
	r.tidy()
	require.Equal(t, 3, r.Status().Watches)
	require.ElementsMatch(t, []string{"firing oven 300", "firing oven", "firing oven-cool"}, r.told())
}

func TestAnAlertFromALockedDevicesLastReadingEnds(t *testing.T) {
	r := newRig(t, hot)
	r.configure(meaning.Device{Name: "oven", Locked: true}, meaning.Polled)
	r.wait(time.Second)
	r.send(300.0)
	r.wait(stragglers)
	r.tidy()
	r.expect("firing oven 300", "resolved oven 300")
}
