package query

import (
	"cmp"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const mostRemembered = 4096

// calendar is an Interval for one query. It remembers buckets that follow a zone's
// clocks, which are slow to work out and are the same for every series.
type calendar struct {
	Interval
	known []event.Span // in order
	last  event.Span
	// cuts, if there are any, are the starts of the buckets, in order, in place of the Interval.
	cuts []int64
}

func (c *calendar) at(origin int64) event.Span {
	if c.cuts != nil {
		return c.betweenCuts(origin)
	}
	if c.zone == nil {
		// The next bucket is as a rule the one after the last, which needs no division.
		if next := c.last.End + c.every; c.last.End > c.last.Start && c.last.End < origin && origin <= next {
			c.last = event.Span{Start: c.last.End + 1, End: next}
		} else {
			c.last = c.At(origin)
		}
		return c.last
	}
	place, _ := slices.BinarySearchFunc(c.known, origin, func(b event.Span, origin int64) int { return cmp.Compare(b.End, origin) })
	if place < len(c.known) && c.known[place].Start <= origin {
		return c.known[place]
	}
	bucket := c.At(origin)
	if len(c.known) < mostRemembered {
		c.known = slices.Insert(c.known, place, bucket)
	}
	return bucket
}

func (c *calendar) betweenCuts(origin int64) event.Span {
	bucket := event.Always
	after, isCut := slices.BinarySearch(c.cuts, origin)
	if isCut {
		after++
	}
	if after > 0 {
		bucket.Start = c.cuts[after-1]
	}
	if after < len(c.cuts) {
		bucket.End = c.cuts[after] - 1
	}
	return bucket
}

// keepsHours reports whether no bucket starts within a UTC hour of the span.
func (c *calendar) keepsHours(span event.Span) bool {
	const hour = int64(time.Hour)
	if c.cuts != nil {
		return false
	}
	if c.every%hour != 0 || c.zone == nil {
		return c.every%hour == 0 && c.offset%hour == 0
	}
	for b := c.at(span.Start); b.Start%hour == 0; b = c.at(b.End + 1) {
		if b.End >= span.End {
			return (b.End+1)%hour == 0
		}
	}
	return false
}
