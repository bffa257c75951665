package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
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
	store.Series
}

// series is a Series, and the streams that hold it.
type series struct {
	device string
	store.Series
	streams []*store.Stream
}

func (s *series) selection(span event.Span) store.Selection {
	return store.Readings(event.Filter{Resources: []string{s.Resource}, Span: span})
}

// Series lists the series whose first and last readings do not both lie to one side of the span.
func (e *Engine) Series(ctx context.Context, listing Listing) (Result[Series], error) {
	return viewing(e, listing.Devices, func(view *store.View) (Result[Series], error) {
		page, err := listing.series(ctx, view)
		result := Result[Series]{Total: page.Total, Items: make([]Series, len(page.Items))}
		for i, s := range page.Items {
			result.Items[i] = Series{s.device, s.Series}
		}
		return result, err
	})
}

// seriesIn lists the selected series that may have readings in the span, by device and then resource.
func seriesIn(ctx context.Context, view *store.View, f event.Filter) ([]series, error) {
	page, err := Listing{Filter: f, Limit: math.MaxInt}.series(ctx, view)
	return page.Items, err
}

func (l Listing) series(ctx context.Context, view *store.View) (page Result[series], err error) {
	words, selection := strings.Fields(strings.ToLower(l.Search)), store.Readings(l.Filter)
	var parts []series
	for _, streams := range byDevice(view.Streams) {
		if parts, err = seriesOf(view, parts[:0], streams, &selection); err != nil {
			return page, err
		}
		unmatched := missingFrom(streams[0].Device, words)
		for i := range parts {
			if parts[i].Span.Overlaps(l.Span) && missingFrom(parts[i].Resource, unmatched) == nil {
				page.offer(parts[i], l)
			}
		}
	}
	return page, ctx.Err()
}

// offer counts the next item of a list, and keeps it if it is on the page.
func (r *Result[T]) offer(item T, l Listing) {
	if r.Total++; r.Total > l.Offset && len(r.Items) < l.Limit {
		r.Items = append(r.Items, item)
	}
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

// byDevice cuts a view's streams into those of each device, in order of name.
func byDevice(streams []*store.Stream) (devices [][]*store.Stream) {
	for len(streams) > 0 {
		n := 1
		for n < len(streams) && streams[n].Device == streams[0].Device {
			n++
		}
		devices, streams = append(devices, streams[:n]), streams[n:]
	}
	slices.SortFunc(devices, func(a, b []*store.Stream) int { return strings.Compare(a[0].Device, b[0].Device) })
	return devices
}

// seriesOf lists the selected resources of one device in order, reusing parts.
func seriesOf(view *store.View, parts []series, streams []*store.Stream, selection *store.Selection) ([]series, error) {
	for i, stream := range streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return nil, err
		}
		for _, one := range totals.Series {
			if selection.HasResource(one.Resource) {
				parts = append(parts, series{stream.Device, one, streams[i : i+1 : i+1]})
			}
		}
	}
	if len(streams) == 1 {
		return parts, nil
	}
	slices.SortFunc(parts, func(a, b series) int {
		return cmp.Or(strings.Compare(a.Resource, b.Resource), cmp.Compare(a.Span.End, b.Span.End))
	})
	joined := parts[:0]
	for _, part := range parts {
		if n := len(joined) - 1; n >= 0 && joined[n].Resource == part.Resource {
			part.Count, part.Span = part.Count+joined[n].Count, part.Span.Union(joined[n].Span)
			part.streams, joined = append(joined[n].streams, part.streams...), joined[:n]
		}
		joined = append(joined, part)
	}
	return joined, nil
}
