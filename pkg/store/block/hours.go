package block

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// The statistics of a column that spans many hours end with a summary of each,
// so that hourly and daily aggregates need not open the block. A shorter column
// needs only its total, and in a sparser one the hours would cost too much a reading.
const (
	hour         = int64(time.Hour)
	leastHours   = 4
	leastPerHour = 32
)

// appendStatistics writes the points' summary, their course, and their hours if they are worth them and all have a number.
func appendStatistics(dst []byte, p *Points) []byte {
	whole := p.Summary()
	dst = record.AppendSummary(dst, whole, event.Span{Start: p.Times[0], End: p.Times[len(p.Times)-1]})
	spanned := BucketIndex(whole.LastAt, hour) - BucketIndex(whole.FirstAt, hour) + 1
	if whole.Skipped > 0 || spanned < leastHours || whole.Count < spanned*leastPerHour {
		return appendCourse(dst, p, []Points{p.Slice(0, len(p.Times))})
	}
	var hours []Bucket
	var parts []Points
	for from := 0; from < len(p.Times); {
		span := BucketSpan(p.Times[from], hour)
		_, to := Within(p.Times, span)
		part := p.Slice(from, to)
		hours = append(hours, Bucket{span, part.Summary()})
		parts = append(parts, part)
		from = to
	}
	dst = appendCourse(dst, p, parts)
	if n := len(hours); n > 1 {
		// The column's span gives its two ends, which may lie anywhere in their hours and would widen all the others.
		hours[0].FirstAt = hours[0].Start + hours[1].FirstAt - hours[1].Start
		hours[n-1].LastAt = hours[n-1].End + hours[n-2].LastAt - hours[n-2].End
	}
	return AppendBuckets(dst, hours, hour)
}

// Hours sums up each hour that a column has readings in, all of which have a number.
type Hours struct {
	// Omit, which the reader may set, names numbers that summaries may leave at 0.
	Omit    Omit
	columns bucketColumns
}

// Omit chooses among Min and Max, and First and Last.
type Omit struct{ Extremes, Ends bool }

// Hours reads the column's hours into h, reusing its buffers. It reports false if the header has none.
func (c *Column) Hours(h *Hours) (bool, error) {
	r := record.NewReader(c.summary)
	r.Summary(c.Span)
	readCourse(&r)
	if r.Err() != nil || len(r.Rest()) == 0 {
		return false, nil //nolint:nilerr // the header has no statistics
	}
	h.columns.read(&r, hour, c.Count/leastPerHour, h.Omit)
	first, last := h.Origins()
	if r.Require(len(first) > 0 && len(first) == len(h.columns.counts)); r.Err() != nil {
		return false, r.Err()
	}
	first[0], last[len(last)-1] = c.Span.Start, c.Span.End
	return true, nil
}

// Origins gives those of each hour's first and last reading.
func (h *Hours) Origins() (first, last []int64) { return h.columns.firstAt, h.columns.lastAt }

// Summary describes hours [from, to), which must not be empty.
func (h *Hours) Summary(from, to int) event.Summary {
	s := h.columns.numbersIn(from, to)
	for _, count := range h.columns.counts[from:to] {
		s.Count += count
	}
	return s
}

// Ends is the summary of one hour, but for its extremes.
func (h *Hours) Ends(i int) event.Summary {
	c := &h.columns
	return event.Summary{
		Count: c.counts[i], First: c.numbers[2].at(i), Last: c.numbers[3].at(i), Sum: c.numbers[4].at(i), FirstAt: c.firstAt[i], LastAt: c.lastAt[i],
	}
}
