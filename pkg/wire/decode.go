package wire

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// level says which wrappers may still stand around the event.
type level int

const (
	envelopeLevel level = iota
	requestLevel
)

type decoder struct {
	scanner
	measured bool // see readings
}

// unwrap reads an envelope, a request or a bare event. An object with
// readings is an event, whatever else it holds, and so is one that wraps nothing.
func (d *decoder) unwrap(at level) *event.Event {
	var inner *event.Event
	var innerErr error
	start := d.pos
	for more := d.open('{', "an object"); more; more = d.more('}') {
		switch key := d.key(); {
		case isKey(key, "readings"):
			d.pos = start
			return d.event()
		case isKey(key, "event"):
			inner, innerErr = d.attempt(d.event)
		case isKey(key, "payload") && at == envelopeLevel:
			inner, innerErr = d.attempt(d.payload)
		default:
			d.skip(0)
		}
	}
	switch {
	case innerErr != nil:
		d.err = nil
		d.fail(innerErr)
	case inner == nil && d.err == nil:
		d.pos = start
		return d.event()
	}
	return inner
}

func isKey(key, name string) bool { return len(key) == len(name) && strings.EqualFold(key, name) }

// attempt skips a value that read fails on: it may turn out to be an unknown field of a bare event.
func (d *decoder) attempt(read func() *event.Event) (*event.Event, error) {
	if d.err != nil {
		return nil, d.err
	}
	start := d.pos
	e := read()
	err := d.err
	if err != nil {
		d.pos, d.err = start, nil
		d.skip(0)
	}
	return e, err
}

func (d *decoder) payload() *event.Event {
	if d.peek() == '{' {
		return d.unwrap(requestLevel)
	}
	document, ok := d.base64()
	if !ok {
		d.fail(errors.New("the envelope's payload is neither an object nor base64"))
		return nil
	}
	e, err := decodeDocument(document, requestLevel)
	if err != nil {
		d.fail(fmt.Errorf("the envelope's payload: %w", err))
	}
	return e
}

var (
	eventKeys   = []string{"apiVersion", "id", "deviceName", "profileName", "sourceName", "origin", "readings", "tags"}
	readingKeys = []string{
		"id", "origin", "deviceName", "resourceName", "profileName", "valueType", "units", "tags",
		"value", "binaryValue", "mediaType", "objectValue", "flags", "original",
	}
)

// respell returns the known key that differs from key in letter case alone.
func respell(key string, known []string) (string, bool) {
	for _, name := range known {
		if strings.EqualFold(key, name) {
			return name, true
		}
	}
	return "", false
}

func (d *decoder) event() *event.Event {
	e := new(event.Event)
	var extra members
	for more := d.open('{', "an event"); more; more = d.more('}') {
		key := d.key()
	dispatch:
		switch key {
		case "apiVersion":
			d.skip(0)
		case "id":
			e.ID = d.name()
		case "deviceName":
			e.Device = d.name()
		case "profileName":
			e.Profile = d.name()
		case "sourceName":
			e.Source = d.name()
		case "origin":
			e.Origin = d.origin()
		case "readings":
			e.Readings = d.readings()
		case "tags":
			e.Tags = d.tags(&extra)
		default:
			if name, ok := respell(key, eventKeys); ok {
				key = name
				goto dispatch
			}
			extra.add(key, d.raw())
		}
	}
	e.Extra = extra.object()
	for i := range e.Readings {
		r := &e.Readings[i]
		if r.Device == e.Device {
			r.Device = ""
		}
		if r.Profile == e.Profile {
			r.Profile = ""
		}
	}
	return e
}

func (d *decoder) readings() []event.Reading {
	if d.null() || !d.open('[', "a list of readings") {
		return nil
	}
	// Counting braces is quick, and nearly always gives the exact number. Only a message's
	// first list is measured, or one that repeats the key would take quadratic time.
	const mostGuessed = 256
	start, measure := d.pos, !d.measured
	d.measured = true
	var readings []event.Reading
	if measure {
		readings = make([]event.Reading, 0, min(strings.Count(d.text[start:], "{"), mostGuessed))
	}
	for more := true; more; more = d.more(']') {
		if len(readings) == MaxReadings {
			d.fail(errTooManyReadings)
			break
		}
		if measure && len(readings) == mostGuessed {
			usualSize := (d.pos - start) / mostGuessed
			guess := mostGuessed + (len(d.text)-d.pos)/usualSize + 1
			if guess > MaxReadings/8 { // worth a second pass, which refuses too many before they take memory
				guess = mostGuessed + d.membersLeft(MaxReadings)
			}
			if guess > MaxReadings {
				d.fail(errTooManyReadings)
				break
			}
			readings = append(make([]event.Reading, 0, guess), readings...)
		}
		readings = append(readings, event.Reading{})
		d.reading(&readings[len(readings)-1])
	}
	return readings
}

func (d *decoder) reading(r *event.Reading) {
	var extra members
	var other otherValues
	r.Kind = event.Null
	for more := d.open('{', "a reading"); more; more = d.more('}') {
		key := d.key()
	dispatch:
		switch key {
		case "id":
			r.ID = d.name()
		case "origin":
			r.Origin = d.origin()
		case "deviceName":
			r.Device = d.name()
		case "resourceName":
			r.Resource = d.name()
		case "profileName":
			r.Profile = d.name()
		case "valueType":
			r.Type = d.name()
		case "units":
			r.Units = d.name()
		case "mediaType":
			r.MediaType = d.name()
		case "tags":
			r.Tags = d.tags(&extra)
		case "value":
			r.Value, r.Kind = d.value()
		case "binaryValue":
			if other.binary, other.isBinary = d.base64(); !other.isBinary {
				other.binary, _ = d.value()
			}
		case "objectValue":
			if !d.null() {
				other.object = d.raw()
			}
		case "flags":
			raw := d.raw()
			if flags, ours := parseFlags(raw); ours {
				r.Flags = flags
			} else {
				extra.add(key, raw)
			}
		case "original":
			if d.peek() == '{' {
				r.Original = d.raw()
			} else {
				extra.add(key, d.raw())
			}
		default:
			if name, ok := respell(key, readingKeys); ok {
				key = name
				goto dispatch
			}
			extra.add(key, d.raw())
		}
	}
	if other.isBinary || other.binary != "" || other.object != "" {
		other.settle(r, &extra)
	}
	r.Extra = extra.object()
}

// value reads a string's text, or any other value's JSON.
func (d *decoder) value() (string, event.Kind) {
	if d.peek() == '"' {
		return d.str(), event.Text
	}
	if d.null() {
		return "", event.Null
	}
	return d.verbatim(), event.Text
}

// name reads a field that should be a string. Some senders give a number or null.
func (d *decoder) name() string {
	if c := d.peek(); c == '"' || c == '{' || c == '[' {
		return d.str()
	}
	text, _ := d.value()
	return text
}

// tags sets aside what is no object, since EdgeX's clients would refuse a page that held it.
func (d *decoder) tags(extra *members) string {
	switch raw := d.raw(); {
	case raw == "null" || raw == "{}":
	case strings.HasPrefix(raw, "{"):
		return raw
	default:
		extra.add("otherTags", raw)
	}
	return ""
}

// origin reads a whole number exactly, also when it is quoted or has an exponent.
func (d *decoder) origin() int64 {
	const mostDigits = 19
	d.peek()
	var origin uint64
	rest, n := d.text[d.pos:], 0
	for ; n < len(rest) && rest[n]-'0' <= 9; n++ {
		origin = origin*10 + uint64(rest[n]-'0')
	}
	if n > 0 && n <= mostDigits && n < len(rest) && rest[0] != '0' && (rest[n] == ',' || rest[n] == '}') && int64(origin) >= 0 {
		d.pos += n
		return int64(origin)
	}
	text, _ := d.value()
	if text == "" {
		return 0
	}
	// The range check keeps a huge exponent away from big.Rat.
	if f, err := strconv.ParseFloat(text, 64); err == nil && len(text) <= 64 && numberLen(text) == len(text) {
		if f == 0 {
			return 0
		}
		if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() && exact.Num().IsInt64() {
			return exact.Num().Int64()
		}
	}
	d.fail(fmt.Errorf("origin %.40q is not a whole number that fits 64 bits", text))
	return 0
}

// parseFlags reads the list that the writers make. Any other value is a sender's own field.
func parseFlags(raw string) (string, bool) {
	if !strings.HasPrefix(raw, `["`) {
		return "", false
	}
	var flags []string
	s := scanner{text: raw}
	for more := s.open('[', ""); more; more = s.more(']') {
		flag := s.str()
		if flag == "" || strings.Contains(flag, ",") {
			return "", false
		}
		flags = append(flags, flag)
	}
	return strings.Join(flags, ","), true
}

// otherValues holds a reading's binaryValue and objectValue.
type otherValues struct {
	binary   string
	isBinary bool // false when binary is text that was no base64
	object   string
}

// settle makes the field that suits the value type the reading's value. Should
// a sender have filled several, the rest are kept among the unknown fields.
func (o otherValues) settle(r *event.Reading, extra *members) {
	wantsBinary := strings.EqualFold(r.Type, "Binary")
	wantsObject := strings.EqualFold(r.Type, "Object") || strings.EqualFold(r.Type, "ObjectArray")
	binaryKind := event.Text
	if o.isBinary {
		binaryKind = event.Binary
	}
	text := r.Value
	switch {
	case wantsBinary && (o.binary != "" || (o.isBinary && text == "")), text == "" && o.object == "" && o.binary != "":
		r.Value, r.Kind, o.binary = o.binary, binaryKind, ""
	case o.object != "" && (wantsObject || text == ""):
		r.Value, r.Kind, o.object = o.object, event.Object, ""
	default:
		text = ""
	}
	if text != "" {
		extra.add("otherValue", asString(AppendString(nil, text)))
	}
	if o.binary != "" && o.isBinary {
		extra.add("otherBinaryValue", asString(appendBase64(nil, o.binary)))
	} else if o.binary != "" {
		extra.add("otherBinaryValue", asString(AppendString(nil, o.binary)))
	}
	if o.object != "" {
		extra.add("otherObjectValue", o.object)
	}
}

// members gathers a JSON object.
type members []byte

func (m *members) add(key, raw string) {
	b := *m
	if b == nil {
		b = append(make([]byte, 0, len(key)+len(raw)+len(`{"":}`)), '{')
	} else {
		b = append(b, ',')
	}
	*m = append(append(AppendString(b, key), ':'), raw...)
}

func (m members) object() string {
	if m == nil {
		return ""
	}
	return asString(append(m, '}'))
}
