package alert

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// rig is an engine on a real store, with a clock and a power switch in the test's hands.
type rig struct {
	*Engine
	t        testing.TB
	disk     *storetest.Disk
	store    *store.Store
	settings Settings
	channels Channels
	series   meaning.Settings
	clock    atomic.Int64
	busDown  bool
	problems map[string]string
	read     int // how many notices told has returned
}

func newRig(t testing.TB, rules ...string) *rig {
	r := &rig{t: t, disk: storetest.NewDisk(1 << 30), settings: Settings{MaxLateness: 10 * time.Minute, HistoryLength: 100, OutboxSize: 4 << 20}}
	r.settings.BuiltIn.ForwarderBehind = BuiltIn{Enabled: true, For: time.Minute, ClearFor: 30 * time.Second}
	r.clock.Store(time.Now().UnixNano())
	r.open()
	for _, rule := range rules {
		require.NoError(t, r.AddRule(t.Context(), parse(t, rule)))
	}
	return r
}

func parse(t testing.TB, text string) (rule Rule) {
	require.NoError(t, json.Unmarshal([]byte(text), &rule))
	return rule
}

func (r *rig) open() {
	st, err := store.OpenOn(r.disk, storetest.Settings(r.t.TempDir()), logger.NewMockClient())
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = st.Close() })
	r.store = st
	queries := query.New(st)
	queries.Catalog().Configure(r.series)
	if r.Engine != nil { // as from the stored copy
		for _, device := range r.catalog.Devices() {
			queries.Catalog().PutDevice(device)
		}
	}
	r.Engine, err = newEngine(Service{
		Store: st, Query: queries,
		Publish: func(context.Context, string, []byte) error { return nil },
		Hearing: func() (bool, bool) { return true, !r.busDown },
		Probes:  Probes{ForwarderBehind: func() map[string]string { return r.problems }},
	}, r.settings, r.channels, logger.NewMockClient(), func() time.Time { return time.Unix(0, r.clock.Load()) })
	require.NoError(r.t, err)
}

func (r *rig) useSeries(series meaning.Settings) {
	r.series = series
	r.catalog.Configure(series)
}

// cutPower starts again, after a while, with only what was synced.
func (r *rig) cutPower(off time.Duration) {
	r.disk = r.disk.AfterPowerCut(storetest.Drop, rand.New(rand.NewPCG(1, 1)))
	_ = r.store.Close()
	r.clock.Add(int64(off))
	r.open()
}

// run starts the senders. Until then, told can read the notices in the bus's outbox.
func (r *rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done, e := make(chan struct{}), r.Engine
	go func() { e.Run(ctx); close(done) }()
	stop = func() { cancel(); <-done }
	r.t.Cleanup(stop)
	return stop
}

// wait lets time pass, a tick at a time.
func (r *rig) wait(d time.Duration) {
	for range d / tickInterval {
		r.clock.Add(int64(tickInterval))
		r.tick()
	}
	require.NoError(r.t, r.Flush())
}

func (r *rig) event(device string, age time.Duration, value any) *event.Event {
	origin := r.clock.Load() - int64(age)
	valueType := map[string]string{"float64": "Float64", "int": "Int32", "bool": "Bool", "string": "String"}[fmt.Sprintf("%T", value)]
	return &event.Event{ID: uuid.NewString(), Device: device, Profile: "Oven", Source: "all", Origin: origin, Readings: []event.Reading{
		{Origin: origin, Resource: "temp", Type: valueType, Value: fmt.Sprint(value)},
	}}
}

func (r *rig) commit(events ...*event.Event) { r.commitFrom(event.Provenance{}, events...) }

func (r *rig) commitFrom(from event.Provenance, events ...*event.Event) {
	require.NoError(r.t, r.tryCommit(from, events))
}

func (r *rig) tryCommit(from event.Provenance, events []*event.Event) error {
	stored, err := r.commitUnjudged(from, events)
	if err == nil {
		r.Follow(stored)
	}
	return err
}

// commitUnjudged does what the pipeline does, up to the moment at which the commit is on disk.
func (r *rig) commitUnjudged(from event.Provenance, events []*event.Event) (stored []*event.Event, err error) {
	all := slices.Repeat([]event.Provenance{from}, len(events))
	_, err = r.store.CommitWith(events, all, func(tx *store.Tx, outcomes []store.Outcome) error {
		for i, e := range events {
			if outcomes[i] == store.Stored {
				stored = append(stored, e)
			}
		}
		r.Record(tx, stored, all[:len(stored)])
		return nil
	})
	return stored, err
}

// send commits oven's values, a second apart.
func (r *rig) send(values ...any) {
	for _, value := range values {
		r.clock.Add(int64(time.Second))
		r.commit(r.event("oven", 0, value))
		r.tick()
	}
}

// told returns the notices since its last call, each as state, device or subject, and value.
func (r *rig) told() (notices []string) {
	queue := r.findOutbox(busChannel).queue
	for _, p := range queue[r.read:] {
		n, state := p.Notice, p.Notice.State
		if n.Reminder {
			state = "still"
		}
		notices = append(notices, strings.TrimSpace(state+" "+n.Device+n.Subject+" "+n.Value))
	}
	r.read = len(queue)
	return notices
}

func (r *rig) expect(notices ...string) {
	r.t.Helper()
	require.Equal(r.t, notices, r.told())
}

func (r *rig) channel(name string) ChannelStatus {
	for _, c := range r.Channels() {
		if c.Name == name {
			return c
		}
	}
	return ChannelStatus{}
}

func (r *rig) eventually(holds func() bool) {
	r.t.Helper()
	require.Eventually(r.t, holds, time.Minute, 5*time.Millisecond)
}

// BenchmarkJudge times a reading that two of 100 rules match.
func BenchmarkJudge(b *testing.B) {
	r := newRig(b)
	var events []*event.Event
	for device := range 50 {
		name := "device-" + strconv.Itoa(device)
		for i, when := range []string{"value > 1000", "value < -1000"} {
			require.NoError(b, r.AddRule(b.Context(), Rule{Name: fmt.Sprint(name, i), Device: event.Pattern(name), When: when}))
		}
		e := r.event(name, 0, 21.53)
		for i := range 9 {
			e.Readings = append(e.Readings, e.Readings[0])
			e.Readings[i].Resource = "sensor-" + strconv.Itoa(i)
		}
		events = append(events, e)
	}
	var seq uint64
	for b.Loop() {
		for _, e := range events {
			seq++
			e.Seq = seq
		}
		r.Follow(events)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)*10), "ns/reading")
}
