package forward_test

import (
	"compress/gzip"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// sink keeps the lines that it is sent.
type sink struct {
	forward.Settings
	mu    sync.Mutex
	lines []string
}

func newSink(t *testing.T) *sink {
	s := &sink{}
	s.Settings = forward.Settings{Type: forward.Influx, URL: standIn(t, func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		unpacked, err := gzip.NewReader(r.Body)
		if err == nil {
			body, err = io.ReadAll(unpacked)
		}
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.lines = append(s.lines, strings.Split(strings.TrimSpace(string(body)), "\n")...)
	})}
	return s
}

// take returns the measurements that have come since it was last called.
func (s *sink) take() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range s.lines {
		names = append(names, line[:strings.IndexByte(line, ',')])
	}
	s.lines = nil
	return names
}

func reading(resource string) *event.Event { return eventOf("oven", epoch, float(resource, 1)) }

func TestStartPauseAndRewind(t *testing.T) {
	r, target := newRig(t), newSink(t)
	r.commit(reading("a"))
	target.Start = "now"
	r.forward(target.Settings)
	time.Sleep(2 * time.Millisecond)
	second := r.commit(reading("b"))[0]
	r.awaitSent()
	require.Equal(t, []string{"b"}, target.take())

	require.NoError(t, r.SetPaused("Cloud", true))
	r.commit(reading("c"))
	r.restart()
	time.Sleep(50 * time.Millisecond)
	require.Equal(t, []any{forward.Paused, int64(1), uint64(3)}, []any{r.status().State, r.status().Backlog, r.Unsent()})
	require.NoError(t, r.SetPaused("cloud", false))
	r.awaitSent()
	require.Equal(t, []string{"c"}, target.take(), "a stop resends nothing")

	for to, want := range map[int64][]string{math.MinInt64: {"a", "b", "c"}, second.Received: {"b", "c"}, math.MaxInt64: nil} {
		require.NoError(t, r.Rewind("cloud", to))
		r.awaitSent()
		require.ElementsMatch(t, want, target.take())
	}
	require.ErrorIs(t, r.Rewind("other", 0), forward.ErrUnknown)
}

func TestChangedSettingsKeepTheCursor(t *testing.T) {
	r, first, second := newRig(t), newSink(t), newSink(t)
	r.forward(first.Settings)
	r.commit(reading("a"))
	r.awaitSent()
	r.Update(r.shared, nil)
	require.Empty(t, r.Statuses())
	require.EqualValues(t, uint64(math.MaxUint64), r.Unsent())

	r.commit(reading("b"), eventOf("oven", epoch, float("t1", 1), float("c", 1)), eventOf("fan", epoch, float("t2", 1)))
	second.Devices, second.Resources = []string{"pump", "ov*"}, []string{"a", "b", "t*"}
	r.forward(second.Settings)
	r.awaitSent()
	require.Equal(t, []string{"a"}, first.take())
	require.ElementsMatch(t, []string{"b", "t1"}, second.take())
}

func TestTheCursorIsSavedRarely(t *testing.T) {
	r, target := newRig(t), newSink(t)
	r.forward(target.Settings)
	r.commit(reading("a"))
	r.awaitSent()
	syncs := func() int64 { return r.store.Stats().Syncs }
	before := syncs()
	for range 5 {
		r.commit(reading("a"))
		r.awaitSent()
	}
	require.Equal(t, before+5, syncs(), "one for each commit")

	r.shared.SaveInterval = time.Millisecond
	r.forward(target.Settings)
	r.commit(reading("a"))
	r.await("saved by its timer", func(forward.Status) bool { return syncs() == before+8 })
	time.Sleep(100 * time.Millisecond)
	r.Close()
	require.Equal(t, before+8, syncs(), "an idle forwarder writes nothing")
}

func TestAHubKeepsItsGatewaysApart(t *testing.T) {
	r, target := newRig(t), newSink(t)
	e := reading("a")
	e.Tags = `{"historianGateway":"north"}`
	r.commit(e)
	r.forward(target.Settings)
	r.awaitSent()
	require.Equal(t, []string{"a,device=oven,gateway=north value=1.000000e+00 1700002800000000000"}, target.lines)
}

func TestAnOpenBucketWaits(t *testing.T) {
	r, target := newRig(t), newSink(t)
	target.Interval, target.Functions = 10_000*time.Hour, []string{"max"}
	r.commit(eventOf("oven", 1e18, float("old", 1)), eventOf("oven", time.Now().UnixNano(), float("open", 1)), eventOf("oven", 1e18, float("late", 1)))
	r.forward(target.Settings)
	s := r.await("at the open bucket", func(s forward.Status) bool { return s.ReadingsSent == 2 })
	require.ElementsMatch(t, []string{"old_10000h_max", "late_10000h_max"}, target.take())
	require.Equal(t, []any{uint64(1), 0.0}, []any{s.Cursor, s.LagSeconds})
}

func TestABacklogSendsEachBucketOnce(t *testing.T) {
	r, target := newRig(t), newSink(t)
	target.Interval, target.Functions = time.Second, []string{"count"}
	var events []*event.Event
	for n := range int64(30_000) {
		events = append(events, eventOf("oven", epoch+n*2e8, float("t", 1)))
	}
	r.commit(events...)
	r.forward(target.Settings)
	r.awaitSent()
	require.Len(t, target.lines, 6000)
	for _, line := range target.lines {
		require.Contains(t, line, " value=5 ")
	}
}

func TestAPartialBucketIsSetAside(t *testing.T) {
	const minute, year = int64(time.Minute), int64(365 * 24 * time.Hour)
	for name, c := range map[string]struct {
		interval time.Duration
		rollups  bool
		stray    int64 // the origin of one more reading that expires
		want     []string
	}{
		"no rollups":     {time.Minute, false, epoch + 2, []string{"value=5"}},
		"a wrong clock":  {time.Minute, false, epoch + 50*year, []string{"value=5"}},
		"rollups":        {time.Minute, true, epoch - year, []string{"value=7", "value=5"}},
		"coarse rollups": {time.Second, true, epoch - year, []string{"value=5"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, target := newRig(t), newSink(t)
			target.Interval, target.Functions = c.interval, []string{"sum"}
			r.commit(eventOf("oven", epoch, float("t", 1)), eventOf("oven", epoch+1, float("t", 2)), eventOf("oven", c.stray, float("t", 0)))
			r.forward(target.Settings)
			r.await("past the bucket", func(s forward.Status) bool { return s.Cursor >= 2 })
			require.NoError(t, r.SetPaused("cloud", true))
			require.NoError(t, r.Rewind("cloud", math.MaxInt64))
			r.expire(store.Cutoff{Seq: 3, Origin: math.MaxInt64}, c.rollups)
			r.restart()
			target.take()

			r.commit(eventOf("oven", epoch+5, float("t", 4)), eventOf("oven", epoch+minute, float("t", 5)))
			require.NoError(t, r.SetPaused("cloud", false))
			require.EqualValues(t, 2-len(c.want), r.awaitSent().SetAside)
			var values []string
			for _, line := range target.lines {
				values = append(values, strings.Fields(line)[1])
			}
			require.Equal(t, c.want, values)
		})
	}
}

func TestABucketThatIsNotAllInRollupsIsSetAside(t *testing.T) {
	for name, lose := range map[string]func(*testing.T, *rig, store.Cutoff){
		"rollups were off": func(_ *testing.T, r *rig, c store.Cutoff) { r.expire(c, false) },
		"an hour has gone": func(t *testing.T, r *rig, c store.Cutoff) {
			r.expire(c, true)
			for _, tier := range []rollup.Tier{rollup.Minutes, rollup.Hours} {
				_, err := r.store.ExpireRollups(t.Context(), tier, c)
				require.NoError(t, err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, target := newRig(t), newSink(t)
			target.Interval, target.Functions = time.Hour, []string{"sum"}
			r.commit(eventOf("oven", epoch, float("t", 1)), eventOf("oven", epoch+1, float("t", 2)))
			lose(t, r, store.Cutoff{Seq: 1, Origin: math.MaxInt64}) // before there is a forwarder
			r.expire(store.Cutoff{Seq: 2, Origin: math.MaxInt64}, true)
			r.commit(eventOf("oven", epoch+2, float("t", 4)))
			r.forward(target.Settings)
			r.await("past the bucket", func(s forward.Status) bool { return s.Cursor >= 3 })
			require.EqualValues(t, 1, r.awaitSent().SetAside)
			require.Empty(t, target.take())
		})
	}
}

func (r *rig) expire(c store.Cutoff, rollups bool) {
	require.NoError(r.t, r.store.Expire(r.t.Context(), store.Expiry{Rollups: rollups, Cutoff: func(string, string) store.Cutoff { return c }}))
}

func TestBadSettings(t *testing.T) {
	const web = "http://127.0.0.1:1"
	for want, s := range map[string]forward.Settings{
		"Type is":                  {Type: "kafka", URL: web},
		"URL must start with mqtt": {Type: "MQTT", URL: "me:hush@127.0.0.1"},
		"URL is not valid":         {Type: "influx", URL: "http://me:hush/1@127.0.0.1"},
		"percent-encode":           {Type: "influx", URL: "http://me:12/hush@127.0.0.1"},
		"Start is":                 {Type: "influx", URL: web, Start: "today"},
		"Compression is":           {Type: "influx", URL: web, Compression: "zstd"},
		"MaxRate is":               {Type: "influx", URL: web, MaxRate: 10},
		"Functions needs":          {Type: "influx", URL: web, Functions: []string{"avg"}},
		`Functions has "twavg"`:    {Type: "influx", URL: web, Interval: time.Minute, Functions: []string{"twavg"}},
		"Table is for":             {Type: "influx", URL: web, Table: "t"},
		"no wildcard":              {Type: "mqtt", URL: "mqtt://127.0.0.1", Topic: "a/#"},
	} {
		err := s.Validate()
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hush")
	}
}
