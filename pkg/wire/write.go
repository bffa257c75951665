package wire

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
	"github.com/segmentio/asm/base64"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// ContentType is the media type of all that this package writes.
const ContentType = "application/json"

// AppendEvent appends the event and its readings as core-data shows them, on
// one line. With numeric, numbers and arrays of numbers are not quoted.
func AppendEvent(dst []byte, e *event.Event, numeric bool) []byte {
	dst = AppendString(append(dst, `{"apiVersion":"v3","id":`...), e.ID)
	dst = AppendString(append(dst, `,"deviceName":`...), e.Device)
	dst = AppendString(append(dst, `,"profileName":`...), e.Profile)
	dst = AppendString(append(dst, `,"sourceName":`...), e.Source)
	dst = strconv.AppendInt(append(dst, `,"origin":`...), e.Origin, 10)
	dst = append(dst, `,"readings":[`...)
	for i := range e.Readings {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendReading(dst, e, &e.Readings[i], numeric)
	}
	dst = append(dst, ']')
	if e.Tags != "" {
		dst = append(append(dst, `,"tags":`...), e.Tags...)
	}
	return append(appendMembers(dst, e.Extra), '}')
}

// AppendReading appends one reading as core-data shows it. Of e it uses only
// the device and profile names.
func AppendReading(dst []byte, e *event.Event, r *event.Reading, numeric bool) []byte {
	dst = append(dst, '{')
	if r.ID != "" {
		dst = append(AppendString(append(dst, `"id":`...), r.ID), ',')
	}
	device, profile := e.Device, e.Profile
	if r.Device != "" {
		device = r.Device
	}
	if r.Profile != "" {
		profile = r.Profile
	}
	dst = strconv.AppendInt(append(dst, `"origin":`...), r.Origin, 10)
	dst = AppendString(append(dst, `,"deviceName":`...), device)
	dst = AppendString(append(dst, `,"resourceName":`...), r.Resource)
	dst = AppendString(append(dst, `,"profileName":`...), profile)
	dst = AppendString(append(dst, `,"valueType":`...), r.Type)
	if r.Units != "" {
		dst = AppendString(append(dst, `,"units":`...), r.Units)
	}
	if r.Tags != "" {
		dst = append(append(dst, `,"tags":`...), r.Tags...)
	}
	if r.Kind == event.Binary {
		dst = appendBase64(append(dst, `,"binaryValue":`...), r.Value)
	}
	if r.MediaType != "" {
		dst = AppendString(append(dst, `,"mediaType":`...), r.MediaType)
	}
	dst = appendValue(append(dst, `,"value":`...), r, numeric)
	dst = appendMembers(dst, r.Extra)
	if r.Flags != "" {
		dst = append(dst, `,"flags":[`...)
		for flag := range strings.SplitSeq(r.Flags, ",") {
			dst = append(AppendString(dst, flag), ',')
		}
		dst[len(dst)-1] = ']'
	}
	if r.Original != "" {
		dst = append(append(dst, `,"original":`...), r.Original...)
	}
	return append(dst, '}')
}

func appendValue(dst []byte, r *event.Reading, numeric bool) []byte {
	switch {
	case r.Kind == event.Null:
		return append(dst, "null"...)
	case r.Kind == event.Binary:
		return append(dst, `""`...)
	case r.Kind == event.Object:
		return append(append(dst, `"","objectValue":`...), r.Value...)
	case numeric:
		if extended, ok := appendNumeric(dst, r.Type, r.Value); ok {
			return extended
		}
	}
	return AppendString(dst, r.Value)
}

// appendNumeric reports false for what JSON has no number for, NaN included.
func appendNumeric(dst []byte, valueType, text string) ([]byte, bool) {
	elementType, isArray := strings.CutSuffix(valueType, "Array")
	if class, _ := event.ClassOf(elementType); class == event.Other || class == event.Boolean {
		return dst, false
	}
	if !isArray {
		return appendNumber(dst, valueType, text)
	}
	dst = append(dst, '[')
	start := len(dst)
	ok := EachElement(text, func(element string) (ok bool) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst, ok = appendNumber(dst, elementType, element)
		return ok
	})
	return append(dst, ']'), ok
}

func appendNumber(dst []byte, valueType, text string) ([]byte, bool) {
	if text != "" && numberLen(text) == len(text) {
		return append(dst, text...), true
	}
	number, ok := event.ParseNumber(valueType, text)
	return number.Append(dst), ok
}

// EachElement visits the elements of an array of numbers or booleans, in any
// of the spellings [1, 2], [1,2] and ["1","2"]. It reports whether text is such
// a list and visit returned true throughout.
func EachElement(text string, visit func(element string) bool) bool {
	if len(text) < 2 || text[0] != '[' || text[len(text)-1] != ']' {
		return false
	}
	if text = strings.TrimSpace(text[1 : len(text)-1]); text == "" {
		return true
	}
	for element := range strings.SplitSeq(text, ",") {
		element = strings.TrimSpace(element)
		if last := len(element) - 1; last > 0 && element[0] == '"' && element[last] == '"' {
			element = element[1:last]
		}
		if !visit(element) {
			return false
		}
	}
	return true
}

// appendMembers adds the members of a JSON object to the object being written.
func appendMembers(dst []byte, object string) []byte {
	if len(object) <= len("{}") {
		return dst
	}
	return append(append(dst, ','), object[1:len(object)-1]...)
}

// AppendString appends text as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, text string) []byte {
	if plainEnd(text, 0) == len(text) {
		return append(append(append(dst, '"'), text...), '"')
	}
	w := jx.Writer{Buf: dst}
	w.Str(strings.ToValidUTF8(text, "\ufffd"))
	return w.Buf
}

func appendBase64(dst []byte, data string) []byte {
	size := base64.StdEncoding.EncodedLen(len(data))
	dst = append(slices.Grow(dst, size+2), '"')
	end := len(dst) + size
	base64.StdEncoding.Encode(dst[len(dst):end], asBytes(data))
	return append(dst[:end], '"')
}

// AppendRequest appends the event as an AddEventRequest: the body of a POST,
// and the payload that device services publish.
func AppendRequest(dst []byte, e *event.Event) []byte {
	return append(AppendEvent(append(dst, `{"apiVersion":"v3","event":`...), e, false), '}')
}

// AppendEnvelope appends a bus envelope around a JSON payload, in the base64
// form that EdgeX 3.1 and 4.0 both read. payload must not overlap dst.
func AppendEnvelope(dst []byte, correlationID string, payload []byte) []byte {
	dst = AppendString(append(dst, `{"apiVersion":"v3","receivedTopic":"","correlationID":`...), correlationID)
	dst = appendBase64(append(dst, `,"requestID":"","errorCode":0,"payload":`...), asString(payload))
	return append(dst, `,"contentType":"`+ContentType+`"}`...)
}
