package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// lookBack is the sizes of the pages in which Recent goes back through a series.
var lookBack = [...]int{8, 4096}

// Recent returns, oldest first, the newest reading of each of a device's series up to an origin, in events that hold
// nothing else. For a reading that deep accepts it adds the series' newest unflagged one, and the
// first of its run of equal values, as far as lookBack reaches.
func (e *Engine) Recent(device string, until int64, deep func(*event.Reading) bool) ([]*event.Event, error) {
	ctx := context.Background()
	filter := event.Filter{Devices: []string{device}, Span: event.Span{Start: math.MinInt64, End: until}}
	latest, err := e.Latest(ctx, Listing{Filter: filter, Limit: math.MaxInt32})
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, newest := range latest.Items {
		if deep(newest.Reading) {
			earlier, err := e.before(ctx, newest)
			if err != nil {
				return nil, err
			}
			rows = append(rows, earlier...)
		}
		rows = append(rows, newest)
	}
	slices.SortStableFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Reading.Origin, b.Reading.Origin), cmp.Compare(a.Event.Seq, b.Event.Seq))
	})
	var events []*event.Event
	for _, row := range rows {
		if len(events) == 0 || events[len(events)-1].Seq != row.Event.Seq {
			events = append(events, detachEvent(row.Event))
		}
		last := events[len(events)-1]
		last.Readings = append(last.Readings, *row.Reading)
	}
	return events, nil
}

func (e *Engine) before(ctx context.Context, newest Row) (rows []Row, err error) {
	filter := event.Filter{
		Devices: []string{newest.Event.Device}, Resources: []string{newest.Reading.Resource},
		Span: event.Span{Start: math.MinInt64, End: shifted(newest.Reading.Origin, -1)},
	}
	for _, limit := range lookBack {
		page, err := e.Readings(ctx, filter, Page{Limit: limit, SkipCount: true})
		if err != nil {
			return nil, err
		}
		all := append([]Row{newest}, page.Items...)
		changed := slices.IndexFunc(all, func(row Row) bool { return row.Reading.Value != newest.Reading.Value })
		unflagged := slices.IndexFunc(all, func(row Row) bool { return row.Reading.Flags == "" })
		runStart := len(all) - 1
		if changed >= 0 {
			runStart = changed - 1
		}
		rows = nil
		for _, i := range slices.Compact([]int{unflagged, runStart}) {
			if i > 0 {
				rows = append(rows, Row{Event: detachEvent(all[i].Event), Reading: detachReading(all[i].Reading)})
			}
		}
		if changed >= 0 && unflagged >= 0 || page.Next == "" {
			break
		}
	}
	return rows, nil
}
