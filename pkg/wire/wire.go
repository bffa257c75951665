// Package wire turns bytes into events and back. It is the one place that
// knows EdgeX's JSON and CBOR. What it writes, it reads back without loss.
package wire

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The limits on one message.
const (
	// MaxSize leaves room for core-data's 25 MB event inside a base64 envelope.
	MaxSize = 36 << 20
	// MaxDepth bounds the nesting of tags, object values and unknown fields.
	MaxDepth = 64
	// MaxReadings bounds the readings of one event.
	MaxReadings = 100_000
	// MaxName bounds the bytes of an id, a name, a type or a unit.
	MaxName = 1024
)

// ErrTooLarge is wrapped by the error for a message of more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("message is larger than the limit of %d MiB", MaxSize>>20)

// Decode reads an event, an AddEventRequest or an envelope around either, in
// JSON or CBOR, which it tells apart by the first byte. It fills in nothing
// that the sender left out and judges no value.
//
// The event's strings share memory with message, which must never change again.
func Decode(message []byte) (*event.Event, error) {
	if len(message) > MaxSize {
		return nil, ErrTooLarge
	}
	text := asString(message)
	if strings.HasPrefix(text, "NATS/1.0") {
		_, text, _ = strings.Cut(text, "\r\n\r\n")
	}
	e, err := decodeDocument(text, envelopeLevel)
	if err != nil {
		return nil, err
	}
	return e, CheckLimits(e)
}

var errTooManyReadings = fmt.Errorf("event has more than the limit of %d readings", MaxReadings)

// CheckLimits holds an event to MaxReadings and MaxName, as Decode does.
func CheckLimits(e *event.Event) error {
	if len(e.Readings) > MaxReadings {
		return errTooManyReadings
	}
	if max(len(e.ID), len(e.Device), len(e.Profile), len(e.Source)) > MaxName {
		return fmt.Errorf("the event's id or a name is longer than the limit of %d bytes", MaxName)
	}
	for i := range e.Readings {
		r := &e.Readings[i]
		if max(len(r.ID), len(r.Resource), len(r.Type), len(r.Units), len(r.Device), len(r.Profile), len(r.MediaType)) > MaxName {
			return fmt.Errorf("reading %d: its id, a name, its type or its units are longer than the limit of %d bytes", i+1, MaxName)
		}
	}
	return nil
}

func decodeDocument(text string, at level) (*event.Event, error) {
	if text == "" {
		return nil, errors.New("message is empty")
	}
	if isCBOR(text) {
		converted, err := cborToJSON(text)
		if err != nil {
			return nil, err
		}
		text = converted
	}
	d := decoder{scanner: scanner{text: strings.TrimPrefix(text, "\ufeff")}}
	e := d.unwrap(at)
	if d.peek(); d.pos < len(d.text) {
		d.expected("the end of the message")
	}
	return e, d.err
}

// asString shares b's memory, so b must not change afterwards.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// asBytes shares s's memory, so the result is only to be read.
func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
