package meaning

import (
	"sort"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// A Holder is told when the values of a series held, in order of time.
type Holder interface {
	// Held tells that the value of from held in a span. to is the next sample, or nil if there is none.
	Held(from, to *Sample, span event.Span)
	// Missing tells of a gap: a span after from in which no value held.
	Missing(from *Sample, span event.Span)
	// Unheard tells of a part of the last held span in which we were not
	// listening, so that a change may have been missed.
	Unheard(span event.Span)
}

// Holding cuts the steps of a Timeline by what is known apart from the readings: the present
// time, the times in which the device was gone, and those in which we were not listening.
type Holding struct {
	Holder Holder
	Now    int64
	// Device may be nil.
	Device *Device
	// Outages must be empty for a series that is not live.
	Outages []event.Span
}

// IsUndisturbed reports whether each step in a span would be told whole, as held or as missing.
func (h *Holding) IsUndisturbed(span event.Span) bool {
	return span.End <= h.Now && len(overlapping(h.Outages, span)) == 0 &&
		(h.Device == nil || len(overlapping(h.Device.Absences, span)) == 0)
}

// Steps tells of the time from the first of some samples to the last.
func (h *Holding) Steps(samples []Sample) {
	for i := 1; i < len(samples); i++ {
		h.Step(&samples[i-1], &samples[i])
	}
}

// Step tells of the time from one sample to the next.
func (h *Holding) Step(from, to *Sample) {
	span := event.Span{Start: from.Time, End: to.Time - 1}
	if from.Time <= h.Now && !from.Next.IsPoll() {
		span.End = min(span.End, h.Now)
	}
	switch {
	case from.Time == to.Time:
	case !from.HasNumber() || from.Next.IsGap():
		h.Holder.Missing(from, span)
	default:
		h.hold(from, to, span)
	}
}

// Tail tells of the time from a series' last sample up to end. A value that was sent on change holds
// on. A polled one does not, and its silence is a gap once the next poll is overdue.
// It returns the time that it has told of.
func (h *Holding) Tail(t *Timeline, last *Sample, rhythm Rhythm, end int64) event.Span {
	expected := h.Now
	if h.Device != nil && h.Device.IsGone() {
		expected = min(expected, h.Device.GoneSince)
	}
	if IsUnsetClock(last.Time) {
		expected = min(expected, year2000)
	}
	span := event.Span{Start: last.Time, End: min(end, expected)}
	switch {
	case span.IsEmpty(), rhythm.Sampling == Polled && t.Holds(rhythm, between(span.Start, span.End)):
		return event.Never
	case rhythm.Sampling == Polled, !last.HasNumber(), !t.Holds(rhythm, between(span.Start, expected)):
		h.Holder.Missing(last, span)
	default:
		h.hold(last, nil, span)
	}
	return span
}

// hold leaves out the device's absences, apart from one that the reading itself shows to be wrong.
func (h *Holding) hold(from, to *Sample, span event.Span) {
	if h.Device != nil {
		for _, absence := range overlapping(h.Device.Absences, span) {
			if absence.Start <= span.Start {
				continue
			}
			h.holdWhole(from, to, event.Span{Start: span.Start, End: absence.Start - 1})
			h.Holder.Missing(from, absence.Intersection(span))
			if absence.End >= span.End {
				return
			}
			span.Start = absence.End + 1
		}
	}
	h.holdWhole(from, to, span)
}

// holdWhole passes over an outage in which both readings of the step came to us all the same.
func (h *Holding) holdWhole(from, to *Sample, span event.Span) {
	h.Holder.Held(from, to, span)
	for _, outage := range overlapping(h.Outages, span) {
		if to == nil || !outage.Has(from.Time) || !outage.Has(to.Time) {
			h.Holder.Unheard(outage.Intersection(span))
		}
	}
}

// overlapping returns those of some spans, which are in order and apart, that overlap another.
func overlapping(spans []event.Span, span event.Span) []event.Span {
	from := sort.Search(len(spans), func(i int) bool { return spans[i].End >= span.Start })
	to := sort.Search(len(spans), func(i int) bool { return spans[i].Start > span.End })
	return spans[from:max(from, to)]
}

// between is the time from one origin to a later one. It cannot overflow.
func between(from, to int64) time.Duration { return time.Duration(min(uint64(to-from), 1<<62)) }
