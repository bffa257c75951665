package influx

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/query"
)

// mostTagBytes bounds the JSON whose parsed form a tagReader remembers.
const mostTagBytes = 64 << 10

// tagReader reads the tags that EdgeX puts on events and readings. A device sends
// the same ones each time, so it parses each set once.
type tagReader struct {
	parsed map[string]map[string]string
	bytes  int
}

// value returns a tag of the reading, or else of its event. Like InfluxDB, it takes a missing tag as empty.
func (t *tagReader) value(row query.Row, key string) string {
	return cmp.Or(t.parse(row.Reading.Tags)[key], t.parse(row.Event.Tags)[key])
}

// parse gives a value that is no string, such as 3 or true, as its JSON text.
func (t *tagReader) parse(object string) map[string]string {
	tags, known := t.parsed[object]
	if known || object == "" {
		return tags
	}
	var values map[string]json.RawMessage
	_ = json.Unmarshal([]byte(object), &values) // the store holds only objects here
	tags = make(map[string]string, len(values))
	for key, value := range values {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		tags[key] = text
	}
	if t.parsed == nil || t.bytes > mostTagBytes {
		t.parsed, t.bytes = map[string]map[string]string{}, 0
	}
	t.parsed[strings.Clone(object)] = tags
	t.bytes += len(object)
	return tags
}
