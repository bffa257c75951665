package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

const (
	// together is how close the newest readings of some series must be for one scan to fetch them all.
	together = int64(100 * time.Millisecond)
)

// Latest returns the newest reading in the span of each series, by device and
// then resource. Where a clock has stepped back, it is the newest by the clock
// as it runs now. A page of large values ends early. Callers must not change the rows.
func (e *Engine) Latest(ctx context.Context, listing Listing) (Result[Row], error) {
	return viewing(e, listing.Devices, func(view *store.View) (result Result[Row], err error) {
		page, err := listing.series(ctx, view, nil)
		result = Result[Row]{Total: page.Total, Items: make([]Row, 0, len(page.Items))}
		now, bytes, all := time.Now().UnixNano(), 0, page.Items
		for len(all) > 0 && err == nil && bytes < MaxPageBytes {
			n := 1
			for n < len(all) && all[n].device == all[0].device {
				n++
			}
			var rows []Row
			rows, err = e.latestOfDevice(ctx, view, all[:n], listing.Span, now)
			for _, row := range rows {
				result.Items, bytes = append(result.Items, row), bytes+row.Reading.Size()
			}
			all = all[n:]
		}
		result.Next = listing.next(len(page.Items)-len(all), page.Total)
		return result, err
	})
}

func (e *Engine) latestOfDevice(ctx context.Context, view *store.View, all []series, span event.Span, now int64) (rows []Row, err error) {
	rows, all = e.lastValues.take(all, min(span.End, now+meaning.ClockSlack))
	slices.SortFunc(all, func(a, b series) int { return cmp.Compare(b.Span.End, a.Span.End) })
	for len(all) > 0 && err == nil {
		n, newest := 1, all[0].Span.End
		switch {
		case min(newest, span.End) > now+meaning.ClockSlack:
			rows, err = appendPresent(ctx, view, rows, &all[0], span, now)
		case newest > span.End:
			rows, err = appendNewest(ctx, view, rows, all[:1], span)
		case all[0].endsOutOfOrder():
			rows, err = e.appendLastOrNewest(ctx, view, rows, &all[0], span)
		default:
			for n < len(all) && all[n].Span.End >= shifted(newest, -together) && !all[n].endsOutOfOrder() {
				n++
			}
			before := len(rows)
			if rows, err = appendNewest(ctx, view, rows, all[:n], event.Span{Start: all[n-1].Span.End, End: newest}); err == nil {
				e.lastValues.keep(all[:n], rows[before:])
			}
		}
		all = all[n:]
	}
	slices.SortFunc(rows, byResource)
	return rows, err
}

// appendNewest appends the newest reading in span of each of some series of one device.
func appendNewest(ctx context.Context, view *store.View, rows []Row, some []series, span event.Span) ([]Row, error) {
	var streams []*store.Stream
	filter, wanted := event.Filter{Span: span}, make(map[string]bool, len(some))
	for i := range some {
		filter.Resources, wanted[some[i].Resource] = append(filter.Resources, some[i].Resource), true
		for _, stream := range some[i].streams {
			if !slices.Contains(streams, stream) {
				streams = append(streams, stream)
			}
		}
	}
	var from, copied *event.Event
	found := read.Scan{Streams: streams, Selection: store.Readings(filter), Direction: store.Descending}.Rows(ctx, view)
	for len(wanted) > 0 {
		row, _, ok, err := found.Next()
		if !ok {
			return rows, err
		}
		if wanted[row.Reading.Resource] {
			if row.Event != from {
				from, copied = row.Event, detachEvent(row.Event)
			}
			rows = append(rows, Row{Event: copied, Reading: detachReading(row.Reading)})
			delete(wanted, row.Reading.Resource)
		}
	}
	return rows, nil
}

// appendLastOrNewest is for a series whose last event is not its newest: it came late, or the clock has stepped back.
// A span that ends in the past, or that leaves the last one out, gets the newest.
func (e *Engine) appendLastOrNewest(ctx context.Context, view *store.View, rows []Row, s *series, span event.Span) ([]Row, error) {
	some := []series{*s}
	found, err := appendNewest(ctx, view, nil, some, span)
	if err != nil || found == nil || span.End < s.lastStream().LastReceived {
		return append(rows, found...), err
	}
	r := e.newReader(ctx, view)
	defer r.close()
	latest, err := e.afterStepBack(r, s, found[0])
	if err != nil || !span.Has(latest.Reading.Origin) {
		return append(rows, found...), err
	}
	if latest == found[0] {
		e.lastValues.keep(some, found)
	}
	return append(rows, latest), nil
}

// appendPresent is for a series with readings in the future. It takes the
// newest of the others, unless that is from before the step, or the device is
// still ahead. Then it takes the one that arrived last.
func appendPresent(ctx context.Context, view *store.View, rows []Row, s *series, span event.Span, now int64) ([]Row, error) {
	last, err := arrivedLast(view, s)
	if err != nil {
		return nil, err
	}
	some := []series{*s}
	found, err := appendNewest(ctx, view, nil, some, event.Span{Start: span.Start, End: now + meaning.ClockSlack})
	switch {
	case err != nil:
		return nil, err
	case last.Event == nil || !span.Has(last.Reading.Origin):
		if found == nil {
			return appendNewest(ctx, view, rows, some, span)
		}
	case found == nil, last.Reading.Origin > now+meaning.ClockSlack,
		found[0].Event.Received > last.Event.Received, found[0].Reading.Origin > found[0].Event.Received+meaning.ClockSlack:
		return append(rows, last), nil
	}
	return append(rows, found...), nil
}

// arrivedLast returns the series' last reading among those that came with or
// shortly before the last event of one of its streams, or an empty Row.
func arrivedLast(view *store.View, s *series) (last Row, err error) {
	for _, stream := range s.streams {
		row, err := read.ArrivedLast(view, stream, s.Resource)
		if err != nil {
			return last, err
		}
		if row.Event != nil && (last.Event == nil || row.Event.Seq > last.Event.Seq) {
			last = Row{Event: detachEvent(row.Event), Reading: detachReading(row.Reading)}
		}
	}
	return last, nil
}

// detachEvent copies what a Row needs, so that an answer does not pin a block for each series.
func detachEvent(e *event.Event) *event.Event {
	return &event.Event{Device: strings.Clone(e.Device), Profile: strings.Clone(e.Profile), Origin: e.Origin, Seq: e.Seq, Received: e.Received}
}

func detachReading(from *event.Reading) *event.Reading {
	r := new(*from)
	for _, text := range [...]*string{
		&r.ID, &r.Resource, &r.Type, &r.Units, &r.Value, &r.Device, &r.Profile, &r.MediaType, &r.Tags, &r.Extra, &r.Flags, &r.Original,
	} {
		*text = strings.Clone(*text)
	}
	return r
}
