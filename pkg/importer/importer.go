// Package importer loads history: tables and workbooks as loggers and spreadsheets save them, InfluxDB's files,
// our exports and archives, and core-data's events. It checks its own reading of a file, and asks where that fails.
// A Source is sent in batches of JSON Lines, which the service hands to Store.
package importer

import (
	"cmp"
	"context"
	"errors"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
)

type visitor = func(e *event.Event, excerpt bool) error

// A Source is history that is ready to be sent.
type Source struct {
	// Zone is the one assumed for times that state none. It is "" if all do.
	Zone string

	options  *Options
	restored bool
	from     string // the store that an archive names
	// each gives the events in order. One is valid during the call, as is the share of the source that is read.
	each  func(ctx context.Context, visit visitor) error
	share func() float64
	close func()

	// start and end select events, and outside counts the readings of the others.
	start, end, outside int64
	ledger              ledger
	isSummed            bool
	// keepsRepeats says that different rows may share a series and a time.
	keepsRepeats bool
}

func newSource(options *Options) (*Source, error) {
	start, startErr := options.instant("start", options.Start, math.MinInt64)
	end, endErr := options.instant("end", options.End, math.MaxInt64)
	if err := cmp.Or(startErr, endErr); err != nil {
		return nil, err
	} else if start >= end {
		return nil, errors.New("--start is not before --end")
	}
	return &Source{options: options, start: start, end: end, close: func() {}}, nil
}

// Close lets go of the source's files.
func (s *Source) Close() { s.close() }

// Series sums up each series. Those of core-data are known only after Count or Send.
func (s *Source) Series() []*Series { return s.ledger.list }

// Outside counts the readings that Options.Start and End leave out.
func (s *Source) Outside() int64 { return s.outside }

// read is each, within --start and --end.
func (s *Source) read(ctx context.Context, visit visitor) error {
	s.outside = 0
	return s.each(ctx, func(e *event.Event, excerpt bool) error {
		if e.Origin < s.start || e.Origin >= s.end && s.options.End != "" {
			s.outside += int64(len(e.Readings))
			return nil
		}
		return visit(e, excerpt)
	})
}

func (s *Source) sum(ctx context.Context) error {
	s.isSummed = true
	return s.read(ctx, func(e *event.Event, _ bool) error {
		s.ledger.addEvent(e)
		return nil
	})
}

// Count returns the readings that Send would send.
func (s *Source) Count(ctx context.Context) (readings int64, err error) {
	if !s.isSummed {
		err = s.sum(ctx)
	}
	return s.ledger.readings, err
}

// Send stores the source in the service, and returns what is stored even after an error. It is safe to send again.
func (s *Source) Send(ctx context.Context, service client.Service) (Tally, error) {
	return s.SendTo(ctx, func(ctx context.Context, lines []byte, past Past) (Tally, error) {
		return post(ctx, service, lines, past, s.options)
	})
}

// SendTo is Send with a function that does what Store does.
func (s *Source) SendTo(
	ctx context.Context, store func(context.Context, []byte, Past) (Tally, error),
) (total Tally, err error) {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan batch) // the next is made while one is stored
	group.Go(func() error {
		defer close(batches)
		return s.eachBatch(ctx, func(lines []byte) error {
			select {
			case batches <- batch{lines, s.share()}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		for b := range batches {
			tally, err := store(ctx, b.lines, s.past())
			if err != nil {
				return err
			}
			total.add(tally)
			if s.options.Progress != nil {
				s.options.Progress("Importing", b.share, total.Stored+total.Duplicates)
			}
		}
		return nil
	})
	err = group.Wait()
	return total, err
}

func (s *Source) eachBatch(ctx context.Context, send func(lines []byte) error) error {
	b := batcher{devices: map[string]int{}, send: send}
	var sent ledger
	err := s.read(ctx, func(e *event.Event, excerpt bool) error {
		if !s.isSummed {
			s.ledger.addEvent(e)
		}
		// A row that comes back to a time goes by its id alone, or its values that equal the earlier
		// row's would count as stored.
		comesBack := s.keepsRepeats && sent.addEvent(e) && e.Origin != b.origin
		if comesBack {
			e.ID = exactID(e)
		}
		return b.add(e, excerpt, comesBack)
	})
	if err != nil {
		return err
	}
	return b.flush()
}
