// Package event holds the domain types: events, readings and their values.
package event

import "strings"

// Event is what one device reported at one moment. Its identity is Device,
// ID and the Rounded Origin. Its strings may share memory with the message or block they
// came from: clone what you keep for long.
type Event struct {
	ID      string
	Device  string
	Profile string
	Source  string
	Origin  int64  // Unix nanoseconds, as sent
	Tags    string // a JSON object, or empty
	Extra   string // a JSON object of the fields EdgeX does not define, or empty

	Readings []Reading

	// Seq is the event's place in commit order, from 1. The store sets it.
	Seq uint64
	// Received is when the event was committed, in Unix nanoseconds cut to
	// milliseconds. The store sets it.
	Received int64
	// Archived is not empty once the whole event is in the archive, and the store holds
	// only its readings that have yet to expire. The store sets it.
	Archived string
}

// Reading is one value of one resource.
type Reading struct {
	ID       string // empty when the sender gave none
	Origin   int64  // Unix nanoseconds; may be far from the event's
	Resource string
	Type     string // EdgeX value type, such as Float64
	Units    string
	Value    string // see Kind
	Kind     Kind

	Device    string // set only when it differs from the event's
	Profile   string // set only when it differs from the event's
	MediaType string
	Tags      string // a JSON object, or empty
	Extra     string // a JSON object of the fields EdgeX does not define, or empty
	Flags     string // why the value is doubted, comma-separated; see Flag
	Original  string // a JSON object of the fields as they were before a rule changed them, or empty
}

// Kind says what a reading's Value holds. The numbers are stored.
type Kind uint8

// The kinds of value.
const (
	Text   Kind = iota // the value's text, as sent
	Null               // nothing: the value was null or absent
	Binary             // raw bytes
	Object             // JSON text
)

// The flags that validation sets.
const (
	FlagTypeMismatch = "type-mismatch"
	FlagUnknownType  = "unknown-type"
)

// Flag marks the reading as doubtful, which keeps it out of aggregates.
func (r *Reading) Flag(reason string) {
	reason = strings.ReplaceAll(reason, ",", " ")
	if r.Flags == "" {
		r.Flags = reason
	} else if !strings.Contains(","+r.Flags+",", ","+reason+",") {
		r.Flags += "," + reason
	}
}

// Size estimates the bytes of text that the reading carries.
func (r *Reading) Size() int {
	return len(r.ID) + len(r.Resource) + len(r.Type) + len(r.Units) + len(r.Value) + r.rareSize()
}

func (r *Reading) rareSize() int {
	return len(r.Device) + len(r.Profile) + len(r.MediaType) + len(r.Tags) + len(r.Extra) + len(r.Flags) + len(r.Original)
}

// IsPlain reports whether the reading has no text but its id, resource, type, units and value.
func (r *Reading) IsPlain() bool { return r.rareSize() == 0 }

// Size estimates the bytes of text that the event and its readings carry.
func (e *Event) Size() int {
	size := len(e.ID) + len(e.Device) + len(e.Profile) + len(e.Source) + len(e.Tags) + len(e.Extra)
	for i := range e.Readings {
		size += e.Readings[i].Size()
	}
	return size
}

// Detach moves the text of the event and its readings into one allocation of its own.
func (e *Event) Detach() {
	var own strings.Builder
	own.Grow(e.Size() + len(e.Archived))
	move := func(texts ...*string) {
		for _, text := range texts {
			if *text != "" {
				start := own.Len()
				own.WriteString(*text)
				*text = own.String()[start:]
			}
		}
	}
	move(&e.ID, &e.Device, &e.Profile, &e.Source, &e.Tags, &e.Extra, &e.Archived)
	for i := range e.Readings {
		r := &e.Readings[i]
		if move(&r.ID, &r.Resource, &r.Type, &r.Units, &r.Value); !r.IsPlain() {
			move(&r.Device, &r.Profile, &r.MediaType, &r.Tags, &r.Extra, &r.Flags, &r.Original)
		}
	}
}
