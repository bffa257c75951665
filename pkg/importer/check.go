package importer

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const (
	// mostSuspects is how many readings that are out of order one pass compares with all others.
	mostSuspects = 200_000
	// leeway is how far ahead of this machine's clock a time may be, as it is when its zone is wrong.
	leeway = 24 * time.Hour
)

// A reader makes events of a file of one format.
type reader interface {
	// each gives the events in order. Only the first pass tells of the lines that it leaves out.
	each(ctx context.Context, visit visitor) error
	// doubt returns the question, if any, that the first pass has raised.
	doubt() error
	// explain adds to a question the answers that may part two readings at this time.
	explain(q *QuestionError, origin int64) *QuestionError
}

// place is a series, by its hash, and a time.
type place struct {
	series uint64
	origin int64
}

// suspect is a reading that may share its series and time with another.
type suspect struct {
	content uint64
	line    int
}

// check holds a file's readings to what is true of all history: it is past, and a series has one value at a time.
// Rows in order need one pass. Others need a further pass for each mostSuspects of them, so that memory stays flat.
func (s *Source) check(ctx context.Context, f *file, format reader) error {
	c := checker{file: f, format: format}
	for first := true; first || len(c.suspects) > 0; first = false {
		c.earlier, c.suspects = c.suspects, map[place]suspect{}
		c.ledger, c.seen = ledger{}, 0
		if err := s.read(ctx, c.visit); err != nil {
			return err
		}
		if !first {
			continue
		}
		f.checked = true
		if c.ledger.readings+s.outside == 0 {
			return errNoValues
		}
		if err := format.doubt(); err != nil {
			return err
		}
		if err := c.refuseFuture(); err != nil {
			return err
		}
		if s.options.SameTime == "keep" {
			s.keepsRepeats = len(c.suspects) > 0
			break
		}
	}
	s.ledger = c.ledger
	return nil
}

type checker struct {
	*file
	format reader
	ledger ledger
	// earlier is the suspects that this pass compares, and suspects those that it gathers for the next.
	earlier, suspects map[place]suspect
	// seen counts the suspects of this pass, and gathered those that any pass has gathered.
	seen, gathered int
}

func (c *checker) visit(e *event.Event, _ bool) error {
	for i := range e.Readings {
		r := &e.Readings[i]
		isSuspect := c.ledger.add(e, r)
		if !isSuspect && len(c.earlier) == 0 {
			continue
		}
		key := place{xxhash.Sum64String(e.Device + "\x00" + r.Resource), r.Origin}
		this := suspect{fingerprint(r) + xxhash.Sum64String(r.Tags+r.Flags+r.Units), c.lines[i]}
		other, found := c.earlier[key]
		if found && other.content != this.content {
			q := ask("lines %d and %d differ, and both give %q of %q at %s",
				min(this.line, other.line), max(this.line, other.line), r.Resource, e.Device, showTime(r.Origin))
			return c.format.explain(q, r.Origin).offer("to store both in one series", "same-time", "keep")
		}
		if !isSuspect {
			continue
		}
		c.seen++
		if c.seen > c.gathered && len(c.suspects) < cmp.Or(c.options.suspectsPerPass, mostSuspects) {
			c.suspects[key] = this
			c.gathered = c.seen
		}
	}
	return nil
}

func (c *checker) refuseFuture() error {
	latest := int64(math.MinInt64)
	for _, s := range c.ledger.list {
		latest = max(latest, s.Last)
	}
	if c.options.End != "" || latest <= time.Now().Add(leeway).UnixNano() {
		return nil
	}
	return ask("the times reach %s, which is in the future", showTime(latest)).
		offer("to leave out what is still to come", "end", "now").
		offer("to store it all", "end", time.Unix(0, latest).UTC().AddDate(0, 0, 2).Format(time.DateOnly)).
		offerOpen("with the file's own format, if they are misread", "time-format", "%d/%m/%y %H:%M")
}

func showTime(origin int64) string { return time.Unix(0, origin).UTC().Format(time.RFC3339Nano) }
