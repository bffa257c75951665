package catchup_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/catchup"
	"github.com/edgehistorian/app-historian/pkg/coredata/coredatatest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestOutagesAreOnRecordAndFilled(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"a stop":                        aStopStaysOnRecordUntilItIsFilled,
		"a crash":                       aCrashCoversWhatWasNotCommitted,
		"a full disk":                   whatAFullDiskShedIsFetched,
		"a first start":                 theHistoryGoesOnAfterACrash,
		"an earlier release":            aStoreFromAnEarlierReleaseFetchesNoHistory,
		"core-data lags":                whatCoreDataStoresLateIsFetched,
		"core-data was down":            theTimeInWhichCoreDataWasDownStaysUnfilled,
		"the broker was down":           aBusOutageNeedsEventsToCountAsFilled,
		"core-data fails":               aFailingCoreDataIsAskedUntilItAnswers,
		"bad events":                    badEventsStopOnlyThemselves,
		"clocks that we have heard":     knownClocksAreAskedForByTheirOwnTime,
		"clocks that we have not heard": theAuditFindsEventsOfAnyOrigin,
		"more outages than are kept":    theRecordIsBounded,
	})
}

func TestWhatWasRemovedStaysAway(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"deletes":               deletedEventsStayAway,
		"expiry":                expiredEventsStayAway,
		"rules":                 rulesJudgeEachEventOnce,
		"rules that drop a lot": dropsThatAreForgottenStayAway,
		"other topics":          eventsOnOtherTopicsStayAway,
	})
}

func aStopStaysOnRecordUntilItIsFilled(t *testing.T) {
	r := newRig(t)
	r.enabled.Store(false)
	r.start()
	r.publish(r.oven())
	require.Empty(t, r.unfilled(), "a first start is no outage")
	before := time.Now().UnixNano()
	r.stop()
	missed := r.oven()
	r.coreData.Hear(missed)
	r.start()
	r.stop()
	r.start()
	require.Len(t, r.unfilled(), 2)
	require.True(t, r.unfilled()[0].Has(missed.Origin))
	require.GreaterOrEqual(t, r.unfilled()[0].Start, before)
	require.Equal(t, catchup.Stop, r.lastOutage().Cause)
	require.Equal(t, catchup.Waiting, r.lastOutage().State)

	r.enabled.Store(true)
	r.awaitFetched()
	r.awaitExactly(r.coreData.Events()...)
	require.Empty(t, r.unfilled())
	require.Equal(t, catchup.Filled, r.lastOutage().State)
}

func aCrashCoversWhatWasNotCommitted(t *testing.T) {
	r := startedRig(t)
	r.publish(r.oven())
	r.ingest.FlushInterval = time.Hour
	require.NoError(t, r.Queue.Update(r.ingest))
	queued := r.oven()
	r.coreData.Hear(queued)
	r.deliver(queued)
	// A later commit, and a later record, must not hide it.
	_, err := r.Store.Commit([]*event.Event{r.event("imported", 0, 1)})
	require.NoError(t, err)
	r.journal.Disconnected(time.Now())
	r.journal.Connected()
	r.awaitSaved()
	r.crash()

	r.ingest.FlushInterval = 0
	r.enabled.Store(false)
	r.start()
	require.Equal(t, catchup.Crash, r.lastOutage().Cause)
	require.Less(t, r.lastOutage().Start, queued.Origin+int64(time.Millisecond)*100)
	require.Len(t, r.stored(), 2)
	r.enabled.Store(true)
	r.await("the queued event", func() bool { return slices.Contains(ids(r.stored()), queued.ID) })
}

// awaitSaved waits until a power cut would leave the last outage on record.
func (r *rig) awaitSaved() {
	cause := []byte(r.lastOutage().Cause)
	r.await("the record", func() (saved bool) {
		view, err := r.Store.Tables()
		require.NoError(r.t, err)
		defer view.Close()
		require.NoError(r.t, view.Scan("catchup", "stretch/", func(_ string, value []byte) bool {
			saved = strings.Contains(string(value), string(cause)) && !strings.Contains(string(value), "open")
			return true
		}))
		return saved
	})
}

func whatAFullDiskShedIsFetched(t *testing.T) {
	r := newRig(t)
	r.ingest.GroupSize, r.ingest.QueueSize, r.ingest.StallTimeout = 2<<10, 2<<10, 50*time.Millisecond
	r.start()
	r.awaitFetched()
	r.disk.Before(func(storetest.Op) error { return errors.New("no space left on device") })
	for r.Queue.Counters().Shed < 20 {
		e := r.oven()
		r.coreData.Hear(e)
		r.deliver(e)
	}
	require.Equal(t, catchup.Shed, r.lastOutage().Cause)
	r.ingest.StallTimeout = time.Minute
	require.NoError(t, r.Queue.Update(r.ingest))
	r.disk.Before(nil)
	r.awaitFetched()
	r.awaitExactly(r.coreData.Events()...)
	require.EqualValues(t, 20, r.lastOutage().Stored)
	require.Empty(t, r.unfilled())
}

func theHistoryGoesOnAfterACrash(t *testing.T) {
	r := newRig(t)
	for i := range 3000 {
		r.coreData.Hear(r.event("oven", time.Duration(i-3100)*time.Minute, i))
	}
	r.coreData.Hear(r.event("from 1970", -time.Since(time.Unix(5, 0)), 1), r.event("ahead", 24*time.Hour, 1))
	var given atomic.Int64
	var limit atomic.Int64
	limit.Store(1500)
	r.coreData.Intercept(func(_ coredatatest.Request, page []*event.Event) int {
		if given.Load() > limit.Load() {
			return http.StatusBadGateway
		}
		given.Add(int64(len(page)))
		return 0
	})
	r.start()
	r.await("half of it", func() bool { return r.fetcher.Status().Error != "" })
	progress := r.lastOutage()
	require.Equal(t, catchup.Fetching, progress.State)
	require.EqualValues(t, 3002, progress.Total)
	require.Equal(t, given.Load(), progress.Read)

	r.crash()
	limit.Store(1e6)
	r.start()
	r.awaitExactly(r.coreData.Events()...)
	require.Less(t, given.Load(), int64(3100), "what was read before the crash is not read again")

	r.awaitFetched()
	r.publish(r.oven())
	r.stop()
	r.start()
	before, through := r.journal.History()
	require.Equal(t, progress.End, before)
	require.EqualValues(t, 3002, through)
}

func aStoreFromAnEarlierReleaseFetchesNoHistory(t *testing.T) {
	r := newRig(t)
	deletedThen, kept := r.event("oven", -time.Hour, 1), r.oven()
	earlier, err := store.OpenOn(r.disk, storetest.Settings(t.TempDir()), quiet)
	require.NoError(t, err)
	_, err = earlier.Commit([]*event.Event{kept})
	require.NoError(t, err)
	require.NoError(t, earlier.Close())
	duringTheUpgrade := r.oven()
	r.coreData.Hear(deletedThen, kept, duringTheUpgrade)
	r.start()
	r.awaitAudit()
	r.awaitExactly(kept, duringTheUpgrade)
}

func whatCoreDataStoresLateIsFetched(t *testing.T) {
	r := startedRig(t)
	r.stop()
	missed := r.oven()
	r.start()
	next := r.oven()
	r.deliver(next)
	r.awaitFetched()
	r.await("the doubt", func() bool { return r.lastOutage().State == catchup.Unfilled })
	r.coreData.Hear(missed, next)
	r.awaitExactly(missed, next)
	r.await("the outage to be filled", func() bool { return len(r.unfilled()) == 0 })
}

func theTimeInWhichCoreDataWasDownStaysUnfilled(t *testing.T) {
	r := startedRig(t)
	var longest time.Duration
	poll := func(length time.Duration, hear func(...*event.Event)) {
		for began := time.Now(); time.Since(began) < max(length, 6*longest); {
			last := time.Now()
			hear(r.oven())
			time.Sleep(20 * time.Millisecond)
			longest = max(longest, time.Since(last))
		}
	}
	poll(2500*time.Millisecond, r.publish)
	r.stop()
	poll(200*time.Millisecond, r.coreData.Hear)
	down := r.oven().Origin
	time.Sleep(max(2*time.Second, 10*longest))
	up := r.oven().Origin
	poll(200*time.Millisecond, r.coreData.Hear)
	r.start()
	r.publish(r.oven())
	r.awaitFetched()
	r.awaitExactly(r.coreData.Events()...)
	outage := r.lastOutage()
	require.Equal(t, catchup.Unfilled, outage.State)
	deaf := event.Span{Start: down, End: up - 1000}
	at := slices.IndexFunc(r.unfilled(), func(gap event.Span) bool { return gap.Covers(deaf) })
	require.GreaterOrEqual(t, at, 0)
	require.Greater(t, r.unfilled()[at].Start, outage.Start, "the part that core-data heard is filled")
	require.Less(t, r.unfilled()[at].End, outage.End)
}

func aBusOutageNeedsEventsToCountAsFilled(t *testing.T) {
	r := startedRig(t)
	r.publish(r.oven())
	time.Sleep(time.Second) // a quiet plant, in which a short silence means nothing
	r.publish(r.oven())
	r.journal.Disconnected(time.Now())
	require.Equal(t, event.Always.End, r.unfilled()[0].End)
	time.Sleep(time.Millisecond)
	r.journal.Connected()
	r.awaitFetched()
	require.Equal(t, catchup.Unfilled, r.lastOutage().State, "core-data is on the same broker")

	r.journal.Disconnected(time.Now())
	time.Sleep(time.Millisecond)
	r.coreData.Hear(r.oven())
	time.Sleep(time.Millisecond)
	r.journal.Connected()
	r.awaitFetched()
	require.Equal(t, catchup.Filled, r.lastOutage().State, "only we were cut off")
	require.Len(t, r.unfilled(), 1)
}

func aFailingCoreDataIsAskedUntilItAnswers(t *testing.T) {
	r := startedRig(t)
	r.stop()
	r.coreData.Hear(r.oven())
	r.coreData.Intercept(func(coredatatest.Request, []*event.Event) int { return http.StatusUnauthorized })
	r.start()
	r.await("the error", func() bool { return strings.Contains(r.fetcher.Status().Error, "401") })
	require.Len(t, r.unfilled(), 1)
	r.coreData.Intercept(nil)
	r.awaitExactly(r.coreData.Events()...)
	r.await("the error to go", func() bool { return r.fetcher.Status().Error == "" })
}

func badEventsStopOnlyThemselves(t *testing.T) {
	r := startedRig(t)
	r.stop()
	var events []*event.Event
	for range 4 {
		time.Sleep(time.Millisecond)
		events = append(events, r.oven())
	}
	events[1].Readings[0].Units = strings.Repeat("u", 2000)
	r.coreData.Hear(events...)
	r.coreData.Intercept(func(_ coredatatest.Request, page []*event.Event) int {
		if slices.Contains(ids(page), events[2].ID) {
			return http.StatusInternalServerError
		}
		return 0
	})
	r.start()
	r.awaitFetched()
	r.awaitExactly(events[0], events[3])
	require.EqualValues(t, 1, r.Store.DeadLetters().Stats().Entries)
	require.EqualValues(t, 1, r.lastOutage().Withheld)
	require.Equal(t, catchup.Unfilled, r.lastOutage().State)
}

func knownClocksAreAskedForByTheirOwnTime(t *testing.T) {
	r := startedRig(t)
	round := func() []*event.Event {
		inMilliseconds := r.event("in milliseconds", 0, 1)
		inMilliseconds.Origin /= 1e6
		return []*event.Event{r.event("behind", -3*time.Hour, 1), r.event("ahead", 48*time.Hour, 1), inMilliseconds}
	}
	r.publish(round()...)
	r.stop()
	r.coreData.Hear(round()...)
	r.start()
	r.awaitFetched()
	require.EqualValues(t, 3, r.lastOutage().Stored)
}

func theAuditFindsEventsOfAnyOrigin(t *testing.T) {
	r := startedRig(t)
	r.publish(r.oven())
	r.stop()
	r.coreData.Hear(r.event("new", 100*time.Hour, 1), r.event("no clock", -time.Since(time.Unix(5, 0)), 1))
	for i := range 700 {
		r.coreData.Hear(r.event("oven", -time.Duration(10+i)*time.Minute, i)) // from the device's own buffer
	}
	r.start()
	r.awaitExactly(r.coreData.Events()...)
}

func theRecordIsBounded(t *testing.T) {
	r := newRig(t)
	r.enabled.Store(false)
	r.start()
	var moments []int64
	for range 1100 {
		r.journal.Disconnected(time.Now())
		moments = append(moments, time.Now().UnixNano())
		r.journal.Connected()
	}
	r.stop()
	r.start()
	require.LessOrEqual(t, r.fetcher.Status().Pending, 1024)
	unfilled := r.unfilled()
	require.Greater(t, len(unfilled), 1000)
	for _, moment := range moments {
		require.True(t, slices.ContainsFunc(unfilled, func(span event.Span) bool { return span.Has(moment) }))
	}
}

func deletedEventsStayAway(t *testing.T) {
	r := startedRig(t)
	deleteDevice := func(name string) {
		all := event.Filter{Devices: []string{name}, Span: event.Always}
		require.NoError(t, r.Store.Delete(store.Deletion{Selection: store.Events(all)}))
	}
	byID, sibling := r.oven(), r.oven()
	sibling.Origin = byID.Origin
	r.publish(byID, r.event("gone", 0, 1), r.event("gone", -time.Hour, 1), r.event("ahead", time.Hour, 1))
	require.NoError(t, r.Store.DeleteEvent(t.Context(), byID.ID))
	deleteDevice("gone")
	deleteDevice("ahead")
	r.stop()
	back := r.event("gone", 0, 2)
	r.coreData.Hear(sibling, back, r.event("deleted meanwhile", 0, 1))
	r.enabled.Store(false)
	r.start()
	deleteDevice("deleted meanwhile")
	r.enabled.Store(true)
	r.awaitAudit()
	r.awaitExactly(sibling, back)
}

func expiredEventsStayAway(t *testing.T) {
	r := startedRig(t)
	r.publish(r.event("oven", -time.Hour, 1), r.oven())
	all := func(_, _ string) store.Cutoff { return store.Cutoff{Seq: 2, Origin: event.Always.End} }
	require.NoError(t, r.Store.Expire(t.Context(), store.Expiry{Cutoff: all, Rollups: true}))
	r.stop()
	missed := r.oven()
	r.coreData.Hear(missed)
	r.start()
	r.awaitAudit()
	r.awaitExactly(missed)
}

func rulesJudgeEachEventOnce(t *testing.T) {
	r := startedRig(t)
	r.addRule(`{"name": "range", "check": "value < 100", "onFail": "deadletter"}`)
	r.addRule(`{"name": "deadband", "check": "abs(value - lastPassed) >= 5", "onFail": "drop"}`)
	values := func(values ...int) (events []*event.Event) {
		for _, value := range values {
			time.Sleep(time.Millisecond)
			events = append(events, r.event("oven", 0, value))
		}
		return events
	}
	heard := values(10, 900, 12)
	r.publish(heard[:2]...)
	r.publish(heard[2])
	r.stop()
	missed := values(13, 20, 901, 21)
	r.coreData.Hear(missed...)
	r.start()
	r.awaitFetched()
	r.awaitExactly(heard[0], missed[1])
	deadband, err := r.rules.Get("deadband")
	require.NoError(t, err)
	require.EqualValues(t, 3, deadband.Counts.Matched)

	require.NoError(t, r.rules.Delete("deadband"))
	r.crash()
	r.start()
	r.awaitAudit()
	r.awaitExactly(heard[0], missed[1])
	require.EqualValues(t, 2, r.Store.DeadLetters().Stats().Entries)
}

func dropsThatAreForgottenStayAway(t *testing.T) {
	r := startedRig(t)
	r.addRule(`{"name": "none", "check": "false", "onFail": "drop"}`)
	r.publish(r.event("oven", -time.Hour, 1))
	for range 33_000 {
		r.deliver(r.event("chatty", 0, 1))
	}
	r.publish()
	require.NoError(t, r.rules.Delete("none"))
	r.publish(r.oven())
	r.journal.Disconnected(time.Now())
	r.coreData.Hear(r.oven())
	r.journal.Connected()
	r.awaitAudit()
	r.awaitExactly(r.coreData.Events()[1:]...)
}

func eventsOnOtherTopicsStayAway(t *testing.T) {
	r := newRig(t)
	r.topics = []string{
		"events/device/+/Oven/oven%2D1/#", "events/device/+/+/oven-2/temp", "events/device/modbus/#", "plant/#",
	}
	wanted := []*event.Event{r.event("oven-1", -time.Hour, 1), r.event("oven-2", -time.Hour, 1)}
	r.coreData.Hear(wanted...)
	r.coreData.Hear(r.event("camera", -time.Hour, 1))
	r.start()
	r.awaitFetched()
	r.awaitExactly(wanted...)
}
