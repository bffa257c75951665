package block

import (
	"time"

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

// appendStatistics writes the points' summary, and their hours if they are worth them and all have a number.
func appendStatistics(dst []byte, p *Points) []byte {
	whole := p.Summary()
	dst = record.AppendSummary(dst, whole, p.Times[0])
	spanned := BucketIndex(whole.LastAt, hour) - BucketIndex(whole.FirstAt, hour) + 1
	if whole.Skipped > 0 || spanned < leastHours || whole.Count < spanned*leastPerHour {
		return dst
	}
	var hours []Bucket
	for from := 0; from < len(p.Times); {
		span := BucketSpan(p.Times[from], hour)
		_, to := Within(p.Times, span)
		part := p.Slice(from, to)
		hours, from = append(hours, Bucket{span, part.Summary()}), to
	}
	return AppendBuckets(dst, hours, hour)
}

// Hours returns a summary of each hour that the column has readings in, in
// buffer if they fit there. If it keeps them, every reading has a number.
func (c *Column) Hours(buffer []Bucket) ([]Bucket, error) {
	r := record.NewReader(c.summary)
	if r.Summary(c.Span.Start); r.Err() != nil || len(r.Rest()) == 0 {
		return buffer[:0], nil //nolint:nilerr // the header has no statistics
	}
	hours := ReadBuckets(buffer, &r, hour, c.Count/leastPerHour)
	return hours, r.Err()
}
