package pipeline

import (
	"errors"
	"fmt"
	"strings"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Validate is the first function. It rejects events that cannot be placed, sets
// the letter case of value types, and flags values that do not fit theirs.
// A posted event is refused for what would be flagged, and for more, as by core-data.
func (p *Pipeline) Validate(ctx interfaces.AppFunctionContext, data any) (bool, any) {
	g, err := p.groupOf(ctx, data)
	if err != nil {
		return false, err
	}
	return p.apply(validateStage, g, func(g *Group) error {
		for item := range g.pending() {
			if item.Decode(); item.Fate != Pending {
				continue
			}
			item.resent = item.Event.TakeResentTag() || item.resent
			if err := validate(item.Event, item.Posted); err != nil {
				item.Reject(err)
			}
		}
		return nil
	})
}

func checkPlaceable(e *event.Event) error {
	switch {
	case len(e.Readings) == 0:
		return errors.New("event has no readings")
	case deviceOf(e) == "":
		return errors.New("event has no deviceName")
	case originOf(e) == 0:
		return errors.New("neither the event nor a reading has an origin")
	}
	for i := range e.Readings {
		if resourceOf(e, &e.Readings[i]) == "" {
			return fmt.Errorf("reading %d has no resourceName", i+1)
		}
	}
	return nil
}

func validate(e *event.Event, posted *Address) error {
	if err := checkPlaceable(e); err != nil {
		return err
	}
	if posted != nil {
		if err := validatePosted(e, posted); err != nil {
			return err
		}
	}
	for i := range e.Readings {
		r := &e.Readings[i]
		switch flag := judgeValue(r); {
		case flag == "":
		case posted == nil:
			r.Flag(flag)
		case flag == event.FlagUnknownType:
			return fmt.Errorf("reading %d: valueType %q is unknown", i+1, r.Type)
		default:
			return fmt.Errorf("reading %d: value %.60q does not fit valueType %s", i+1, r.Value, r.Type)
		}
	}
	return nil
}

func validatePosted(e *event.Event, path *Address) error {
	for _, name := range [...]struct{ field, sent, path string }{
		{"deviceName", e.Device, path.Device},
		{"profileName", e.Profile, path.Profile},
		{"sourceName", e.Source, path.Source},
	} {
		if name.sent != name.path {
			return fmt.Errorf("the event's %s %q differs from %q in the path", name.field, name.sent, name.path)
		}
	}
	if _, err := uuid.Parse(e.ID); err != nil {
		return fmt.Errorf("the event's id %q is not a UUID", e.ID)
	}
	if e.Origin == 0 {
		return errors.New("event has no origin")
	}
	for i := range e.Readings {
		if id := e.Readings[i].ID; id != "" {
			if _, err := uuid.Parse(id); err != nil {
				return fmt.Errorf("reading %d: id %q is not a UUID", i+1, id)
			}
		}
	}
	return nil
}

func isBlank(name string) bool { return strings.TrimSpace(name) == "" }
