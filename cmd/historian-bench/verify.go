package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// fidelity is how closely a target's answers must match what was sent.
type fidelity struct {
	// Without exact, core-data's habits are let pass: numbers are written anew,
	// binary values dropped, and origins ordered to about a microsecond.
	exact      bool
	readingIDs bool
	// growing says that events after the dataset's are arriving, in order.
	growing bool
}

// Replies are read with encoding/json, apart from the code that writes them.
type (
	reply struct {
		Count, TotalCount int64
		Event             eventReply
		Events            []eventReply
		Readings          []readingReply
	}
	eventReply struct {
		ID, DeviceName, ProfileName, SourceName string
		Origin                                  int64
		Readings                                []readingReply
	}
	readingReply struct {
		ID, DeviceName, ResourceName, ValueType string
		Origin                                  int64
		Value                                   json.RawMessage
		BinaryValue                             []byte
	}
)

// rowKey tells apart the rows of a workload. An event's has its source for a resource.
type rowKey struct {
	device, resource string
	origin           int64
}

func (r row) key() rowKey {
	if r.reading == nil {
		return rowKey{r.event.Device, r.event.Source, r.event.Origin}
	}
	return rowKey{r.event.Device, r.reading.Resource, r.reading.Origin}
}

func (f fidelity) checkCount(m model, count int64) error {
	if count == m.matches() || f.growing && count > m.matches() {
		return nil
	}
	return fmt.Errorf("the count is %d, and should be %d", count, m.matches())
}

// checkList holds a page to the model, but for the order of equal origins.
func (f fidelity) checkList(m model, got reply) error {
	sent := m.matches()
	if f.growing && m.span == event.Always {
		sent = max(sent, got.TotalCount)
	}
	total, page, near := m.answer(sent)
	var keys []rowKey
	for _, e := range got.Events {
		keys = append(keys, rowKey{e.DeviceName, e.SourceName, e.Origin})
	}
	for _, r := range got.Readings {
		keys = append(keys, rowKey{r.DeviceName, r.ResourceName, r.Origin})
	}
	if got.TotalCount != total || len(keys) != len(page) {
		return fmt.Errorf("it has %d rows of %d, and should have %d of %d", len(keys), got.TotalCount, len(page), total)
	}
	unseen := make(map[rowKey]row, len(near))
	for _, r := range near {
		unseen[r.key()] = r
	}
	for i, key := range keys {
		want, ok := unseen[key]
		delete(unseen, key)
		off := max(key.origin-page[i].origin(), page[i].origin()-key.origin)
		var err error
		switch {
		case !ok || off > 1000 || f.exact && off > 0:
			err = fmt.Errorf("it is %v, and should be %v", key, page[i].key())
		case m.query.events:
			err = f.checkEvent(want.event, got.Events[i])
		default:
			err = f.checkReading(want.reading, got.Readings[i])
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", i, err)
		}
	}
	return nil
}

func (f fidelity) checkEvent(want *event.Event, got eventReply) error {
	if got.ID != want.ID || got.DeviceName != want.Device || got.ProfileName != want.Profile ||
		got.SourceName != want.Source || got.Origin != want.Origin || len(got.Readings) != len(want.Readings) {
		return fmt.Errorf("event %s of %s at %d, with %d readings, is not event %s as sent",
			got.ID, got.DeviceName, got.Origin, len(got.Readings), want.ID)
	}
	for i := range want.Readings {
		r, place := &want.Readings[i], i
		if !f.exact {
			place = max(0, slices.IndexFunc(got.Readings, func(g readingReply) bool { return g.ResourceName == r.Resource }))
		}
		if err := f.checkReading(r, got.Readings[place]); err != nil {
			return err
		}
	}
	return nil
}

func (f fidelity) checkReading(want *event.Reading, got readingReply) error {
	value := strings.Trim(string(got.Value), `"`) // no workload's text needs an escape
	if want.Kind == event.Binary {
		value = string(got.BinaryValue)
	}
	same := value == want.Value
	if !same && !f.exact {
		sent, _ := want.Number()
		number, isNumber := event.ParseNumber(want.Type, value)
		same = isNumber && number == sent || want.Kind == event.Binary
	}
	if !same || got.ResourceName != want.Resource || got.ValueType != want.Type || got.Origin != want.Origin ||
		f.readingIDs && got.ID != want.ID {
		return fmt.Errorf("reading %s is %s %s %.40q at %d, and should be %s, %s %s %.40q at %d",
			got.ID, got.ResourceName, got.ValueType, value, got.Origin, want.ID, want.Resource, want.Type, want.Value, want.Origin)
	}
	return nil
}
