package rollup

import "github.com/edgehistorian/app-historian/pkg/event"

// Course is what a series did between two of its numbers, as it was judged while its readings were still there.
// What happened at the instant From belongs to the course before.
type Course struct {
	From, To int64
	// Held is the nanoseconds in which a value held, and Unheard those of them in which we were not listening.
	Held, Unheard int64
	// Area is that under the held values, with time in nanoseconds.
	Area float64
	// Rise is how far the series rose, taken as a counter. IsShared says that it
	// rose at some time in the course, and not at its end.
	Rise                     event.Number
	IsShared                 bool
	Resets, Starts, Glitches int64
}

// Span is the time of the course, which is empty if it has no length.
func (c *Course) Span() event.Span {
	if c.From == c.To {
		return event.Never
	}
	return event.Span{Start: c.From, End: c.To - 1}
}

func (c *Course) covers(o *Course) bool { return c.From <= o.From && o.To <= c.To }

// then adds the course that begins where c ends.
func (c Course) then(next Course) Course {
	c.To = next.To
	c.Held += next.Held
	c.Unheard += next.Unheard
	c.Area += next.Area
	c.Rise = c.Rise.Add(next.Rise)
	c.Resets += next.Resets
	c.Starts += next.Starts
	c.Glitches += next.Glitches
	return c
}
