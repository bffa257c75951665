package forward_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// epoch is a whole hour, in the past.
const epoch = int64(1_700_002_800e9)

// rig is a gateway without its service: a store, and one forwarder named cloud.
type rig struct {
	*forward.Manager
	t        testing.TB
	store    *store.Store
	shared   forward.Shared
	settings forward.Settings
	secret   atomic.Pointer[map[string]string]
	log      recordedLog
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, store: storetest.Open(t), log: recordedLog{LoggingClient: logger.NewMockClient()}, shared: forward.Shared{
		Gateway: "g-" + uuid.NewString()[:8], FlushInterval: time.Millisecond, SaveInterval: time.Hour,
		Timeout: time.Minute, MaxRetryInterval: 20 * time.Millisecond, BucketDelay: 10 * time.Millisecond,
	}}
	r.open()
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) open() {
	var err error
	r.Manager, err = forward.New(forward.Services{
		Store: r.store, Query: query.New(r.store), TakenThrough: retention.TakenThrough, Log: &r.log,
		Secrets: func(string) (map[string]string, error) { return *r.secret.Load(), nil },
	})
	require.NoError(r.t, err)
}

func (r *rig) forward(settings forward.Settings) {
	require.NoError(r.t, settings.Validate())
	r.settings = settings
	r.Update(r.shared, map[string]forward.Settings{"cloud": settings})
}

func (r *rig) restart() {
	r.Close()
	r.open()
	r.forward(r.settings)
}

func (r *rig) commit(events ...*event.Event) []*event.Event {
	_, err := r.store.Commit(events)
	require.NoError(r.t, err)
	return events
}

func (r *rig) status() forward.Status {
	s, err := r.Status("cloud")
	require.NoError(r.t, err)
	return s
}

func (r *rig) await(what string, done func(forward.Status) bool) (s forward.Status) {
	r.t.Helper()
	e2e.Await(r.t, func() error {
		if s = r.status(); !done(s) {
			return fmt.Errorf("not %s: %+v", what, s)
		}
		return nil
	})
	return s
}

func (r *rig) awaitSent() forward.Status {
	r.t.Helper()
	return r.await("all sent", func(s forward.Status) bool { return s.Backlog == 0 })
}

// awaitOutage waits for some more failures, and checks that nothing was given up meanwhile.
func (r *rig) awaitOutage(cause string) forward.Status {
	r.t.Helper()
	before := r.status()
	s := r.await("failing", func(s forward.Status) bool { return s.Failures >= before.Failures+2 })
	require.Regexp(r.t, cause, s.LastError)
	require.Equal(r.t, []any{forward.Retrying, before.Cursor, before.SetAside}, []any{s.State, s.Cursor, s.SetAside})
	return s
}

func (r *rig) rewind() { require.NoError(r.t, r.Rewind("cloud", math.MinInt64)) }

func (r *rig) setAside() (entries []forward.SetAside) {
	r.restart()
	page, _, err := r.SetAside("cloud", 0, math.MaxInt32)
	require.NoError(r.t, err)
	entries = make([]forward.SetAside, len(page))
	for i := range page {
		require.NoError(r.t, json.Unmarshal(page[i], &entries[i]))
	}
	return entries
}

type recordedLog struct {
	logger.LoggingClient
	mu   sync.Mutex
	text string
}

func (l *recordedLog) Warnf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text += fmt.Sprintf(format, args...) + "\n"
}

func (l *recordedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text
}

func eventOf(device string, origin int64, readings ...event.Reading) *event.Event {
	for i := range readings {
		readings[i].ID, readings[i].Origin = uuid.NewString(), origin
	}
	return &event.Event{ID: uuid.NewString(), Device: device, Profile: "p", Source: "s", Origin: origin, Readings: readings}
}

func float(resource string, value float64) event.Reading {
	return event.Reading{Resource: resource, Type: "Float64", Value: fmt.Sprintf("%e", value)}
}

func text(resource, value string) event.Reading {
	return event.Reading{Resource: resource, Type: "String", Value: value}
}

// plant makes events from to to, of three readings each. Every seventh is a day late.
func plant(from, to int) (events []*event.Event) {
	for n := from; n < to; n++ {
		origin := epoch + int64(n)*1e8
		if n%7 == 0 {
			origin -= int64(24 * time.Hour)
		}
		events = append(events, eventOf("oven-"+strconv.Itoa(n%5), origin, float("temp", float64(n%4000)/4),
			event.Reading{Resource: "count", Type: "Int64", Value: strconv.Itoa(n)},
			event.Reading{Resource: "on", Type: "Bool", Value: strconv.FormatBool(n%2 == 0)}))
	}
	return events
}
