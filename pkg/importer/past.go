package importer

import (
	"cmp"
	"errors"
	"fmt"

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
	// Restored says that the batch is from an archive or an export of ours, and so has been through rules.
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

// wasHeld reports whether to take it that this store has held the batch.
func (p Past) wasHeld() bool { return p.From == fromHere || p.Restored && p.From != fromElsewhere }

// settle refuses the events if it is open whether this store has held them, and that matters.
// Another store's name leaves it open, as its archive may have been imported here, and have expired, before.
func (p Past) settle(s *store.Store, rules *rule.Engine, events []*event.Event) error {
	if !p.Restored && p.From != fromUnknown || p.From == fromHere || p.From == fromElsewhere {
		return nil
	}
	e, r, err := s.FindRolledUp(func() []*event.Event {
		if p.Restored {
			return events
		}
		return rules.Preview(events)
	}, p.Restored, p.From)
	if err != nil || e == nil {
		return err
	}
	held, otherwise := "repeated", "new"
	if p.Restored {
		held, otherwise = "restored", "foreign"
	}
	return fmt.Errorf("a rollup may count %q of device %q at %s already, and %w; "+
		"give --treat-as %s (from=%s) if this store has held these readings, "+
		"or --treat-as %s (from=%s) if it has not",
		r.Resource, e.Device, showTime(r.Origin), ErrWhose, held, fromHere, otherwise, fromElsewhere)
}
