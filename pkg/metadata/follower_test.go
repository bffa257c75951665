package metadata

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

func TestWhichAutoEventCounts(t *testing.T) {
	_, p, err := parseProfile([]byte(mixerProfile))
	require.NoError(t, err)
	poll := func(source, interval string) autoEvent { return autoEvent{source, interval, false} }
	watch := func(source, interval string) autoEvent { return autoEvent{source, interval, true} }
	for _, c := range []struct {
		autoEvents    []autoEvent
		want, problem string
	}{
		{[]autoEvent{poll("speed", "1m"), poll("motion", "5s")}, "polled 5s", ""},
		{[]autoEvent{watch("speed", "1m"), watch("motion", "5s")}, "on-change 5s", ""},
		{[]autoEvent{poll("speed", "15m"), watch("motion", "1s")}, "polled 15m0s", ""},
		{[]autoEvent{poll("s.*", "1s")}, "polled 1s", ""},
		{[]autoEvent{poll("spee", "1s")}, " 0s", "names nothing"},
		{[]autoEvent{poll("reset", "1s"), poll("(", "1s")}, " 0s", "names nothing"},
		{[]autoEvent{poll("speed", "1d"), poll("speed", "0s"), watch("speed", "1s")}, "on-change 1s", "no duration"},
	} {
		for range 2 {
			s := newSchedule(p, c.autoEvents)
			speed := s.resources["speed"]
			require.Equal(t, c.want, fmt.Sprint(speed.Sampling, " ", speed.Interval), c.autoEvents)
			require.Contains(t, s.problem, c.problem)
			require.Equal(t, c.problem == "", s.problem == "")
			slices.Reverse(c.autoEvents)
		}
	}
}

func TestPagesUnderASmallMaxResultCount(t *testing.T) {
	for _, limit := range []int{1, 7, 50} {
		f := newFixture(t)
		f.server.maxResultCount = limit
		f.server.set(mixers(60, "")...)
		f.mustSync()
		require.Equal(t, 60, f.Status().Devices)
	}
}

// PostgreSQL may order devices that were made in the same millisecond anew for each page.
func TestTiesAtTheEndOfAPage(t *testing.T) {
	f := newFixture(t)
	f.server.maxResultCount = 16
	f.server.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		f.server.devices = mixers(20, "")
		if r.FormValue("offset") != "0" {
			slices.Reverse(f.server.devices[15:17])
		}
		return false
	}
	f.mustSync()
	require.Equal(t, 20, f.Status().Devices)
}

func TestOnlyChangesAreWritten(t *testing.T) {
	f := newFixture(t)
	f.server.set(mixer("a", `, "labels": [], "autoEvents": []`), mixer("b", locked+`, "labels": ["x"]`))
	f.server.profiles = append(f.server.profiles, `{"name": "bare"}`)
	f.mustSync()
	syncs := f.store.Stats().Syncs
	for range 2 {
		f.catalog.Follow(func(d *meaning.Device) { t.Errorf("%s was put again", d.Name) })
		f.tell("update", mixer("a", `, "modified": 5`), f.pass(time.Minute))
		f.mustSync()
		f.restart()
	}
	require.Equal(t, syncs, f.store.Stats().Syncs)

	f.tell("update", mixer("a", locked), f.pass(time.Minute))
	f.save()
	require.Greater(t, f.store.Stats().Syncs, syncs)
}

func TestChangesWhileWeWereDown(t *testing.T) {
	f := newFixture(t)
	f.server.set(mixer("stays", ""), mixer("goes", ""), mixer("locks", ""))
	f.mustSync()

	lockedAt := f.pass(time.Hour)
	f.server.set(mixer("stays", ""), mixer("locks", fmt.Sprint(locked, `, "modified": `, f.clock.UnixMilli())))
	noticed := f.pass(time.Hour)
	f.restart()
	f.mustSync()
	require.Equal(t, lockedAt, f.catalog.Device("locks").GoneSince)
	require.False(t, f.catalog.Device("goes").Deleted)

	f.pass(tick)
	f.syncIfDue(t.Context()) // it has asked for this one itself
	require.True(t, f.catalog.Device("goes").Deleted)
	require.Equal(t, noticed, f.catalog.Device("goes").GoneSince)
	require.False(t, f.catalog.Device("stays").IsGone())

	back := f.pass(time.Minute)
	f.tell("add", mixer("goes", ""), back)
	require.False(t, f.catalog.Device("goes").IsGone())
	require.Equal(t, []event.Span{{Start: noticed, End: back - 1}}, f.catalog.Device("goes").Absences)
	f.requireSaved()
}

func TestBadAnswersDoNoHarm(t *testing.T) {
	f := newFixture(t)
	f.server.set(mixers(3, `, "autoEvents": [{"sourceName": "temp", "interval": "1s"}]`)...)
	f.mustSync()
	before := f.catalog.Devices()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusOK, `{"totalCount": 0, "devices": [], "profiles": []}`, "lost its database"},
		{http.StatusOK, `{"totalCount": 3, "devices": []}`, "held 0 of 3"},
		{http.StatusOK, `{"totalCount": 3, "devices": [{"name": "mix`, "read the answer"},
		{http.StatusOK, `{"totalCount": 2000000}`, "the limit is"},
		{http.StatusOK, `{}`, "not core-metadata's"},
		{http.StatusOK, `<html>`, "read the answer"},
		{http.StatusUnauthorized, ``, "401"},
		{http.StatusBadRequest, ``, "400"},
		{http.StatusInternalServerError, `{"message": "no database"}`, "no database"},
	} {
		f.server.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
			return true
		}
		for range 3 {
			f.pass(24 * time.Hour)
			require.Contains(t, f.trySync(), c.want)
		}
		require.Equal(t, before, f.catalog.Devices(), c.body)
		f.requireSaved()
	}

	f.server.intercept = nil
	f.pass(longestRetry)
	f.syncIfDue(t.Context())
	require.Empty(t, f.Status().Error)
}

func TestAShiftBetweenPagesDeletesNothing(t *testing.T) {
	f := newFixture(t)
	f.server.maxResultCount = 4
	f.server.set(mixers(10, "")...)
	f.mustSync()
	f.server.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.FormValue("offset") == "4" {
			f.server.devices = append(f.server.devices[1:], mixer("new", ""))
			f.server.intercept = nil
		}
		return false
	}
	for range 3 {
		f.mustSync()
		require.False(t, f.catalog.Device("mixer-4").Deleted)
	}
	require.True(t, f.catalog.Device("mixer-0").Deleted)
	require.Empty(t, f.catalog.Device("mixer-4").Absences)
}

func TestOneBadThingStopsOnlyItself(t *testing.T) {
	f := newFixture(t)
	f.server.set(mixer("spoilt", `, "labels": ["kept"]`))
	f.mustSync()
	f.server.profiles = []string{`{"name": "odd", "deviceResources": 7}`, `null`, mixerProfile}
	f.server.set(`7`, mixer("spoilt", `, "labels": 7`), `{"name": "orphan", "profileName": "odd"}`, mixer("good", ""))
	f.mustSync()
	f.mustSync()
	require.Equal(t, []string{"kept"}, f.catalog.Device("spoilt").Labels)
	require.False(t, f.catalog.Device("spoilt").Deleted)
	require.Empty(t, f.catalog.Device("orphan").Resources)
	require.NotEmpty(t, f.catalog.Device("good").Resources)
	problems := strings.Join(f.Status().Problems, "\n")
	for _, want := range []string{`"spoilt" cannot`, `"odd" cannot`, `"orphan": its profile is unknown`} {
		require.Contains(t, problems, want)
	}

	require.NoError(t, f.store.Update(func(tx *store.Tx) error {
		tx.Put(deviceTable, "good", []byte("{"))
		return nil
	}))
	f.restart()
	require.Len(t, f.catalog.Devices(), 2)
	f.mustSync()
	f.requireSaved()
	require.Len(t, f.catalog.Devices(), 3)
}

func TestEventsThatCannotBeTrustedCauseASync(t *testing.T) {
	f := newFixture(t)
	f.server.set(mixer("a", ""))
	now := f.pass(0)
	update := func(fields string, at int64) bus.Message { return systemEventOf("update", mixer("a", fields), at) }
	for name, messages := range map[string][]bus.Message{
		"sent again":      {systemEventOf("delete", mixer("a", ""), now-1)},
		"out of order":    {update("", now+2), update(locked, now+1)},
		"unknown action":  {systemEventOf("melt", mixer("a", locked), now)},
		"unknown profile": {systemEventOf("update", `{"name": "a", "profileName": "new"}`, now)},
		"no details":      {systemEventOf("delete", "null", now)},
		"CBOR":            {{Payload: []byte("\xa1\x61a\x01")}},
		"a flood":         slices.Repeat([]bus.Message{update("", now)}, maxWaitingEvents+1),
	} {
		f.mustSync()
		for _, m := range messages {
			f.Receive(m)
		}
		for len(f.events) > 0 {
			f.apply(<-f.events)
		}
		require.True(t, f.syncWanted.Load(), name)
		require.False(t, f.catalog.Device("a").IsGone(), name)
	}
}

func TestAbsencesAreBoundedAndInOrder(t *testing.T) {
	f := newFixture(t)
	for i := range 3 * maxAbsences {
		if i == 5*maxAbsences/2 {
			f.pass(-10 * time.Minute)
			f.horizon = 0 // as after a sync
		}
		f.tell("update", mixer("a", `, "operatingState": "DOWN"`), f.pass(time.Minute))
		f.tell("update", mixer("a", ""), f.pass(time.Minute))
	}
	absences := f.catalog.Device("a").Absences
	require.Len(t, absences, maxAbsences)
	require.Equal(t, f.pass(0)-1, absences[maxAbsences-1].End)
	for i, absence := range absences[1:] {
		require.Greater(t, absence.Start, absences[i].End)
		require.LessOrEqual(t, absence.Start, absence.End)
	}
}

func TestADeletedDeviceGoesWithItsHistory(t *testing.T) {
	f := newFixture(t)
	f.server.set(mixer("silent", ""), mixer("heard", ""))
	f.mustSync()
	reading := event.Reading{Resource: "temp", Type: "Int8", Value: "1", Origin: 1}
	_, err := f.store.Commit([]*event.Event{{ID: "1", Device: "heard", Origin: 1, Readings: []event.Reading{reading}}})
	require.NoError(t, err)
	f.server.set()
	f.server.profiles = []string{`{"name": "other"}`}
	f.mustSync()
	f.mustSync()
	require.Equal(t, 2, f.Status().DeletedDevices)

	f.pass(2 * keepDeleted)
	f.mustSync()
	require.Nil(t, f.catalog.Device("silent"))
	require.Equal(t, "°C", f.catalog.Device("heard").Resources["temp"].Units)
	f.requireSaved()

	everything := func(_, _ string) store.Cutoff { return store.Cutoff{Origin: f.pass(0), Seq: f.store.LastSeq()} }
	require.NoError(t, f.store.Expire(t.Context(), store.Expiry{Cutoff: everything, Rollups: true}))
	require.NoError(t, f.store.Settle())
	require.Zero(t, f.store.Stats().Events)
	f.mustSync()
	require.NotNil(t, f.catalog.Device("heard"), "its rollups are left")

	require.NoError(t, f.store.DeleteReadings(event.Filter{Devices: []string{"heard"}, Span: event.Always}))
	require.NoError(t, f.store.Settle())
	f.mustSync()
	f.mustSync()
	f.restart()
	require.Empty(t, f.catalog.Devices())
	require.Equal(t, 1, f.Status().Profiles)
}

func TestTenThousandDevicesTakeLittleMemory(t *testing.T) {
	f := newFixture(t)
	autoEvents := strings.Repeat(`{"sourceName": "temp", "interval": "1s"}, `, 4)
	f.server.set(mixers(10_000, `, "description": "Spiral mixer", "labels": ["bakery"],
		"autoEvents": [`+autoEvents+`{"sourceName": ".*", "interval": "1m"}]`)...)
	f.mustSync()
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	require.Equal(t, 10_000, f.Status().Devices)
	with := heap()
	f.Follower, f.catalog = nil, nil
	taken := with - heap()
	t.Logf("%d bytes a device", taken/10_000)
	require.Greater(t, taken, int64(1<<20))
	require.Less(t, taken, int64(5<<20))
	runtime.KeepAlive(f)
}

func TestRunSyncsAfterABusOutage(t *testing.T) {
	f := newFixture(t)
	f.now = time.Now
	f.server.set(mixer("a", ""))
	var outages atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		f.Run(ctx, func() bus.State { return bus.State{Connected: true, OutageCount: outages.Load()} })
	})
	defer running.Wait()
	defer stop()
	await := func(done func() bool) { require.Eventually(t, done, time.Minute, 5*time.Millisecond) }

	await(func() bool { return f.Status().LastSync > 0 })
	f.server.set(mixer("a", locked))
	outages.Add(1)
	await(func() bool { return f.catalog.Device("a").Locked })

	f.Receive(systemEventOf("delete", mixer("a", ""), time.Now().UnixNano()))
	await(func() bool { return f.catalog.Device("a").Deleted })
	stop()
	running.Wait()
	f.restart()
	require.True(t, f.catalog.Device("a").Deleted)
}

func FuzzSystemEvent(f *testing.F) {
	f.Add(systemEventOf("add", mixer("a", `, "autoEvents": [{"sourceName": "t.*", "interval": "1s"}]`), 1).Payload)
	f.Add([]byte(`{"payload": {"type": "deviceprofile", "timestamp": 1, "details": ` + mixerProfile + `}}`))
	f.Add([]byte(`{"payload": "e30="}`))
	_, mixer, err := parseProfile([]byte(mixerProfile))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, payload []byte) {
		catalog := meaning.NewCatalog()
		follower := &Follower{now: time.Now, inventory: newInventory(nil, catalog)}
		follower.inventory.putProfile("dough-mixer", mixer)
		if e, err := parseEvent(bus.Message{Payload: payload}); err == nil {
			follower.apply(e)
		}
		for _, device := range catalog.Devices() {
			require.NotEmpty(t, device.Name)
			require.Equal(t, device.IsGone(), device.GoneSince > 0)
		}
	})
}
