package pipeline

import (
	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Flatten makes each reading stand alone, with an origin and a resource, and
// gives each event its whole identity: a device, an origin and an id.
func (p *Pipeline) Flatten(_ interfaces.AppFunctionContext, data any) (bool, any) {
	return p.apply(flattenStage, data, func(g *Group) error {
		for item := range g.pending() {
			flatten(item.Event)
			p.clocks.check(item.Event)
		}
		return nil
	})
}

func flatten(e *event.Event) {
	e.Device, e.Origin = deviceOf(e), originOf(e)
	for i := range e.Readings {
		r := &e.Readings[i]
		r.Resource = resourceOf(e, r)
		if r.Origin == 0 {
			r.Origin = e.Origin
		}
		if r.Device == e.Device {
			r.Device = ""
		}
		if r.Profile == e.Profile {
			r.Profile = ""
		}
	}
	if e.ID == "" {
		e.ID = deriveID(e)
	}
}

// deviceOf returns the event's device, or else the first that a reading names.
func deviceOf(e *event.Event) string {
	if !isBlank(e.Device) {
		return e.Device
	}
	for i := range e.Readings {
		if device := e.Readings[i].Device; !isBlank(device) {
			return device
		}
	}
	return ""
}

// originOf returns the event's origin, or else the first that a reading has.
func originOf(e *event.Event) int64 {
	origin := e.Origin
	for i := 0; origin == 0 && i < len(e.Readings); i++ {
		origin = e.Readings[i].Origin
	}
	return origin
}

// resourceOf knows that EdgeX 4.0 may leave out a lone reading's resource when it is the event's source.
func resourceOf(e *event.Event, r *event.Reading) string {
	if r.Resource == "" && len(e.Readings) == 1 {
		return e.Source
	}
	return r.Resource
}

// deriveID makes a UUID from the event's content, so that a redelivery gets the same one.
// It is of version 5, since an import takes version 8 for a part of an event.
func deriveID(e *event.Event) string {
	return uuid.NewSHA1(uuid.Nil, wire.AppendEvent(make([]byte, 0, 1024), e, false)).String()
}
