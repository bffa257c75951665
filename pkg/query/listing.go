package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// Listing asks for a page of series or devices, in order of name.
type Listing struct {
	event.Filter
	// Search holds words. Each must occur, in any case, in the name of the device or of the resource.
	Search string
	Offset int64
	Limit  int
}

// Series describes all that is stored of one resource of one device.
type Series struct {
	Device string
	// Series counts the raw readings. Its span takes in the rolled-up ones too.
	store.Series
	RolledUp int64 // expired readings that rollups stand for
}

// series is a Series, and the streams that hold it.
type series struct {
	device string
	store.Series
	streams  []*store.Stream
	rolledUp int64
	// rolled describes the expired readings, if rolledUp is above 0.
	rolled *store.Series
	// siblings are all the streams of the device.
	siblings []*store.Stream
}

// newestFirst asks for about that many of the series' last readings in a span.
func (s *series) newestFirst(span event.Span, wanted int) read.Scan {
	selection := store.Readings(event.Filter{Resources: []string{s.Resource}, Span: span})
	return read.Scan{Streams: s.streams, Selection: selection, Direction: store.Descending, Wanted: int64(wanted)}
}

func (s *series) stored() read.Series { return read.Series{Streams: s.streams, Resource: s.Resource} }

// DescribedSeries is a Series, and what it means. Its Units take in the settings and core-metadata.
type DescribedSeries struct {
	Series
	Meaning meaning.Series
	Rhythm  meaning.Rhythm
}

// Series lists the series whose first and last readings do not both lie to one side of the span.
func (e *Engine) Series(ctx context.Context, listing Listing) (Result[DescribedSeries], error) {
	return viewing(e, listing.Devices, func(view *store.View) (page Result[DescribedSeries], err error) {
		listed, err := listing.withRollups(ctx, view)
		if err != nil {
			return page, err
		}
		r := e.newReader(ctx, view)
		defer r.close()
		for i := range listed.Items {
			s := &listed.Items[i]
			item := DescribedSeries{Series: Series{s.device, s.Series, s.rolledUp}, Meaning: e.catalog.Series(s.device, s.Resource)}
			item.Units = item.Meaning.UnitsOf(item.Units)
			if item.Rhythm, err = e.rhythmOf(r, s, &item.Meaning); err != nil {
				return page, err
			}
			page.Items = append(page.Items, item)
		}
		page.Total = listed.Total
		page.Next = listing.next(len(page.Items), page.Total)
		return page, nil
	})
}

// EachSeries is Series without what they mean, which reads no readings. visit must not wait for anything slow.
func (e *Engine) EachSeries(ctx context.Context, listing Listing, visit func(Series)) (total int64, err error) {
	return viewing(e, listing.Devices, func(view *store.View) (int64, error) {
		rolled, err := view.RolledSeries(listing.Filter)
		if err != nil {
			return 0, err
		}
		return listing.each(ctx, view, rolled, func(s *series) { visit(Series{s.device, s.Series, s.rolledUp}) })
	})
}

// whole lists all that a filter selects.
func whole(f event.Filter) Listing { return Listing{Filter: f, Limit: math.MaxInt} }

func (l Listing) withRollups(ctx context.Context, view *store.View) (Result[series], error) {
	rolled, err := view.RolledSeries(l.Filter)
	if err != nil {
		return Result[series]{}, err
	}
	return l.series(ctx, view, rolled)
}

// series lists the selected series that may have readings in the span, among the view's and the rolled ones.
func (l Listing) series(ctx context.Context, view *store.View, rolled []store.RolledSeries) (page Result[series], err error) {
	page.Total, err = l.each(ctx, view, rolled, func(s *series) { page.Items = append(page.Items, *s) })
	return page, err
}

// each visits those of them that are on the page, and counts all.
func (l Listing) each(ctx context.Context, view *store.View, rolled []store.RolledSeries, visit func(*series)) (total int64, err error) {
	words, selection := strings.Fields(strings.ToLower(l.Search)), store.Readings(l.Filter)
	var parts []series
	for devices := store.ByDevice(view.Streams); len(devices) > 0 || len(rolled) > 0; {
		var name string
		var streams []*store.Stream
		if len(rolled) == 0 || len(devices) > 0 && devices[0][0].Device <= rolled[0].Device {
			name, streams, devices = devices[0][0].Device, devices[0], devices[1:]
		} else {
			name = rolled[0].Device
		}
		for parts = parts[:0]; len(rolled) > 0 && rolled[0].Device == name; rolled = rolled[1:] {
			part := series{device: name, Series: rolled[0].Series, rolledUp: rolled[0].Count, rolled: &rolled[0].Series}
			part.Count = 0
			parts = append(parts, part)
		}
		unmatched := missingFrom(name, words)
		if len(parts) == 0 && len(streams) == 1 && len(l.Resources) == 0 && unmatched == nil {
			// Most devices are off the page, and their totals tell how many series they have.
			totals, err := view.Totals(streams[0])
			if err != nil {
				return 0, err
			}
			if n := int64(len(totals.Series)); l.Covers(totals.ReadingSpan) && (total+n <= l.Offset || total-l.Offset >= int64(l.Limit)) {
				total += n
				continue
			}
		}
		if parts, err = appendSeries(view, parts, streams, &selection); err != nil {
			return 0, err
		}
		for i := range parts {
			if parts[i].Span.Overlaps(l.Span) && missingFrom(parts[i].Resource, unmatched) == nil {
				if l.shows(total) {
					parts[i].siblings = streams
					visit(&parts[i])
				}
				total++
			}
		}
	}
	return total, ctx.Err()
}

// shows reports whether the item at a place in the list, from 0, is on the page.
func (l Listing) shows(place int64) bool { return place >= l.Offset && place-l.Offset < int64(l.Limit) }

// next is the Offset, as text, of the page after one that covered that many. It is empty after the last.
func (l Listing) next(covered int, total int64) string {
	if covered == 0 || l.Offset+int64(covered) >= total {
		return ""
	}
	return strconv.FormatInt(l.Offset+int64(covered), 10)
}

// missingFrom returns the lower-case words that a name lacks.
func missingFrom(name string, words []string) (missing []string) {
	for _, word := range words {
		if !strings.Contains(strings.ToLower(name), word) {
			missing = append(missing, word)
		}
	}
	return missing
}

// appendSeries adds the selected resources of one device's streams to parts, and leaves each once, in order.
func appendSeries(view *store.View, parts []series, streams []*store.Stream, selection *store.Selection) ([]series, error) {
	sources := len(streams) + min(len(parts), 1)
	for i, stream := range streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return nil, err
		}
		for _, one := range totals.Series {
			if selection.HasResource(one.Resource) {
				parts = append(parts, series{device: stream.Device, Series: one, streams: streams[i : i+1 : i+1]})
			}
		}
	}
	if sources == 1 {
		return parts, nil
	}
	slices.SortFunc(parts, func(a, b series) int {
		return cmp.Or(strings.Compare(a.Resource, b.Resource), cmp.Compare(a.Span.End, b.Span.End))
	})
	joined := parts[:0]
	for _, part := range parts {
		if n := len(joined) - 1; n >= 0 && joined[n].Resource == part.Resource {
			part.Count, part.Span = part.Count+joined[n].Count, part.Span.Union(joined[n].Span)
			part.rolledUp += joined[n].rolledUp
			part.rolled = cmp.Or(part.rolled, joined[n].rolled)
			part.streams, joined = append(joined[n].streams, part.streams...), joined[:n]
		}
		joined = append(joined, part)
	}
	return joined, nil
}
