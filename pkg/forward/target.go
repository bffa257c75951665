package forward

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// A target is one kind of receiver. encode and prepare do no I/O, and run beside a request.
type target interface {
	// encode adds an event's records to a batch.
	encode(b *batch, e *event.Event)
	// prepare makes a request of some records. It may be sent more than once.
	prepare(records []record) request
	// hangUp drops the connection. The next request makes a new one, with the secret as it then is.
	hangUp()
}

// A request returns once the target has taken all its records but those rejected.
// Its error is a refusal, or else an outage.
type request func(ctx context.Context) ([]rejection, error)

// refusal says that the target will never take one or more of a request's records, but not which.
type refusal struct{ error }

// askedToWait is an outage for which the target has named a time.
type askedToWait struct {
	error
	wait time.Duration
}

func newTarget(l *link) target {
	switch l.kind() {
	case Influx:
		return newInflux(l)
	case Postgres:
		return &postgres{link: l}
	case MQTT:
		return &mqtt{link: l}
	default:
		return newEdgeX(l)
	}
}

// record is the least that a target takes or refuses.
type record struct {
	data    []byte
	event   *event.Event
	reading *event.Reading // nil if it is the whole event
}

func (r record) readings() int64 {
	if r.reading == nil {
		return int64(len(r.event.Readings))
	}
	return 1
}

func (r record) resource() string {
	if r.reading == nil {
		return ""
	}
	return r.reading.Resource
}

// joined returns the records' bytes, one after another.
func joined(dst []byte, records []record) []byte {
	for i := range records {
		dst = append(dst, records[i].data...)
	}
	return dst
}

// rejection is a record that is set aside.
type rejection struct {
	record
	reason string
}

// batch is what moves the cursor to through.
type batch struct {
	data       []byte
	records    []record
	rejections []rejection
	readings   int64
	whole      request // of all the records, if it has been prepared

	through uint64
	reached int64 // when the last event up to through was received, or 0
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	clear(b.records)
	if *b = (batch{data: b.data[:0], records: b.records[:0]}); cap(b.data) <= 8*largestRequest {
		batches.Put(b)
	}
}

// add takes b.data with one more record appended.
func (b *batch) add(extended []byte, e *event.Event, r *event.Reading) {
	b.records, b.data = append(b.records, record{extended[len(b.data):], e, r}), extended
}

func (b *batch) reject(e *event.Event, r *event.Reading, reason string) {
	b.rejections = append(b.rejections, rejection{record{event: e, reading: r}, reason})
}

// gatewayTag is the event tag that names where an event was first stored.
const gatewayTag = "historianGateway"

// gatewayOf keeps the name that came with an event, so that a hub does not merge its gateways.
func (l *link) gatewayOf(e *event.Event) string {
	if strings.Contains(e.Tags, gatewayTag) {
		var tags map[string]any
		_ = json.Unmarshal([]byte(e.Tags), &tags) // the store holds only objects
		if name, _ := tags[gatewayTag].(string); name != "" && len(name) <= longestGateway {
			return name
		}
	}
	return l.gateway
}

// appendTagged appends an event as JSON, with its gateway among its tags.
func (l *link) appendTagged(dst []byte, e *event.Event) []byte {
	tagged := *e
	if !strings.Contains(e.Tags, `"`+gatewayTag+`":`) {
		tagged.Tags = `{"` + gatewayTag + `":` + string(wire.AppendString(nil, l.gateway))
		if members := strings.TrimSpace(strings.TrimPrefix(e.Tags, "{")); len(members) > len("}") {
			tagged.Tags += "," + members
		} else {
			tagged.Tags += "}"
		}
	}
	return wire.AppendEvent(dst, &tagged, false)
}
