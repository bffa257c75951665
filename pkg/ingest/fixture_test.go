package ingest_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	patience = time.Minute
	topic    = "edgex/events/device/modbus/Pump/pump/flow"
)

var address = pipeline.Address{Profile: "Pump", Device: "pump", Source: "flow"}

// patient settings let no timer fire, so a test that passes has shown what it set.
func patient() ingest.Settings {
	return ingest.Settings{FlushInterval: time.Hour, GroupSize: 2 << 20, QueueSize: 4 << 20, StallTimeout: time.Hour, DrainTimeout: patience}
}

func pump(n int) *event.Event {
	origin := 1790000000_000000000 + int64(n)
	return &event.Event{
		ID: fmt.Sprintf("00000000-0000-4000-8000-%012d", n), Device: "pump", Profile: "Pump", Source: "flow", Origin: origin,
		Readings: []event.Reading{{Origin: origin, Resource: "flow", Type: "Int32", Value: fmt.Sprint(n)}},
	}
}

func body(n int) []byte { return wire.AppendRequest(nil, pump(n)) }

func atQoS0(n int) bus.Message {
	return bus.Message{Topic: topic, Payload: wire.AppendEnvelope(nil, "c", body(n))}
}

// atQoS1 uses n, from 1, as the receipt.
func atQoS1(n int) bus.Message {
	m := atQoS0(n)
	m.Receipt = bus.Receipt(n)
	return m
}

// disk is a real store whose commits can be made to fail or hang.
type disk struct {
	*store.Store
	failing atomic.Bool
	hang    sync.Mutex
	commits atomic.Int64 // begun
	see     func(*event.Event, event.Provenance)
}

func (d *disk) CommitWith(
	events []*event.Event, from []event.Provenance, also func(*store.Tx, []store.Outcome) error,
) ([]store.Outcome, error) {
	d.commits.Add(1)
	d.hang.Lock()
	defer d.hang.Unlock()
	if d.failing.Load() {
		return nil, errors.New("no space left on device")
	}
	for i := 0; d.see != nil && i < len(events); i++ {
		d.see(events[i], from[i])
	}
	return d.Store.CommitWith(events, from, also)
}

// broker records what the queue asks of the bus.
type broker struct {
	acked              atomic.Uint64
	suspended, stopped atomic.Bool
}

func (b *broker) Ack(upTo bus.Receipt) { b.acked.Store(uint64(upTo)) }
func (b *broker) Suspend(error)        { b.suspended.Store(true) }
func (b *broker) Resume()              { b.suspended.Store(false) }
func (b *broker) StopReceiving()       { b.stopped.Store(true) }

// lines counts what would be logged at the default level.
type lines struct {
	logger.LoggingClient
	count atomic.Int64
}

func (l *lines) Info(string, ...any)   { l.count.Add(1) }
func (l *lines) Infof(string, ...any)  { l.count.Add(1) }
func (l *lines) Warnf(string, ...any)  { l.count.Add(1) }
func (l *lines) Errorf(string, ...any) { l.count.Add(1) }

type fixture struct {
	*ingest.Queue
	t        testing.TB
	pipeline *pipeline.Pipeline
	disk     *disk
	broker   *broker
	lines    *lines
}

// newFixture makes a queue that is not started. Without a client, it answers to a recording broker.
func newFixture(t testing.TB, settings ingest.Settings, client ingest.Bus) *fixture {
	f := &fixture{t: t, disk: &disk{Store: storetest.Open(t)}, broker: &broker{}, lines: &lines{LoggingClient: logger.NewMockClient()}}
	if client == nil {
		client = f.broker
	}
	f.pipeline = pipeline.New(f.disk, f.disk.DeadLetters(), f.lines)
	var err error
	f.Queue, err = ingest.New(settings, f.pipeline, client, f.lines)
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f
}

func start(t testing.TB, settings ingest.Settings) *fixture {
	f := newFixture(t, settings, nil)
	f.Start()
	return f
}

// until waits for a condition, and holds the counters to their sum at every look.
func (f *fixture) until(condition func(ingest.Counters) bool) ingest.Counters {
	f.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		c := f.Counters()
		require.Equal(f.t, c.Received, c.Stored+c.Duplicates+c.DeadLetters+c.DroppedByRule+c.Refused+c.Returned+c.Shed+c.Pending, "%+v", c)
		if condition(c) {
			return c
		}
		require.True(f.t, time.Now().Before(deadline), "still %+v", c)
	}
}

func (f *fixture) drained() ingest.Counters {
	f.t.Helper()
	return f.until(func(c ingest.Counters) bool { return c.Pending == 0 })
}

func (f *fixture) letters() []pipeline.Letter {
	letters, _, err := f.DeadLetters(0, 1000)
	require.NoError(f.t, err)
	return letters
}

// onCommit shows each event that reaches the store.
func (f *fixture) onCommit(see func(*event.Event, event.Provenance)) {
	f.disk.hang.Lock()
	defer f.disk.hang.Unlock()
	f.disk.see = see
}
