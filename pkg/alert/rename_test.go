package alert

import (
	"testing"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// sendRenamed polls temp for some seconds, which a rule has renamed.
func (r *rig) sendRenamed(seconds int, take func(*event.Event)) {
	for range seconds {
		e := r.event("oven", 0, 20.0)
		e.Readings[0].Resource, e.Readings[0].Original = "celsius", `{"resourceName":"temp"}`
		take(e)
		r.wait(time.Second)
	}
}

func TestARenamedResourceIsNotSilent(t *testing.T) {
	for _, pattern := range []string{`"resource": "*"`, `"resource": "te*"`, `"device": "oven", "resource": "temp"`} {
		for _, fate := range []string{"stored", "dropped"} {
			t.Run(pattern+" "+fate, func(t *testing.T) {
				r := newRig(t, `{"name": "quiet", "silent": "10s", `+pattern+`}`)
				r.configure(meaning.Device{Name: "oven"}, meaning.Polled)
				take := func(e *event.Event) { r.commit(e) }
				if fate == "dropped" {
					take = func(e *event.Event) { r.Hear(e, event.Provenance{}) }
				}
				r.sendRenamed(15, take)
				r.cutPower(time.Second)
				r.sendRenamed(15, take)
				r.expect()

				r.wait(time.Minute)
				r.expect("firing oven")
			})
		}
	}
}
