package store_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// poller is a device service: it reads each resource of each device in turn, into an event of its own.
type poller struct {
	*rand.Rand
	devices, resources, sent int
}

func newPoller(devices, resources int) *poller {
	return &poller{Rand: rand.New(rand.NewPCG(1, 2)), devices: devices, resources: resources}
}

func (p *poller) uuid() string {
	return fmt.Sprintf("%08x-%04x-4000-8000-%012x", p.Uint32(), p.Uint32()>>16, p.Uint64()>>16)
}

func (p *poller) now() int64 { return 1_700_000_000e9 + int64(p.sent)*1e6 }

func (p *poller) anyDevice() string { return "meter-" + strconv.Itoa(p.IntN(p.devices)) }

func (p *poller) poll(count int) (events []*event.Event) {
	for range count {
		device, resource := "meter-"+strconv.Itoa(p.sent/p.resources%p.devices), "r"+strconv.Itoa(p.sent%p.resources)
		origin := p.now() + p.Int64N(1e6)
		p.sent++
		reading := event.Reading{
			ID: p.uuid(), Origin: origin, Resource: resource, Type: "Float64", Value: fmt.Sprintf("%e", float64(p.IntN(500))/10),
		}
		events = append(events, &event.Event{
			ID: p.uuid(), Device: device, Profile: "meter", Source: resource, Origin: origin, Readings: []event.Reading{reading},
		})
	}
	return events
}

// deletion takes a device, a resource of all devices, or a stretch of time.
func (p *poller) deletion() store.Deletion {
	filter := event.Filter{Span: event.Always}
	switch p.IntN(3) {
	case 0:
		filter.Devices = []string{p.anyDevice(), p.anyDevice()}
	case 1:
		filter.Resources = []string{"r" + strconv.Itoa(p.IntN(p.resources))}
	default:
		start := p.now() - p.Int64N(int64(p.sent+1)*1e6)
		filter.Span = event.Span{Start: start, End: start + 500e6}
	}
	return store.Deletion{Selection: store.Readings(filter)}
}

// readConsistently reads a device through one view, whose blocks must agree with its totals.
func readConsistently(s *store.Store, device string) error {
	view, err := s.View([]string{device})
	if err != nil {
		return err
	}
	defer view.Close()
	view.UseCache()
	var counted, walked int64
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return err
		}
		counted += totals.Events
	}
	walk := view.Walk(view.Streams, store.Events(event.Filter{Span: event.Always}), store.Descending)
	for {
		ref, _, ok, err := walk.Next(store.End)
		if !ok {
			if err == nil && walked != counted {
				return fmt.Errorf("%s has %d events in its blocks, and %d in its totals", device, walked, counted)
			}
			return err
		}
		b, err := view.Open(ref)
		if err != nil {
			return err
		}
		ids, err := b.EventIDs(0, b.Events)
		if err != nil {
			return err
		}
		walked += int64(len(ids))
	}
}

// queryMeanwhile reads the store from two goroutines until stop is called.
func queryMeanwhile(t *testing.T, s *store.Store, devices int) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for reader := range 2 {
		readers.Go(func() {
			for i := reader; ctx.Err() == nil; i += 7 {
				committed := s.Committed()
				assert.NoError(t, readConsistently(s, "meter-"+strconv.Itoa(i%devices)))
				if i%5 == 0 {
					select {
					case <-committed:
					case <-ctx.Done():
					}
				}
			}
		})
	}
	return func() {
		cancel()
		readers.Wait()
	}
}

func TestThousandsOfSeriesAgreeWithAPlainListWhileQueriesRun(t *testing.T) {
	t.Parallel()
	settings, p := storetest.Settings(t.TempDir()), newPoller(100, 20)
	settings.SegmentSize = 512 << 10
	var model storetest.Model
	for range storetest.Cases(5) {
		s := storetest.OpenWith(t, settings)
		stop := queryMeanwhile(t, s, p.devices)
		for step := range 40 {
			events := p.poll(400)
			if len(model) > 0 {
				events = append(events, new(*model[p.IntN(len(model))]))
			}
			outcomes := commit(t, s, events...)
			require.NotContains(t, outcomes[400:], store.Stored)
			model.Add(events, outcomes)
			if step%9 == 8 {
				d := p.deletion()
				model.Delete(d)
				require.NoError(t, s.Delete(d))
			}
			if step == 30 {
				cutoff := store.Cutoff{Seq: math.MaxUint64, Origin: p.now() - 9e9}
				model.Delete(store.Deletion{Selection: store.Readings(event.Filter{Span: event.Span{End: cutoff.Origin}})})
				require.NoError(t, s.Expire(t.Context(), store.Expiry{Cutoff: func(_, _ string) store.Cutoff { return cutoff }}))
			}
		}
		stop()
		got, err := storetest.ReadAll(s, everything)
		require.NoError(t, err)
		require.True(t, reflect.DeepEqual(model, got))
		require.NoError(t, s.Check(t.Context()))
		require.NoError(t, s.Close())
	}
}

func TestAPowerCutLosesNothingOfThousandsOfSeries(t *testing.T) {
	t.Parallel()
	const cutEvery = 23 // operations; the test of few series cuts at each
	l, p := &life{t: t, disk: storetest.NewDisk(32 << 20)}, newPoller(100, 20)
	random, operations, cuts := rand.New(rand.NewPCG(3, 4)), 0, 0
	l.disk.Before(func(op storetest.Op) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		operations++
		if operations%cutEvery == 0 && (!testing.Short() || operations%5 == 0) {
			cuts++
			after := l.disk.AfterPowerCut(storetest.Cut(cuts)%storetest.Cuts, random)
			assert.NoError(t, holdsOneOf(after, l.acked, l.ahead), "before %v", op)
		}
		return nil
	})
	l.open()
	for step := range 8 {
		l.commit(p.poll(500))
		if step%3 == 2 {
			l.delete(p.deletion())
		}
	}
	l.persist(l.store.Settle)
	require.Greater(t, l.store.Stats().Segments, 1, "the log was never closed")
	require.NoError(t, l.store.Close())
	require.Greater(t, cuts, 2)
}

func TestDamageAmongThousandsOfSeriesIsRepairedAndListed(t *testing.T) {
	t.Parallel()
	settings, p := storetest.Settings(t.TempDir()), newPoller(100, 20)
	s := storetest.OpenWith(t, settings)
	var stopped specimen
	for range 10 {
		events := p.poll(500)
		stopped.model.Add(events, commit(t, s, events...))
	}
	require.NoError(t, s.Close())
	stopped.files = readFiles(t, settings.Dir)
	name := slices.MaxFunc(stopped.named("*.ldb"), func(a, b string) int {
		return cmp.Compare(len(stopped.files[a]), len(stopped.files[b]))
	})
	data := stopped.files[name]
	for i := range storetest.Cases(7) {
		lost, report := stopped.examine(t, name, flipped(data, len(data)*(i+1)/8))
		require.NotEmpty(t, lost)
		require.Less(t, len(lost), 400, "no more than two pages")
		requireListed(t, lost, report)
	}
}

func TestThousandsOfSeriesFillADiskAndADeleteMakesRoom(t *testing.T) {
	t.Parallel()
	disk, p := storetest.NewDisk(8<<20), newPoller(100, 20)
	settings := storetest.Settings("")
	settings.MinFreeSpace = 512 << 10
	s, err := store.OpenOn(disk, settings, logger.NewMockClient())
	require.NoError(t, err)
	defer s.Close()
	defer queryMeanwhile(t, s, p.devices)()
	var stored int64
	for refusals := 0; refusals < 3; {
		_, err := s.Commit(p.poll(500))
		if errors.Is(err, store.ErrFull) {
			refusals++
			_ = s.Settle() // which may lack the room
			continue
		}
		require.NoError(t, err)
		stored += 500
	}
	require.Equal(t, stored, s.Stats().Events)
	require.GreaterOrEqual(t, disk.LeastFree(), settings.MinFreeSpace)

	require.NoError(t, s.DeleteReadings(event.Filter{Span: event.Span{End: p.now() - int64(p.sent)*1e6/4}}))
	require.Eventually(t, func() bool {
		_, err := s.Commit(p.poll(500))
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, s.Check(t.Context()))
}

func TestPolledReadingsAreWrittenOnlyAFewTimes(t *testing.T) {
	t.Parallel()
	settings, p := storetest.Settings(t.TempDir()), newPoller(40, 25)
	settings.SegmentSize = 4 << 20
	s := storetest.OpenWith(t, settings)
	for range 300 {
		commit(t, s, p.poll(500)...)
	}
	require.NoError(t, s.Settle())
	stats := s.Stats()
	require.Greater(t, stats.Segments, 1)
	require.Less(t, stats.BytesWritten/stats.Readings, int64(360))
}

func TestADeletedStreamStaysDeletedWhileTheLogHoldsItsEntries(t *testing.T) {
	settings := storetest.Settings(t.TempDir())
	s := storetest.OpenWith(t, settings)
	commit(t, s, eventOf("1", "kept"), eventOf("2", "deleted"), eventOf("3", "back"))
	require.NoError(t, s.DeleteReadings(event.Filter{Resources: []string{"deleted", "back"}, Span: event.Always}))
	commit(t, s, eventOf("4", "back"))
	require.NoError(t, s.Settle())
	require.NoError(t, s.Close())

	s = storetest.OpenWith(t, settings)
	got, err := storetest.ReadAll(s, everything)
	require.NoError(t, err)
	require.Len(t, got, 2)
	require.Equal(t, []string{"1", "4"}, []string{got[0].ID, got[1].ID})

	require.NoError(t, s.DeleteReadings(event.Filter{Span: event.Always}))
	require.NoError(t, s.Settle())
	view, err := s.Tables()
	require.NoError(t, err)
	defer view.Close()
	require.NoError(t, view.EachRecord(func(key, _ []byte) error {
		require.NotContains(t, "deirz", string(key[:1]), "something is left")
		return nil
	}))
}
