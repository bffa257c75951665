// Package importer loads history: tables as loggers and spreadsheets save them,
// our exports and archives, and core-data's events. The command reads them and
// sends batches of JSON Lines, which the service hands to Store.
package importer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// Options settle what a source leaves open. All may be left out. Errors name them as the command's flags.
type Options struct {
	// Device is the device of a file's readings. Of core-data's, it selects one.
	Device     string
	Zone       *time.Location // of times that state none
	DateOrder  string         // dmy, mdy or ymd
	TimeUnit   string         // of times that are numbers: s, ms, us, ns or excel
	TimeColumn string         // a name, or a number from 1
	Decimal    string         // point or comma
	Delimiter  rune
	Encoding   string   // of a file with no byte order mark
	HeaderLine int      // from 1
	Missing    []string // further cells that stand for no value
	TreatAs    string   // new, repeated, restored or foreign
	SkipBad    bool
	// SpareDir takes the copy of a long pipe, if the temporary folder cannot.
	SpareDir string
	// LoadKey, unless nil, is called for an encrypted archive.
	LoadKey func() (*crypt.Key, error)

	// Note is told how the source is being read.
	Note func(text string)
	// Progress is told the share of a step that is done, and the readings so far.
	Progress func(step string, share float64, readings int64)
}

func (o *Options) note(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}

// A Source is history that is ready to be sent.
type Source struct {
	options  *Options
	restored bool
	from     string // the store that an archive names
	// each gives the events in order. One is valid during the call, as is the share of the source that is read.
	each  func(ctx context.Context, visit func(e *event.Event, excerpt bool) error) error
	share func() float64
	close func()
}

// Close lets go of the source's files.
func (s *Source) Close() {
	if s.close != nil {
		s.close()
	}
}

// Count reads the source as Send would, and returns its readings.
func (s *Source) Count(ctx context.Context) (readings int64, err error) {
	err = s.each(ctx, func(e *event.Event, _ bool) error {
		readings += int64(len(e.Readings))
		return nil
	})
	return readings, err
}

// Send stores the source in the service, and returns what is stored even after an error. It is safe to send again.
func (s *Source) Send(ctx context.Context, service client.Service) (total Tally, err error) {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan batch) // the next is made while one is stored
	group.Go(func() error {
		defer close(batches)
		b := batcher{devices: map[string]int{}, send: func(lines []byte) error {
			select {
			case batches <- batch{lines, s.share()}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}}
		if err := s.each(ctx, b.add); err != nil {
			return err
		}
		return b.flush()
	})
	group.Go(func() error {
		for b := range batches {
			tally, err := post(ctx, service, b.lines, s.past(), s.options)
			if err != nil {
				return err
			}
			if total.add(tally); s.options.Progress != nil {
				s.options.Progress("Importing", b.share, total.Stored+total.Duplicates)
			}
		}
		return nil
	})
	err = group.Wait()
	return total, err
}

// lineError is a fault that spoils one row, and no other.
type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.error) }

// mostSkipsNamed bounds the notes about lines that are left out.
const mostSkipsNamed = 10

// skips decides about bad rows, and tells of them.
type skips struct {
	options *Options
	count   int
	quiet   bool
}

// pass returns nil if the import goes on after err.
func (s *skips) pass(err error) error {
	if _, ok := errors.AsType[lineError](err); !ok {
		return err
	} else if !s.options.SkipBad {
		return fmt.Errorf("%w (--skip-bad leaves such lines out)", err)
	}
	s.tell(err)
	return nil
}

func (s *skips) tell(cause error) {
	if s.count++; s.count <= mostSkipsNamed && !s.quiet {
		s.options.note("Left out %v", cause)
	}
}

func (s *skips) sumUp() {
	if s.count > mostSkipsNamed && !s.quiet {
		s.options.note("Left out %d lines in all", s.count)
	}
}

// renamer puts Options.Device in place of the one device that a file names.
type renamer struct{ to, from string }

func (r *renamer) device(named string) (string, error) {
	switch {
	case r.to == "":
		return named, nil
	case r.from == "":
		r.from = named
	case named != "" && named != r.from:
		return "", fmt.Errorf("the file has several devices, such as %q and %q, which --device would merge; leave it out", r.from, named)
	}
	return r.to, nil
}
