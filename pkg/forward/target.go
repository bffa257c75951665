package forward

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// A target is one kind of receiver. encode and prepare do no I/O, and run beside a request.
type target interface {
	// encode adds an event's records to a batch. It must not keep the event.
	encode(b *batch, e *event.Event)
	// prepare makes a request of some records. It may be sent more than once.
	prepare(records []record) request
	// hangUp drops the connection. The next request makes a new one, with the secret as it then is.
	hangUp()
}

// A request returns once the target has taken all its records but those rejected.
// Its error is a refusal, a doubt, or else an outage.
type request func(ctx context.Context) ([]rejection, error)

// refusal says that the target will never take one or more of a request's records, but not which.
type refusal struct{ error }

// waitError is an outage for which the target has named a time.
type waitError struct {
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
		return newMQTT(l)
	default:
		return newEdgeX(l)
	}
}

// record is the least that a target takes or refuses: a reading or, with no resource, an event.
type record struct {
	data []byte
	*sender
	resource string
	origin   int64
	posted   bool   // taken by itself, in a request that then failed
	failures uint8  // as a witness
	layout   uint32 // see layoutOf
}

// sender is what neighbouring records have in common.
type sender struct {
	gateway, profile, device, source string
	readings                         int64 // in each record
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
	last       *sender
	whole      request // of all the records, if it has been prepared
	isCopy     bool    // its memory is not the reader's
	resending  bool    // the event that is being added has been sent to the target before

	through uint64
	reached int64 // when the last event up to through was received, or 0
}

// emptied returns an empty batch, in b's memory unless b is nil.
func (b *batch) emptied() *batch {
	if b == nil {
		return new(batch)
	}
	*b = batch{data: b.data[:0], records: b.records[:0]}
	return b
}

// senderOf describes the records of an event that have so many readings each.
func (b *batch) senderOf(e *event.Event, gateway string, readings int) *sender {
	if s := (sender{gateway, e.Profile, e.Device, e.Source, int64(readings)}); b.last == nil || *b.last != s {
		b.last = new(s)
	}
	return b.last
}

// add takes b.data with one more record appended.
func (b *batch) add(extended []byte, from *sender, resource string, origin int64) {
	b.records = append(b.records, record{data: extended[len(b.data):], sender: from, resource: resource, origin: origin})
	b.data = extended
}

// setAside counts readings that cannot even be sent.
func (b *batch) setAside(from *sender, resource string, origin int64, reason string) {
	b.readings += from.readings
	b.rejections = append(b.rejections, rejection{record{sender: from, resource: resource, origin: origin}, reason})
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

// addWhole adds an event as a line of JSON, with its gateway among its tags. Held says that the target has had it.
func (l *link) addWhole(b *batch, e *event.Event) {
	tagged := *e
	if !strings.Contains(e.Tags, `"`+gatewayTag+`":`) {
		tagged.Tags = `{"` + gatewayTag + `":` + string(wire.AppendString(nil, l.gateway))
		if members := strings.TrimSpace(strings.TrimPrefix(e.Tags, "{")); len(members) > len("}") {
			tagged.Tags += "," + members
		} else {
			tagged.Tags += "}"
		}
	}
	if b.resending {
		tagged.Tags = "{" + event.ResentTag + tagged.Tags[1:]
	}
	b.add(append(wire.AppendEvent(b.data, &tagged, false), '\n'), b.senderOf(e, l.gatewayOf(e), len(e.Readings)), "", e.Origin)
}
