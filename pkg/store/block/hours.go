package block

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A column that spans many hours ends with a summary of each, so that hourly
// and daily aggregates need not decode it. A shorter column is served by its
// header, and in a sparser one the hours would cost too much a reading.
const (
	// Hour is the width of those summaries.
	Hour         = int64(time.Hour)
	leastHours   = 4
	leastPerHour = 32
)

// hoursOf returns nil for points that are not worth hours, or that lack a number.
func hoursOf(p *Points, whole event.Summary) []byte {
	if whole.Skipped > 0 {
		return nil
	}
	spanned := BucketIndex(whole.LastAt, Hour) - BucketIndex(whole.FirstAt, Hour) + 1
	if spanned < leastHours || whole.Count < spanned*leastPerHour {
		return nil
	}
	var hours []Bucket
	for from, to := 0, 0; from < len(p.Times); from = to {
		span := BucketSpan(p.Times[from], Hour)
		_, to = Within(p.Times, span)
		part := p.Slice(from, to)
		hours = append(hours, Bucket{span, part.Summary()})
	}
	return AppendBuckets(nil, hours, Hour)
}

// withHours returns the body with each column's hours at the end of its section, and makes h describe it.
func (h *Header) withHours(body []byte, hours [][]byte) []byte {
	joined := append(make([]byte, 0, len(body)+len(body)/16), body[:h.rows.size]...)
	for i := range h.Columns {
		c, start := &h.Columns[i], len(joined)
		joined = append(append(joined, body[c.body.offset:c.body.end()]...), hours[i]...)
		if c.body = (section{start, len(joined) - start}); hours[i] != nil {
			c.summary = record.AppendCount(c.summary, len(hours[i]))
		}
	}
	rest := body[h.filter.offset:]
	h.filter.offset, h.Size = len(joined), len(joined)+len(rest)
	return append(joined, rest...)
}

// Hours returns a summary of each hour that the column has readings in, or nil
// if it keeps none. Every reading of a column that keeps them has a number.
func (c *Column) Hours(read Source) ([]Bucket, error) {
	r := record.NewReader(c.summary)
	if r.Summary(c.Span.Start); r.Err() != nil || len(r.Rest()) == 0 {
		return nil, nil //nolint:nilerr // the header has no statistics
	}
	size := r.Count(c.body.size)
	data, err := read(c.body.end()-size, size)
	if err != nil {
		return nil, err
	}
	r = record.NewReader(data)
	hours := ReadBuckets(&r, Hour, c.Count/leastPerHour)
	return hours, r.Err()
}
