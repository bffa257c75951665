package alert

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestRemindersEndWithAnAcknowledgement(t *testing.T) {
	r := newRig(t, `{"name": "hot", "when": "value > 250", "remind": "1m"}`)
	r.send(260.0, 270.0)
	r.wait(90 * time.Second)
	r.cutPower(10 * time.Second)
	r.wait(10 * time.Second)
	r.expect("firing oven 260", "still oven 270")
	r.wait(10 * time.Second)
	r.expect("still oven 270")

	_, err := r.Acknowledge(1, "on my way")
	require.NoError(t, err)
	r.cutPower(time.Hour)
	r.wait(10 * time.Minute)
	r.send(20.0)
	r.expect("resolved oven 20")
	r.cutPower(0)
	alerts, _ := r.Alerts(Filter{}, 0, 10)
	require.Len(t, alerts, 1)
	require.Equal(t, []string{Resolved, "260", "on my way"}, []string{alerts[0].State, alerts[0].Value, alerts[0].Comment})
	_, err = r.Acknowledge(2, "")
	require.ErrorIs(t, err, ErrNotFound)
}

func TestAlertsCostNoSyncOfTheirOwn(t *testing.T) {
	r := newRig(t, hot, `{"name": "quiet", "silent": "1d"}`)
	before := r.store.Stats().Syncs
	r.send(20.0, 260.0, 270.0, 20.0, 260.0)
	require.EqualValues(t, 5, r.store.Stats().Syncs-before)
	r.wait(time.Hour)
	require.EqualValues(t, 6, r.store.Stats().Syncs-before, "no commit has come for the last change")
	changes := r.journal.last
	r.send(261.0, 262.0)
	require.Equal(t, changes, r.journal.last, "nothing has changed, so nothing is written")
}

func TestMemoryOfASeriesComesBackFromTheStore(t *testing.T) {
	for rule, values := range map[string][]any{
		`"rate": {"limit": 10, "per": "1m"}`:         {20},
		`"deviation": {"limit": 10, "window": "1m"}`: slices.Repeat([]any{20}, warmUp),
		`"when": "value > previous + 10"`:            {20},
	} {
		r := newRig(t, `{"name": "rule", `+rule+`}`)
		r.send(values...)
		r.cutPower(time.Second)
		r.send(40)
		r.expect("firing oven 40")
	}

	r := newRig(t, `{"name": "stuck", "when": "unchangedFor >= 100"}`)
	r.send(slices.Repeat([]any{1}, 101)...)
	r.cutPower(time.Second)
	r.send(1)
	r.expect("firing oven 1")
}

func TestACrashBeforeJudgingLosesNoNoticeAndMakesNoneUp(t *testing.T) {
	r := newRig(t, hot, `{"name": "leap", "device": "kiln", "when": "value > previous + 10"}`)
	unjudged := func(from event.Provenance, events ...*event.Event) {
		_, err := r.commitUnjudged(from, events)
		require.NoError(t, err)
	}
	unjudged(event.Provenance{History: true, OffBus: true}, r.event("oven-imported", 0, 300.0))
	unjudged(event.Provenance{}, r.event("oven", 0, 300.0), r.event("kiln", time.Second, 20.0))
	unjudged(event.Provenance{History: true, Missed: true}, r.event("oven-missed", 0, 300.0))
	unjudged(event.Provenance{OffBus: true}, r.event("oven-posted", 0, 300.0))
	unjudged(event.Provenance{}, r.event("kiln", 0, 40.0), r.event("oven", -time.Millisecond, 20.0))
	r.expect()
	r.cutPower(3 * time.Hour)
	r.expect("firing oven 300", "firing oven-posted 300", "firing kiln 40", "resolved oven 20")
	for range 2 { // first with none of that saved, and then with all of it
		r.cutPower(time.Second)
		r.expect()
		require.NoError(t, r.Flush())
	}
}

func TestAnImportThatDidNotLandHidesNoLaterEvent(t *testing.T) {
	r := newRig(t, hot)
	imported := []*event.Event{r.event("oven", 0, 20.0)}
	_, err := r.store.CommitWith(imported, []event.Provenance{{}}, func(tx *store.Tx, _ []store.Outcome) error {
		r.Record(tx, imported, []event.Provenance{{History: true}})
		return errors.New("no space left on device")
	})
	require.Error(t, err)
	r.send(300.0)
	r.expect("firing oven 300")
}

func TestHistoryIsBounded(t *testing.T) {
	r := newRig(t, hot)
	r.send(slices.Repeat([]any{300.0, 20.0}, 120)...)
	r.cutPower(0)
	r.send(300.0)
	alerts, total := r.Alerts(Filter{Devices: []string{"oven"}}, 0, 1000)
	require.EqualValues(t, 101, total)
	for i, a := range alerts {
		require.EqualValues(t, 121-i, a.ID)
	}
}

// TestAgainstAModel mixes readings, edits, failing writes and power cuts, and
// expects exactly the notices of a plain map that knows of no failure.
func TestAgainstAModel(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
			r.useSeries(meaning.Settings{"all": {Device: "*", Sampling: "on-change"}})
			m := model{limits: map[string]int{}, firing: map[[2]string]bool{}, last: map[string]int{}}
			for step := range 150 {
				name := fmt.Sprint("rule-", random.IntN(3))
				_, exists := m.limits[name]
				switch dice := random.IntN(20); {
				case dice == 0:
					r.cutPower(time.Second)
				case dice == 1 && exists:
					require.NoError(t, r.DeleteRule(name))
					m.stop(name)
				case dice <= 4:
					m.limits[name] = random.IntN(8)
					put := map[bool]func(Rule) error{
						false: func(rule Rule) error { return r.AddRule(t.Context(), rule) },
						true:  func(rule Rule) error { return r.ReplaceRule(t.Context(), rule) },
					}[exists]
					require.NoError(t, put(Rule{Name: name, When: fmt.Sprint("value > ", m.limits[name])}))
					for device, value := range m.last {
						m.set(name, device, value > m.limits[name])
					}
				default:
					var events []*event.Event
					for range 1 + random.IntN(4) {
						device, value := fmt.Sprint("d", random.IntN(3)), random.IntN(9)
						r.clock.Add(int64(time.Second) * random.Int64N(2))
						events = append(events, r.event(device, 0, value))
						m.judge(device, value)
					}
					if dice == 5 {
						r.failCommit(events, []string{"write", "sync"}[random.IntN(2)], random.IntN(2) == 0)
					}
					if dice == 6 {
						r.eventually(func() bool { _, err := r.commitUnjudged(event.Provenance{}, events); return err == nil })
						r.cutPower(0)
					}
					r.eventually(func() bool { return r.tryCommit(event.Provenance{}, events) == nil })
				}
				var got []string
				for _, p := range r.findOutbox(busChannel).queue {
					got = append(got, fmt.Sprint(p.Notice.Rule, p.Notice.Device, p.Notice.State))
				}
				slices.Sort(got)
				require.Equal(t, slices.Sorted(slices.Values(m.notices)), got, "step %d", step)
			}
		})
	}
}

// failCommit makes one operation of a commit fail, and may then cut the power.
func (r *rig) failCommit(events []*event.Event, operation string, cut bool) {
	var failing atomic.Bool
	failing.Store(true)
	r.disk.Before(func(op storetest.Op) error {
		if failing.Load() && op.Name == operation {
			return errors.New("input/output error")
		}
		return nil
	})
	require.Error(r.t, r.tryCommit(event.Provenance{}, events))
	if cut {
		r.cutPower(0)
	}
	failing.Store(false)
}

type model struct {
	limits  map[string]int
	firing  map[[2]string]bool
	last    map[string]int
	notices []string
}

func (m *model) set(rule, device string, firing bool) {
	if key := [2]string{rule, device}; m.firing[key] != firing {
		m.firing[key] = firing
		m.notices = append(m.notices, rule+device+map[bool]string{true: Firing, false: Resolved}[firing])
	}
}

func (m *model) judge(device string, value int) {
	m.last[device] = value
	for rule, limit := range m.limits {
		m.set(rule, device, value > limit)
	}
}

func (m *model) stop(rule string) {
	delete(m.limits, rule)
	for key := range m.firing {
		if key[0] == rule {
			m.set(rule, key[1], false)
		}
	}
}

func TestAStormIsBoundedAndSparesOtherRules(t *testing.T) {
	r := newRig(t, hot, `{"name": "everything", "device": "meter", "when": "true"}`)
	wide := r.event("meter", 0, 1)
	wide.Readings = slices.Repeat(wide.Readings, maxRuleSpells+5)
	for i := range wide.Readings {
		wide.Readings[i].Resource = fmt.Sprint(i)
	}
	r.commit(wide)
	r.send(300.0)
	status := r.Status()
	require.Equal(t, maxRuleSpells+1, status.Firing)
	require.EqualValues(t, 5, status.HeldBack)
	require.NoError(t, r.DeleteRule("everything"))
	require.Equal(t, 1, r.spells)
}

func TestADamagedRecordStopsOnlyItself(t *testing.T) {
	r := newRig(t, hot)
	require.NoError(t, r.store.Update(func(tx *store.Tx) error {
		tx.Put(journalTable, lastChangeKey, []byte("?"))
		tx.Put(outboxTable, numberKey(7), []byte(`{"channel": "bus"}`))
		tx.Put(outboxTable, numberKey(8), []byte("?"))
		return nil
	}))
	r.cutPower(0)
	r.send(300.0)
	require.NoError(t, r.Flush())
	r.cutPower(0)
	r.expect("firing oven 300")
}
