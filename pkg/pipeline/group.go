package pipeline

import (
	"fmt"
	"iter"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Fate is what became of an item.
type Fate uint8

// The fates.
const (
	Pending Fate = iota
	Stored
	Duplicate
	DeadLettered
	Dropped // by a rule
	Refused // in place of DeadLettered, when the sender hears the answer
)

// Group is what passes from stage to stage: items that are committed together.
type Group struct {
	Items []*Item

	input any // what a stock trigger gave us; nil under our own
	next  stage
	batch *batch
	err   error
}

// pending visits the items whose fate is still open.
func (g *Group) pending() iter.Seq[*Item] {
	return func(yield func(*Item) bool) {
		for _, item := range g.Items {
			if item.Fate == Pending && !yield(item) {
				return
			}
		}
	}
}

func (g *Group) settled() bool {
	return !slices.ContainsFunc(g.Items, func(item *Item) bool { return !item.Settled() })
}

// Address is where an HTTP request says that its event is from.
type Address struct{ Profile, Device, Source string }

// Input is a message or a ready event, as it arrived. No stage changes it.
type Input struct {
	Topic       string
	ContentType string
	Payload     []byte
	// Size is the payload's size as sent, where Payload holds only its start.
	Size int
	// Ready stands in place of a payload.
	Ready *event.Event
	// Posted is set for an HTTP POST, which is held to core-data's stricter checks.
	Posted *Address
	// History marks data that is not live, such as an import.
	History bool
	// Missed marks history that was on the bus while we were not listening. Rules judge it once, as they do live data.
	Missed bool
	// Restored marks history from an archive or an export of ours, which has been through rules.
	Restored bool
	// Held marks history that this store has held before, and that its rollups may count.
	Held bool
	// Heard is when a message came over the bus, in Unix nanoseconds. It is 0 for all else.
	Heard int64
	// Durable marks a bus message that the broker keeps until it is acknowledged.
	Durable bool
	// Replayed is the dead letter that the input comes from, or nil. If it fails again, no second copy is made.
	Replayed *Letter
}

// isJudgedOnce is false for imports and replays: whoever repeats one means the rules to judge it anew.
func (input *Input) isJudgedOnce() bool { return !input.History || input.Missed }

// Item is one input on its way through the stages. The historian's trigger uses the memory of a bus
// message's Payload and Readings again once it is settled: copy what you keep. Strings stay valid.
type Item struct {
	Input
	// Event is the stages' own copy. Rules may change it, but not its ID, Device or Origin.
	Event *event.Event
	Fate  Fate
	// Reason says why the item was dead-lettered or refused.
	Reason error
	// ReadingsDropped and ReadingsDeadLettered count what Sift took out.
	ReadingsDropped, ReadingsDeadLettered int

	unsaved   [][]byte // dead letters that Sink has yet to write
	resent    bool     // a forwarder says that it has sent the event before
	attempted bool     // a commit that held the event failed, and may have landed
	ruled     bool     // the rules have seen the event, and must not see it again
	discarded bool     // it is live or missed, and the rules took it out whole
}

func (item *Item) provenance() event.Provenance {
	return event.Provenance{
		History: item.History,
		Missed:  item.Missed,
		OffBus:  item.Posted != nil || item.Ready != nil,
		Held:    item.Held || item.resent,
	}
}

// Settled reports whether the item's fate is decided and on disk.
func (item *Item) Settled() bool { return item.Fate != Pending && len(item.unsaved) == 0 }

// Reset undoes what the stages did to an item that is not stored. What the rules
// made of it stands, since they have counted and remembered it.
func (item *Item) Reset() {
	if !item.ruled && item.Fate != Stored && (item.Fate != DeadLettered || !item.Settled()) {
		*item = Item{Input: item.Input, attempted: item.attempted}
	}
}

// Decode sets Event, or rejects the item. Validate calls it where the trigger has not.
func (item *Item) Decode() {
	defer func() {
		if cause := recover(); cause != nil {
			item.Reject(fmt.Errorf("%w while decoding: %v", ErrPanic, cause))
		}
	}()
	var err error
	switch {
	case item.Fate != Pending || item.Event != nil:
	case item.Size > len(item.Payload):
		err = fmt.Errorf("%w: only the first %d of its %d bytes are kept", wire.ErrTooLarge, len(item.Payload), item.Size)
	case item.Ready != nil:
		own := *item.Ready
		own.Readings = slices.Clone(own.Readings)
		item.Event, err = &own, wire.CheckLimits(&own)
	default:
		item.Event, err = wire.Decode(item.Payload)
	}
	if err != nil {
		item.Reject(err)
	}
}

// Reject refuses a posted item, and makes any other a dead letter, whole and as it arrived.
func (item *Item) Reject(reason error) { item.setAside(reason, item.Posted != nil) }

func (item *Item) setAside(reason error, refuse bool) {
	item.Fate, item.Reason, item.unsaved = DeadLettered, reason, nil
	item.ReadingsDropped, item.ReadingsDeadLettered = 0, 0
	if refuse {
		item.Fate = Refused
	} else if item.Replayed == nil {
		item.unsaved = [][]byte{newLetter(item.Input, reason)}
	}
}

// Drop discards the event on purpose.
func (item *Item) Drop() {
	item.Fate = Dropped
	item.ReadingsDropped += len(item.Event.Readings)
}

// Sift takes out the readings that judge does not keep. Those that it gives a
// reason for become one dead letter, and the others are dropped. An event left
// with no reading is a dead letter, even if posted, or dropped as a whole.
func (item *Item) Sift(judge func(*event.Reading) (keep bool, deadLetter error)) {
	e := item.Event
	var kept int
	var setAside []event.Reading
	var firstReason error
	for i := range e.Readings {
		switch keep, reason := judge(&e.Readings[i]); {
		case keep:
			e.Readings[kept] = e.Readings[i]
			kept++
		case reason == nil:
			item.ReadingsDropped++
		default:
			if setAside = append(setAside, e.Readings[i]); firstReason == nil {
				firstReason = reason
			}
		}
	}
	e.Readings = e.Readings[:kept]
	switch {
	case kept == 0 && setAside == nil:
		item.Drop()
	case kept == 0:
		item.setAside(firstReason, false)
	case setAside != nil:
		// Under the event's own id, a replay would pass for a duplicate of the part that was kept.
		part := *e
		part.Readings = setAside
		part.ID = deriveID(&part)
		item.ReadingsDeadLettered += len(setAside)
		item.unsaved = append(item.unsaved, newLetter(Input{Topic: item.Topic, Ready: &part}, firstReason))
	}
}
