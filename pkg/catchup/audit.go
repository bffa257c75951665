package catchup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/coredata"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	// firstRange is the width of the ranges next to the present. Each further one is rangeGrowth times as wide.
	firstRange  = int64(time.Minute)
	rangeGrowth = 4
	// mostFruitless pages end the search of a range in which core-data has more for a good reason, such as a delete.
	mostFruitless = 8
	// auditRest is how many times its own length an audit is followed by none.
	auditRest = 5
	// slowingOfNote is how long the queue may hold up the bus before the broker is suspected of dropping messages.
	slowingOfNote = time.Second
)

var errFruitless = errors.New("nothing is missing here")

// audit looks for missed events whose origins give no hint of when they were sent: a device's own backlog,
// or a clock that we have never heard. It compares core-data's counts with ours, and reads where it has more.
func (f *Fetcher) audit(ctx context.Context) error {
	began := time.Now()
	oldest := max(f.journal.knowledge().since, f.Pipeline.DiscardsKnownAfter())
	for _, span := range auditRanges(now(), oldest) {
		err := f.auditRange(ctx, span)
		if err != nil && !errors.Is(err, errFruitless) && !errors.Is(err, coredata.ErrTooMuch) {
			return err
		}
	}
	f.wantsAudit, f.nextAudit = false, time.Now().Add(auditRest*time.Since(began))
	return nil
}

func (f *Fetcher) auditRange(ctx context.Context, span event.Span) error {
	// A range that core-data cannot count in time is left alone, since to halve it would keep it busy for long.
	count, err := f.reader.Count(ctx, span)
	if err != nil {
		return err
	}
	hasMore := func(span event.Span, count int64) (bool, error) {
		ours, err := f.Query.Events(ctx, event.Filter{Span: span}, query.Page{})
		return count > ours.Total, err
	}
	if more, err := hasMore(span, count); !more || err != nil {
		return err
	}
	fruitless := 0
	return f.reader.ReadWhere(ctx, span, hasMore, func(page coredata.Page) error {
		stored, err := f.take(ctx, page, nil, nil)
		f.Rules.EndBacklog() // the pages are not neighbours
		if stored == 0 {
			fruitless++
		}
		if err == nil && fruitless == mostFruitless {
			return errFruitless
		}
		return err
	})
}

// auditRanges covers, in order, the origins from oldest on but for the present. They are narrow near the present,
// so that what core-data has purged of the past does not hide what we lack.
func auditRanges(present, oldest int64) []event.Span {
	var ranges []event.Span
	for end, width := present-slack, firstRange; end >= oldest; width = wider(width) {
		ranges = append(ranges, event.Span{Start: max(end-width, oldest), End: end})
		end -= width + 1
	}
	slices.Reverse(ranges)
	return append(ranges, event.Span{Start: max(present+slack, oldest), End: event.Always.End})
}

func wider(width int64) int64 { return min(width, event.Always.End/(2*rangeGrowth)) * rangeGrowth }

func (f *Fetcher) isAuditDue() bool {
	return f.wantsAudit && !time.Now().Before(f.nextAudit) && f.journal.isFetched()
}

// noteSlowing asks for an audit once we have read the bus slowly, as a broker may then drop messages without a word.
func (f *Fetcher) noteSlowing() {
	slowed := f.Queue.Status().SlowedSeconds
	if slowed-f.slowed >= slowingOfNote.Seconds() {
		f.slowed, f.wantsAudit = slowed, true
		f.nextAudit = time.Now().Add(2 * time.Duration(slack))
	}
}
