package catchup

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/edgehistorian/app-historian/pkg/coredata"
	"github.com/edgehistorian/app-historian/pkg/event"
)

const (
	// leadIn is read before a stretch, for the events that were long on their way.
	leadIn = int64(10 * time.Second)
	// patience is how long after a stretch core-data may still be storing its events.
	patience = 10 * time.Minute
	// historyRoom is left free by the history of a first start, unless it is over a tenth of the disk.
	historyRoom = 256 << 20
	roomRetry   = time.Minute
)

var (
	errInterrupted = errors.New("the pass goes on later")
	errNoRoom      = errors.New("core-data's history waits, because the disk's last room is kept for new events")
)

// fetch reads a stretch, unless core-data has no more of it than at the last pass, and decides whether to ask again.
func (f *Fetcher) fetch(ctx context.Context, s *stretch) error {
	known := f.journal.knowledge()
	// This comes first, so that what it says holds for all that is read.
	passed, err := f.hasPassed(ctx, s.Witness, known.latestOrigin)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable && s.Done == nil && ctx.Err() == nil {
		f.journal.update(s, func(s *stretch) { s.Unanswered = true })
	}
	if err != nil {
		return err
	}
	windows := windowsOf(s, known.clocks)
	total, err := f.count(ctx, windows)
	if err != nil {
		return err
	}
	if s.Running != nil || s.Done == nil || s.Done.Total != total {
		// A pass that an earlier try began may have gone by origins of which core-data had not yet stored all.
		passed = passed && s.Running == nil
		if err := f.read(ctx, s, windows, total, known); err != nil {
			return err
		}
		f.wantsAudit = f.wantsAudit || s.Cause != FirstStart
	}
	age := time.Duration(now() - s.End)
	behind := !passed && s.Witness != 0
	f.journal.update(s, func(s *stretch) {
		s.Settled, s.Behind = passed || age > patience || age < 0, behind
		s.due = time.Now().Add(max(min(age/2, time.Minute), time.Duration(slack)))
	})
	return nil
}

// hasPassed reports whether core-data has an event with one of these origins, which we heard after a stretch.
func (f *Fetcher) hasPassed(ctx context.Context, witness, latest int64) (bool, error) {
	// With no witness this only shows that core-data answers.
	count, err := f.reader.Count(ctx, event.At(witness).WithRounding())
	if err == nil && count == 0 && witness != 0 {
		count, err = f.reader.Count(ctx, event.At(latest).WithRounding())
	}
	return count > 0 && witness != 0, err
}

// windowsOf returns the origins at which core-data may have events of the stretch.
func windowsOf(s *stretch, clocks clocks) []event.Span {
	switch {
	case !s.isHistory():
		return clocks.origins(event.Span{Start: s.Start - leadIn, End: s.End + slack})
	case s.Done == nil:
		return []event.Span{coredata.AllOrigins}
	}
	// All that can be new is what core-data had yet to store.
	return clocks.origins(event.Span{Start: min(s.Judged, s.End) - leadIn, End: s.End + slack})
}

// count gives less than the truth where core-data cannot count in time.
func (f *Fetcher) count(ctx context.Context, windows []event.Span) (total int64, err error) {
	for _, window := range windows {
		count, err := f.reader.Count(ctx, window)
		if err != nil && !errors.Is(err, coredata.ErrTooMuch) {
			return 0, err
		}
		total += max(count, 0)
	}
	return total, nil
}

// read makes a pass, or goes on with one, and saves after each page how far it has come.
func (f *Fetcher) read(ctx context.Context, s *stretch, windows []event.Span, total int64, known knowledge) error {
	p := newPass(s, known.rhythm.tolerated(s.Shared))
	p.Total = total
	if s.Running != nil {
		// It keeps its total, so that what has come since to the origins behind it calls for another pass.
		*p = *s.Running
	}
	visit := func(page coredata.Page) error {
		if err := f.mayGoOn(s); err != nil {
			return err
		}
		stored, err := f.take(ctx, page, s, p)
		if err != nil {
			return err
		}
		if s.isHistory() && stored > 0 {
			f.journal.noteHistory(s)
		}
		p.Next, p.Read, p.Withheld = page.Next, p.Read+page.Listed, p.Withheld+page.Withheld
		running := new(*p)
		f.journal.update(s, func(s *stretch) { s.Running, s.Stored = running, s.Stored+stored })
		return f.journal.save()
	}
	for _, window := range windows {
		window.Start = max(window.Start, p.Next)
		err := f.reader.Read(ctx, window, visit)
		f.Rules.EndBacklog()
		if err != nil {
			return err
		}
	}
	if p.Withheld > 0 {
		f.log.Warnf("core-data fails to give %d of its events, so they stay missing", p.Withheld)
	}
	first := s.Done == nil
	// core-data stores in order, and does not lag for ever. So all that it may yet store is later than this.
	judged := max(s.Judged, p.Latest, s.End-int64(patience))
	f.journal.update(s, func(s *stretch) { s.Running, s.Done, s.Judged = nil, p, judged })
	if first && s.Stored > 0 {
		f.log.Infof("Fetched %d events from core-data that were missed (%s)", s.Stored, s.Cause)
	}
	return nil
}

// mayGoOn keeps the history of a first start, which may be long, out of the way of what matters more.
func (f *Fetcher) mayGoOn(s *stretch) error {
	if !f.Enabled() {
		return errInterrupted
	}
	if !s.isHistory() {
		return nil
	}
	next := f.journal.nextDue()
	if next != nil && next.Cause != FirstStart {
		return errInterrupted
	}
	room, err := f.Store.Room()
	if err == nil && room.Left < min(historyRoom, (room.Used+room.Free)/10) {
		return errNoRoom
	}
	return err
}
