package alert

import (
	"testing"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// stepsBack returns how far a clock may go back: by 2 minutes, an hour, and to some moments of 1970.
func stepsBack(r *rig) map[string]time.Duration {
	now := time.Duration(r.clock.Load())
	return map[string]time.Duration{
		"2m": 2 * time.Minute, "1h": time.Hour, "to 1970": now, "to 00:20 in 1970": now - 20*time.Minute,
	}
}

// poll commits the oven's values 10 seconds apart, by a clock that is so far behind.
func (r *rig) poll(behind time.Duration, values ...any) {
	for _, value := range values {
		r.wait(8 * time.Second)
		r.commit(r.event("oven", behind, value))
		r.wait(2 * time.Second)
	}
}

func TestReadingsReachAlertsAtOnceAfterAClockStepsBack(t *testing.T) {
	for name := range stepsBack(newRig(t)) {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, hot, `{"name": "long", "when": "value > 250", "for": "25s"}`)
			behind := stepsBack(r)[name]
			r.poll(0, 20.0, 21.0, 22.0, 23.0)
			r.poll(behind, 300.0)
			r.expect("firing oven 300")
			r.poll(behind, 301.0, 302.0, 303.0)
			r.expect("firing oven 302")
			r.add(`{"name": "other", "device": "other", "when": "true"}`)
			r.poll(behind, 24.0)
			r.expect("resolved oven 24", "resolved oven 24")
			r.poll(0, 304.0)
			r.expect("firing oven 304")
		})
	}
}

func TestAClockWithNoRhythmIsBelievedOnceItKeepsPace(t *testing.T) {
	r := newRig(t, hot)
	r.send(20.0)
	r.poll(time.Hour, 300.0, 301.0)
	r.expect("firing oven 301")
}

func TestASilentDeviceThatReturnsIn1970ReportsAgain(t *testing.T) {
	r := newRig(t, `{"name": "quiet", "silent": "1m"}`)
	r.send(20.0)
	r.wait(time.Minute)
	r.poll(stepsBack(r)["to 00:20 in 1970"], 20.0)
	r.expect("firing oven", "resolved oven")
}

func TestABacklogOrAnImportOfALiveDeviceIsNoStep(t *testing.T) {
	for name := range stepsBack(newRig(t)) {
		r := newRig(t, hot)
		behind := stepsBack(r)[name] - 30*time.Second
		r.poll(0, 20.0, 21.0, 22.0, 23.0)
		r.wait(8 * time.Second)
		for i := range 8 {
			r.clock.Add(int64(50 * time.Millisecond))
			r.commit(r.event("oven", behind-time.Duration(i)*10*time.Second, 300.0))
		}
		r.wait(time.Minute)
		r.poll(0, 24.0)
		for range 4 {
			r.commitFrom(event.Provenance{History: true}, r.event("oven", behind, 300.0))
			r.wait(10 * time.Second)
		}
		r.expect()
	}
}
