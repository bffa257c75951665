package coredata

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

type identity struct {
	device, id string
	origin     float64
}

func identityOf(e *event.Event) identity { return identity{e.Device, e.ID, event.Rounded(e.Origin)} }

// decodePage puts core-data's rows in order, and makes one event of all its copies.
// whole says that no copy is on another page.
func decodePage(span event.Span, rows []json.RawMessage, whole bool) Page {
	page := Page{Span: span, Next: span.Start, Listed: int64(len(rows))}
	copies := map[identity]int{}
	for _, row := range slices.Backward(rows) {
		e, err := wire.Decode(row)
		if err != nil {
			var head struct{ Origin int64 }
			_ = json.Unmarshal(row, &head) // without an origin it is rejected all the same
			page.Rejects = append(page.Rejects, Reject{row, head.Origin, err})
			continue
		}
		copies[identityOf(e)]++
		if copies[identityOf(e)] == 1 || e.ID == "" {
			page.Events = append(page.Events, e)
		}
	}
	for _, e := range page.Events {
		if !whole {
			foldReadings(e, 0)
		} else if n := copies[identityOf(e)]; n > 1 {
			foldReadings(e, n)
		}
	}
	slices.SortStableFunc(page.Events, func(a, b *event.Event) int { return cmp.Compare(a.Origin, b.Origin) })
	return page
}

// foldReadings undoes what core-data 4.0 does to an event that it has heard several times: each copy lists the
// readings of all. If the number of copies is 0, the readings alone tell it.
func foldReadings(e *event.Event, copies int) {
	type content struct {
		event.Reading
		origin float64
	}
	keyOf := func(r event.Reading) content {
		origin := event.Rounded(r.Origin)
		r.Origin = 0
		return content{r, origin}
	}
	counts := map[content]int{}
	for _, r := range e.Readings {
		counts[keyOf(r)]++
	}
	for _, count := range counts {
		copies = gcd(copies, count)
	}
	e.Readings = slices.DeleteFunc(e.Readings, func(r event.Reading) bool {
		key := keyOf(r)
		if counts[key] <= 0 {
			return true
		}
		counts[key] -= copies
		return false
	})
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
