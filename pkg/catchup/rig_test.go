package catchup_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/catchup"
	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/coredata/coredatatest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

var quiet = logger.NewMockClient()

// rig is the write path with its catch-up, on a real store, beside a stand-in for core-data 4.0.
type rig struct {
	t        *testing.T
	coreData *coredatatest.Server
	// These apply to the next start.
	disk   *storetest.Disk
	ingest ingest.Settings
	topics []string

	enabled atomic.Bool
	made    int

	catchup.WritePath
	query   *query.Engine
	rules   *rule.Engine
	journal *catchup.Journal
	fetcher *catchup.Fetcher
	// stop ends the service in order.
	stop func()
}

// newRig starts nothing.
func newRig(t *testing.T) *rig {
	r := &rig{t: t, coreData: coredatatest.Start(t, coredatatest.V4), disk: storetest.NewDisk(1 << 30)}
	r.topics = []string{"events/#"}
	r.ingest = ingest.Settings{
		GroupSize: 2 << 20, QueueSize: 4 << 20, StallTimeout: time.Minute, DrainTimeout: time.Minute,
	}
	r.enabled.Store(true)
	return r
}

// startedRig has had its first start, and has nothing left to fetch.
func startedRig(t *testing.T) *rig {
	r := newRig(t)
	r.start()
	r.awaitFetched()
	return r
}

func (r *rig) start() {
	var err error
	r.Store, err = store.OpenOn(r.disk, storetest.Settings(r.t.TempDir()), quiet)
	require.NoError(r.t, err)
	r.query = query.New(r.Store)
	r.rules, err = rule.New(r.Store, r.query.Recent, quiet)
	require.NoError(r.t, err)
	r.Pipeline = pipeline.New(r.Store, r.Store.DeadLetters(), quiet)
	require.NoError(r.t, r.Pipeline.UseRules(r.rules, r.Store))
	r.Queue, err = ingest.New(r.ingest, r.Pipeline, durableBus{}, quiet)
	require.NoError(r.t, err)
	r.journal, err = catchup.Open(r.WritePath, r.query.Catalog(), true, quiet)
	require.NoError(r.t, err)
	r.fetcher = catchup.NewFetcher(r.journal, catchup.Services{
		CoreData: client.PeerAt(r.coreData.URL), Enabled: r.enabled.Load,
		Query: r.query, Rules: r.rules, Topics: r.topics,
	})

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	path, journal, fetcher := r.WritePath, r.journal, r.fetcher
	running.Go(func() { journal.Run(ctx) })
	running.Go(func() { fetcher.Run(ctx) })
	r.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		path.Queue.Close()
		journal.Close()
		require.NoError(r.t, path.Store.Close())
	})
	r.t.Cleanup(r.stop)
	r.Queue.Start()
	r.journal.Connected()
}

// crash ends the service as a power cut does.
func (r *rig) crash() {
	r.disk = r.disk.AfterPowerCut(storetest.Drop, nil)
	r.stop()
}

// event makes one that is stamped by a clock which is so far ahead.
func (r *rig) event(device string, ahead time.Duration, value int) *event.Event {
	r.made++
	origin := time.Now().Add(ahead).UnixNano()
	reading := event.Reading{Origin: origin, Resource: "temp", Type: "Int32", Value: fmt.Sprint(value)}
	return &event.Event{
		ID: fmt.Sprintf("e%06d", r.made), Device: device, Profile: "Oven", Source: "temp",
		Origin: origin, Readings: []event.Reading{reading},
	}
}

func (r *rig) oven() *event.Event { return r.event("oven", 0, 1) }

// deliver hands us events as the bus does at QoS 0.
func (r *rig) deliver(events ...*event.Event) {
	for _, e := range events {
		r.Queue.Receive(bus.Message{Topic: "edgex/events/device/test", Payload: wire.AppendEvent(nil, e, false)})
	}
}

// publish lets both us and core-data hear events, and waits until ours are settled.
func (r *rig) publish(events ...*event.Event) {
	r.coreData.Hear(events...)
	r.deliver(events...)
	r.await("the queue to empty", func() bool { return r.Queue.Counters().Pending == 0 })
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(r.t, time.Now().Before(deadline), "waited in vain for %s: %+v", what, r.fetcher.Status())
	}
}

func (r *rig) awaitFetched() {
	r.t.Helper()
	r.await("all to be fetched", func() bool { return r.fetcher.Status().Pending == 0 })
}

// awaitAudit returns once the comparison that follows a fetch has been through all origins.
func (r *rig) awaitAudit() {
	r.t.Helper()
	var reached atomic.Bool
	r.coreData.Intercept(func(request coredatatest.Request, _ []*event.Event) int {
		if request.Span.End == event.Always.End && request.Span.Start > 0 {
			reached.Store(true)
		}
		return 0
	})
	r.await("the audit", reached.Load)
}

func (r *rig) lastOutage() catchup.Outage {
	outages := r.fetcher.Status().Outages
	return outages[len(outages)-1]
}

func (r *rig) unfilled() []event.Span { return r.query.Catalog().Outages() }

func ids(events []*event.Event) []string {
	ids := []string{}
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	slices.Sort(ids)
	return ids
}

func (r *rig) stored() []*event.Event {
	events, err := storetest.ReadAll(r.Store, store.FollowLimits{Events: 1000, Bytes: 1 << 20})
	require.NoError(r.t, err)
	return events
}

// awaitExactly waits for as many events as are wanted, and checks that they are those.
func (r *rig) awaitExactly(want ...*event.Event) {
	r.t.Helper()
	r.await(fmt.Sprint(len(want), " events"), func() bool { return len(r.stored()) >= len(want) })
	require.Equal(r.t, ids(want), ids(r.stored()))
}

func (r *rig) addRule(text string) {
	var parsed rule.Rule
	require.NoError(r.t, json.Unmarshal([]byte(text), &parsed))
	require.NoError(r.t, r.rules.Create(parsed))
}

// sideBySide runs all cases at once, which t.Parallel would do only as far as there are cores.
func sideBySide(t *testing.T, cases map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, run := range cases {
		running.Go(func() { t.Run(name, run) })
	}
	running.Wait()
}
