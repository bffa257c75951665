package importer

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// ErrWhose refuses readings that a rollup may or may not count already.
var ErrWhose = errors.New("the import does not say that it comes from this store")

// What Past.From may be beside a store's name.
const (
	fromHere      = "here"
	fromElsewhere = "elsewhere"
	fromUnknown   = "unknown"
)

// Past says where a batch has been.
type Past struct {
	// Restored is as in event.Event.
	Restored bool
	// From is the store that a batch comes from: its name, "here", "elsewhere" or "unknown".
	// Empty is "unknown" for a restored batch, and "elsewhere" for a new one.
	From string
}

func (s *Source) past() Past {
	switch s.options.TreatAs {
	case "new":
		return Past{}
	case "restored":
		return Past{true, fromHere}
	case "repeated":
		return Past{false, fromHere}
	case "foreign":
		return Past{true, fromElsewhere}
	}
	return Past{s.restored, cmp.Or(s.from, fromUnknown)}
}

// settle marks the events that this store has held, and refuses them if that is open and matters.
// Another store's name leaves it open, as its archive may have been imported here, and have expired, before.
func (p Past) settle(s *store.Store, rules *rule.Engine, events []*event.Event) error {
	for _, e := range events {
		e.Held = p.From == fromHere || p.Restored && p.From != fromElsewhere
	}
	if !p.Restored && p.From != fromUnknown || p.From == fromHere || p.From == fromElsewhere {
		return nil
	}
	e, r, err := s.FindRolledUp(func() []*event.Event {
		if p.Restored {
			return events
		}
		return rules.Preview(events)
	}, p.From)
	if err != nil || e == nil {
		return err
	}
	held, otherwise := "repeated", "new"
	if p.Restored {
		held, otherwise = "restored", "foreign"
	}
	return fmt.Errorf("a rollup may count %q of device %q at %s already, and %w; give --treat-as %s (from=%s) if this store has held these readings, or --treat-as %s (from=%s) if it has not",
		r.Resource, e.Device, time.Unix(0, r.Origin).UTC().Format(time.RFC3339Nano), ErrWhose, held, fromHere, otherwise, fromElsewhere)
}
