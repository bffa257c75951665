package event

import (
	"math"
	"slices"
)

// Span is a stretch of origins in Unix nanoseconds. Both ends are inclusive.
type Span struct{ Start, End int64 }

// Always covers every origin. Never covers none, and is the start of a Union.
var (
	Always = Span{math.MinInt64, math.MaxInt64}
	Never  = Span{math.MaxInt64, math.MinInt64}
)

// At is the span of one instant.
func At(origin int64) Span { return Span{origin, origin} }

// Has reports whether origin lies in s.
func (s Span) Has(origin int64) bool { return s.Start <= origin && origin <= s.End }

// Covers reports whether all of o lies in s.
func (s Span) Covers(o Span) bool { return s.Start <= o.Start && o.End <= s.End }

// Overlaps reports whether s and o share an instant.
func (s Span) Overlaps(o Span) bool { return max(s.Start, o.Start) <= min(s.End, o.End) }

// Union is the shortest span that covers s and o.
func (s Span) Union(o Span) Span { return Span{min(s.Start, o.Start), max(s.End, o.End)} }

// Intersection is what s and o share. If they share nothing, it ends before it starts.
func (s Span) Intersection(o Span) Span { return Span{max(s.Start, o.Start), min(s.End, o.End)} }

// IsEmpty reports whether s has no instant.
func (s Span) IsEmpty() bool { return s.End < s.Start }

// Filter selects readings by their own origin, or events by theirs.
// An empty list of names means all.
type Filter struct {
	Devices   []string
	Resources []string
	Span
}

// HasDevice reports whether the filter admits the device.
func (f Filter) HasDevice(name string) bool {
	return len(f.Devices) == 0 || slices.Contains(f.Devices, name)
}

// HasResource reports whether the filter admits the resource.
func (f Filter) HasResource(name string) bool {
	return len(f.Resources) == 0 || slices.Contains(f.Resources, name)
}
