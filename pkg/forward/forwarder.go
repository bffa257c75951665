package forward

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

// storeRetry follows a failure to read the store.
const storeRetry = 5 * time.Second

// forwarder reads one batch ahead of the one that it sends.
type forwarder struct {
	*Services
	name     string
	shared   Shared
	settings Settings
	ledger   *ledger
	link     *link
	target   target
	verdicts verdicts

	// requestSize is the bytes of records in a request. It follows the speed of the link.
	requestSize atomic.Int64
	saveTimer   <-chan time.Time // nil while nothing is unsaved
	warnedAt    time.Time        // of rejections

	cancel  context.CancelFunc
	running sync.WaitGroup

	oldest oldestUnsent

	mu      sync.Mutex // guards trouble
	trouble trouble
}

func newForwarder(services *Services, name string, shared Shared, settings Settings, l *ledger) *forwarder {
	f := &forwarder{Services: services, name: name, shared: shared, settings: settings, ledger: l}
	f.link = newLink(name, shared, settings, services.Secrets, &l.traffic)
	f.target = newTarget(f.link)
	f.resize(firstRequest)
	return f
}

func (f *forwarder) start() {
	var ctx context.Context
	ctx, f.cancel = context.WithCancel(context.Background())
	f.running.Go(func() {
		defer f.save()
		defer f.target.hangUp()
		for {
			err := f.session(ctx)
			if ctx.Err() != nil {
				return
			} else if !errors.Is(err, errTaken) {
				f.noteFailure(fmt.Errorf("read the store: %w", err), storeRetry)
				pause.For(ctx, storeRetry)
			}
		}
	})
}

// stop abandons the request that is under way.
func (f *forwarder) stop() {
	f.cancel()
	f.running.Wait()
}

// session forwards from the cursor on, until ctx ends or the store has no more to give.
func (f *forwarder) session(ctx context.Context) error {
	if err := f.skipTaken(); err != nil {
		return err
	}
	if f.save(); f.ledger.Paused {
		<-ctx.Done()
		return ctx.Err()
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	read, failed, r := make(chan *batch), make(chan error, 1), newReader(f)
	reading.Go(func() { failed <- r.run(ctx, read) })
	for {
		select {
		case err := <-failed:
			return err
		case <-f.saveTimer:
			f.save()
		case b := <-read:
			delivered, err := f.deliver(ctx, b, read)
			if err != nil {
				return err
			}
			f.book(delivered)
		}
	}
}

// skipTaken records the gap, if the size quota has taken events from beyond the cursor.
func (f *forwarder) skipTaken() error {
	view, err := f.Store.View(nil)
	if err != nil {
		return err
	}
	defer view.Close()
	taken, err := f.TakenThrough(view)
	if err != nil || taken <= f.ledger.Cursor {
		return err
	}
	var received int64
	if next, _ := view.FirstAfter(taken); next != nil { // the gap counts with or without its end
		received = next.Received
	}
	f.Log.Errorf("The forwarder %q has a gap: the size quota took %d events before they were sent", f.name, taken-f.ledger.Cursor)
	f.ledger.skip(taken, received)
	return nil
}

func (f *forwarder) book(b *batch) {
	for i := range b.rejections {
		b.rejections[i].reason = f.link.tell(b.rejections[i].reason)
	}
	f.ledger.advance(b)
	// The first rejections in a while are logged and saved at once. The rest wait for the cursor.
	isNews := len(b.rejections) > 0 && time.Since(f.warnedAt) > 10*time.Minute
	if isNews {
		f.warnedAt = time.Now()
		f.Log.Warnf("The forwarder %q sets data of %q aside: %s", f.name, b.rejections[0].device, b.rejections[0].reason)
	}
	if isNews || f.ledger.isOverdue() {
		f.save()
	} else if f.saveTimer == nil {
		f.saveTimer = time.After(f.shared.SaveInterval)
	}
}

// save tries again later if it fails. The store reports its own trouble, and an old cursor only resends.
func (f *forwarder) save() {
	if f.saveTimer = nil; f.ledger.save() != nil {
		f.saveTimer = time.After(f.shared.SaveInterval)
	}
}
