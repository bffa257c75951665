package forward_test

import (
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
)

// requireSetAside sends good events with bad ones among them. Each bad one has one reading.
func requireSetAside(t *testing.T, v *receiver, settings forward.Settings, reasons string, bad ...*event.Event) *rig {
	r, good := newRig(t), plant(0, 100)
	r.commit(slices.Concat(good[:37], bad, good[37:])...)
	r.forward(settings)
	s := r.awaitSent()
	require.Equal(t, []int64{300, int64(len(bad)), 0}, []int64{s.ReadingsSent, s.SetAside, s.Failures}, s.LastError)
	v.requireHolds(t, r.shared.Gateway, pointsOf(good))
	var want, got []int64
	for i, entry := range r.setAside() {
		require.Regexp(t, reasons, entry.Reason)
		want, got = append(want, bad[i].Origin), append(got, entry.Origin)
	}
	require.Len(t, got, len(bad))
	require.ElementsMatch(t, want, got)
	require.EqualValues(t, len(bad), r.status().SetAside, "after a restart")
	return r
}

// behind puts a reverse proxy before a receiver. intercept reports whether it has answered itself.
func behind(t *testing.T, v *receiver, intercept func(http.ResponseWriter, *http.Request) bool) forward.Settings {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: v.Addr()})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return v.at(server.Listener.Addr().String())
}

func TestInfluxRefusals(t *testing.T) {
	t.Parallel()
	v := startInfluxDB(t)
	require.NoError(t, v.CallJSON(http.MethodPost, "/write?db=edgex", "", "level,device=other value=1i 1700002800000000000", nil))
	requireSetAside(t, v, v.settings(), `field type conflict|cannot hold the number "NaN"|cannot hold a binary|time outside range`,
		eventOf("tank", epoch+1, float("level", 1)),
		eventOf("tank", epoch+2, float("temp", math.NaN())),
		eventOf("camera", epoch+3, event.Reading{Resource: "image", Type: "Binary", Kind: event.Binary, Value: "\x00"}),
		eventOf("tank", math.MaxInt64, float("temp", 1)))

	t.Run("a whole series costs few requests", func(t *testing.T) {
		var clashing []*event.Event
		for n := range int64(300) {
			clashing = append(clashing, eventOf("tank", epoch+n, float("level", 1)))
		}
		var requests atomic.Int64
		requireSetAside(t, v, behind(t, v, func(http.ResponseWriter, *http.Request) bool { requests.Add(1); return false }), "conflict", clashing...)
		require.Less(t, requests.Load(), int64(60))
	})
	t.Run("a proxy's limit on size", func(t *testing.T) {
		settings := behind(t, v, func(w http.ResponseWriter, r *http.Request) bool {
			if r.ContentLength > 5000 {
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			}
			return r.ContentLength > 5000
		})
		settings.Compression = "none"
		requireSetAside(t, v, settings, "413", eventOf("tank", epoch, text("note", strings.Repeat("x", 6000))))
	})
	for path, cause := range map[string]string{"/write": "400.*database is required", "/write?db=none": "404.*database not found"} {
		t.Run("a wrong URL is an outage", func(t *testing.T) {
			r := newRig(t)
			r.commit(plant(0, 10)...)
			r.forward(forward.Settings{Type: forward.Influx, URL: "http://" + v.Addr() + path})
			require.Zero(t, r.awaitOutage(cause).Cursor)
		})
	}
}

func TestPostgresRefusals(t *testing.T) {
	t.Parallel()
	v := startPostgres(t, nil)
	requireSetAside(t, v, v.settings(), "22021", eventOf("tank", epoch, text("note", "a\x00b")))
	sql(t, v.Server, "ALTER TABLE readings ADD CHECK (value >= 0)")
	requireSetAside(t, v, v.settings(), "check constraint", eventOf("tank", epoch, float("temp", -1)), eventOf("tank", epoch+1, float("temp", -2)))

	t.Run("missing rights are an outage", func(t *testing.T) {
		sql(t, v.Server, "CREATE USER gateway PASSWORD 'narrow-gate'")
		r := newRig(t)
		r.commit(plant(0, 10)...)
		r.forward(forward.Settings{Type: forward.Postgres, URL: "postgres://gateway:narrow-gate@" + v.Addr() + "/postgres"})
		r.awaitOutage("permission denied")
		sql(t, v.Server, "GRANT SELECT, INSERT ON readings TO gateway")
		r.awaitSent()
	})
	t.Run("every kind of value, in a table of any name", func(t *testing.T) {
		r, settings := newRig(t), v.settings()
		settings.Table = `public.a "b"; --`
		r.commit(eventOf("d", epoch+1999, float("a", 1), float("a", 1), float("b", math.NaN()), text("c", "x\t\\N\n"), text("d", ""),
			event.Reading{Resource: "e", Type: "Binary", Kind: event.Binary, Value: "\x00\xff"},
			event.Reading{Resource: "f", Type: "Int8", Kind: event.Null},
			event.Reading{Resource: "g", Type: "Uint64", Value: "18446744073709551615"},
			event.Reading{Resource: "h", Type: "Int8", Value: "300", Flags: "type-mismatch"}))
		r.forward(settings)
		r.awaitSent()
		require.Equal(t, [][]string{
			{"1", "NULL", "", ""}, {"1", "NULL", "", ""}, {"", "'NaN'", "", ""}, {"", "E'x\t\\\\N\n'", "", ""}, {"", "''", "", ""}, {"", "NULL", `\x00ff`, ""},
			{"", "NULL", "", ""}, {"1.8446744073709552e+19", "'18446744073709551615'", "", ""}, {"", "'300'", "", "type-mismatch"},
		}, sql(t, v.Server, `SELECT value, quote_nullable(text), bytes, flags FROM "a ""b""; --" WHERE time = '2023-11-14 23:00:00.000001Z' ORDER BY resource`))
	})
}

func TestMQTTRefusals(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"max_packet_size 5000", "message_size_limit 5000"} {
		v := startMosquitto(t, limit)
		requireSetAside(t, v, v.settings(), "cannot take", eventOf("tank", epoch, text("note", strings.Repeat("x", 6000))))
	}
}

// A historian without its import route answers as core-data does.
func TestCoreDataRefusals(t *testing.T) {
	t.Parallel()
	v := startHistorian(t)
	var posts, failAt atomic.Int64
	settings := behind(t, v, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/api/v3/import":
			http.NotFound(w, r)
		case posts.Add(1) == failAt.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			return false
		}
		return true
	})
	nameless := eventOf("tank", epoch+1, float("temp", 1))
	nameless.Source = ""
	r := requireSetAside(t, v, settings, "does not fit|sourceName", eventOf("tank", epoch, event.Reading{Resource: "n", Type: "Int8", Value: "300"}), nameless)
	r.rewind()
	require.Zero(t, r.await("sent again", func(s forward.Status) bool { return s.ReadingsSent == 300 }).Failures)
	v.requireHolds(t, r.shared.Gateway, pointsOf(plant(0, 100)))

	posts.Store(0)
	failAt.Store(20)
	r.commit(plant(100, 150)...)
	require.EqualValues(t, 1, r.awaitSent().Failures)
	require.EqualValues(t, 51, posts.Load(), "only what failed goes again")
}
