package catchup

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/coredata"
	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
)

const (
	fetcherTick           = time.Second
	firstRetry, lastRetry = time.Second, 15 * time.Second
)

// Services is what the fetcher needs beside the journal.
type Services struct {
	CoreData *client.Peer
	// Enabled reports whether catch-up is on, and has an address or a registry.
	Enabled func() bool
	Query   *query.Engine
	Rules   *rule.Engine
	// Topics are those that we subscribe to, without the base topic.
	Topics []string
}

// Fetcher fills the journal's stretches from core-data, one page at a time.
type Fetcher struct {
	WritePath
	Services
	journal *Journal
	log     logger.LoggingClient

	// Only Run uses these.
	reader     *coredata.Reader
	wantsAudit bool
	nextAudit  time.Time
	slowed     float64

	lock    sync.Mutex
	url     string
	failure error
	stored  int64
}

// NewFetcher makes a fetcher that does nothing until Run.
func NewFetcher(journal *Journal, services Services) *Fetcher {
	return &Fetcher{WritePath: journal.path, Services: services, journal: journal, log: journal.log}
}

// Run fetches until ctx ends. While nothing is due it calls nobody.
func (f *Fetcher) Run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = firstRetry, lastRetry
	for pause.OrUntil(ctx, fetcherTick, f.journal.toFetch) {
		f.noteSlowing()
		if !f.Enabled() || f.journal.nextDue() == nil && !f.isAuditDue() {
			continue
		}
		err := f.work(ctx)
		if ctx.Err() != nil {
			return
		}
		f.report(err)
		if err == nil {
			retry.Reset()
		} else {
			pause.For(ctx, retry.NextBackOff())
		}
	}
}

// work does all that is due.
func (f *Fetcher) work(ctx context.Context) error {
	if err := f.connect(ctx); err != nil {
		return err
	}
	for s := f.journal.nextDue(); s != nil && f.Enabled(); s = f.journal.nextDue() {
		err := f.fetch(ctx, s)
		if errors.Is(err, errNoRoom) {
			f.journal.update(s, func(s *stretch) { s.due = time.Now().Add(roomRetry) })
		}
		if err != nil && !errors.Is(err, errInterrupted) {
			return err
		}
	}
	if f.isAuditDue() {
		return f.audit(ctx)
	}
	return nil
}

func (f *Fetcher) connect(ctx context.Context) error {
	service, err := f.CoreData.Service(ctx)
	f.lock.Lock()
	defer f.lock.Unlock()
	if err == nil && service.URL != f.url {
		f.url, f.reader = service.URL, coredata.NewReader(service)
	}
	return err
}

// report logs only the first of a run of failures.
func (f *Fetcher) report(err error) {
	f.lock.Lock()
	defer f.lock.Unlock()
	if err != nil && f.failure == nil {
		f.log.Warnf("What was missed cannot be fetched from core-data yet; we keep trying: %v", err)
	}
	f.failure = err
}

// nextDue returns a copy of the stretch to fetch next, or nil. Outages go before the long history of a first start.
func (j *Journal) nextDue() *stretch {
	j.lock.Lock()
	defer j.lock.Unlock()
	var next *stretch
	for _, s := range j.stretches {
		if s.Open || s.Settled || time.Now().Before(s.due) {
			continue
		}
		if next == nil || next.Cause == FirstStart && s.Cause != FirstStart {
			next = new(*s)
		}
	}
	return next
}

// isFetched reports whether each stretch has ended, and has been read once.
func (j *Journal) isFetched() bool {
	j.lock.Lock()
	defer j.lock.Unlock()
	return j.find(func(s *stretch) bool { return s.Done == nil }) == nil
}
