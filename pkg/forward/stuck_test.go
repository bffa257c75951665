package forward_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// requireGetsPast sends good events with bad ones among them, to a target that may fail on the way.
// Each bad one has one reading.
func requireGetsPast(t *testing.T, v *receiver, settings forward.Settings, reason string, bad ...*event.Event) *rig {
	t.Helper()
	r, good := newRig(t), plant(0, 100)
	r.commit(good[:37]...)
	r.commit(bad...)
	r.commit(good[37:]...)
	r.forward(settings)
	s := r.awaitSent()
	require.Equal(t, []int64{300, int64(len(bad))}, []int64{s.ReadingsSent, s.SetAside}, s.LastError)
	v.requireHolds(t, r.shared.Gateway, pointsOf(good))
	for _, entry := range r.setAside() {
		require.Regexp(t, reason, entry.Reason)
		require.Equal(t, bad[0].Device, entry.Device)
	}
	return r
}

func poison(count int) (events []*event.Event) {
	for n := range int64(count) {
		events = append(events, eventOf("tank", epoch+n, float("poison", 1)))
	}
	return events
}

// bodyOf returns a request's body as plain text, and leaves it to be read again.
func bodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if unpacked, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
		body, _ = io.ReadAll(unpacked)
	}
	return string(body)
}

// The verdicts of a strictBroker, beside the reason codes of DISCONNECT.
const (
	pass   = 0
	hangUp = 1
)

// strictBroker stands before Mosquitto, and ends the connection at a packet that judge does not pass.
func strictBroker(t *testing.T, v *receiver, judge func(*packets.ControlPacket) byte) forward.Settings {
	listener, err := net.Listen("tcp", testserver.Host+":0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		broker, err := net.Dial("tcp", v.Addr())
		if err != nil {
			return
		}
		defer broker.Close()
		go func() { _, _ = io.Copy(client, broker) }()
		for {
			var raw bytes.Buffer
			packet, err := packets.ReadPacket(io.TeeReader(client, &raw))
			if err != nil {
				return
			}
			verdict := judge(packet)
			if verdict == hangUp {
				return
			}
			if verdict != pass {
				_, _ = client.Write([]byte{packets.DISCONNECT << 4, 1, verdict})
				_, _ = io.Copy(io.Discard, client)
				return
			}
			_, _ = broker.Write(raw.Bytes())
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client)
		}
	}()
	return v.at(listener.Addr().String())
}

func refusingPoison(verdict byte) func(*packets.ControlPacket) byte {
	return func(packet *packets.ControlPacket) byte {
		if message, ok := packet.Content.(*packets.Publish); ok && bytes.Contains(message.Payload, []byte("poison")) {
			return verdict
		}
		return pass
	}
}

func TestABrokerThatRefusesByDisconnecting(t *testing.T) {
	t.Parallel()
	v := startMosquitto(t)
	for reason, verdict := range map[string]byte{
		"topic is not valid": 0x90, "too large": 0x95, "payload is not valid": 0x99,
		"(?i)not authorized": 0x87, "took other records": hangUp,
	} {
		t.Run(reason, func(t *testing.T) {
			requireGetsPast(t, v, strictBroker(t, v, refusingPoison(verdict)), reason, poison(2)...)
		})
	}
	t.Run("the bad message comes last", func(t *testing.T) {
		r := newRig(t)
		r.commit(plant(0, 1)...)
		r.forward(strictBroker(t, v, refusingPoison(hangUp)))
		r.awaitSent()
		r.commit(poison(1)...)
		require.EqualValues(t, 1, r.awaitSent().SetAside)
	})
	t.Run("the bad message comes first, and alone", func(t *testing.T) {
		r := newRig(t)
		r.commit(poison(1)...)
		r.forward(strictBroker(t, v, refusingPoison(hangUp)))
		r.awaitOutage("not connected")
		good := r.commit(plant(0, 1)...)
		require.EqualValues(t, 1, r.awaitSent().SetAside)
		v.requireHolds(t, r.shared.Gateway, pointsOf(good))
	})
	t.Run("a whole series costs few connections", func(t *testing.T) {
		var connections atomic.Int64
		settings := strictBroker(t, v, func(packet *packets.ControlPacket) byte {
			if packet.Type == packets.CONNECT {
				connections.Add(1)
			}
			return refusingPoison(hangUp)(packet)
		})
		requireGetsPast(t, v, settings, "took other records", poison(50)...)
		require.Less(t, connections.Load(), int64(4*50))
	})
	t.Run("a broker that refuses everything is an outage", func(t *testing.T) {
		var refuses atomic.Bool
		r := newRig(t)
		events := r.commit(plant(0, 10)...)
		r.forward(strictBroker(t, v, func(packet *packets.ControlPacket) byte {
			if packet.Type == packets.PUBLISH && refuses.Load() {
				return hangUp
			}
			return pass
		}))
		r.awaitSent()
		refuses.Store(true)
		for round := 1; round < 15; round++ {
			events = append(events, r.commit(plant(10*round, 10*round+10)...)...)
			r.awaitOutage("not connected")
		}
		refuses.Store(false)
		require.Zero(t, r.awaitSent().SetAside)
		v.requireHolds(t, r.shared.Gateway, pointsOf(events))
	})
}

// A slow machine only makes the cap easier to keep.
func TestACloudBrokersClientIDAndCap(t *testing.T) {
	t.Parallel()
	v, r := startMosquitto(t), newRig(t)
	settings := strictBroker(t, v, func(packet *packets.ControlPacket) byte {
		if connect, ok := packet.Content.(*packets.Connect); ok && connect.ClientID != "thing-7" {
			return hangUp
		}
		return pass
	})
	settings.ClientID, settings.MaxMessageRate = "thing-7", 100
	events := r.commit(plant(0, 110)...)
	began := time.Now()
	r.forward(settings)
	require.Zero(t, r.awaitSent().Failures)
	require.Greater(t, time.Since(began), time.Second)
	v.requireHolds(t, r.shared.Gateway, pointsOf(events))
}

func TestATargetThatFailsOnOneRecord(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *receiver{"InfluxDB": startInfluxDB, "historian": startHistorian} {
		v := start(t)
		for _, status := range []int{http.StatusInternalServerError, http.StatusForbidden} {
			t.Run(fmt.Sprint(name, " ", status), func(t *testing.T) {
				settings := behind(t, v, func(w http.ResponseWriter, r *http.Request) bool {
					isBad := strings.Contains(bodyOf(r), "poison")
					if isBad {
						w.WriteHeader(status)
					}
					return isBad
				})
				requireGetsPast(t, v, settings, fmt.Sprint(status), poison(3)...)
			})
		}
	}
}

func TestAFlakyTargetLosesNothing(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for name, fails := range map[string]func(request int) bool{
		"every other request": func(n int) bool { return n%2 == 0 },
		"two of three":        func(n int) bool { return n%3 != 0 },
		"half, at random":     func(int) bool { return random.IntN(2) == 0 },
	} {
		t.Run(name, func(t *testing.T) {
			var mu sync.Mutex
			requests, taken := 0, map[string]bool{}
			r := newRig(t)
			r.shared.MaxRetryInterval = time.Millisecond
			r.commit(plant(0, 100)...)
			r.forward(forward.Settings{Type: forward.Influx, URL: standIn(t, func(w http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				requests++
				if requests == 1 || fails(requests) {
					w.WriteHeader(http.StatusInternalServerError)
					return
				}
				for line := range strings.Lines(bodyOf(r)) {
					taken[line] = true
				}
			})})
			require.Zero(t, r.awaitSent().SetAside)
			mu.Lock()
			defer mu.Unlock()
			require.Len(t, taken, 300)
		})
	}
}

// InfluxDB 3 answers 400 to a bad line, and also to a request that has no line.
func TestInfluxDB3Refusals(t *testing.T) {
	t.Parallel()
	v := startInfluxDB(t)
	settings := behind(t, v, func(w http.ResponseWriter, r *http.Request) bool {
		switch body := bodyOf(r); {
		case strings.HasPrefix(body, "#"):
			http.Error(w, "incoming write was empty", http.StatusBadRequest)
		case strings.Contains(body, "poison"):
			http.Error(w, `{"error":"parsing failed for write_lp endpoint","data":{"line_number":1,`+
				`"error_message":"invalid column type for column 'value'"}}`, http.StatusBadRequest)
		default:
			return false
		}
		return true
	})
	requireSetAside(t, v, settings, "invalid column type", poison(2)...)
}

func TestCoreDataFailures(t *testing.T) {
	t.Parallel()
	v := startHistorian(t)
	// coreData answers 500 with a message to the events that hold a word. It counts the others.
	coreData := func(word, message string, stored *atomic.Int64) forward.Settings {
		return behind(t, v, func(w http.ResponseWriter, r *http.Request) bool {
			switch {
			case r.URL.Path == "/api/v3/import":
				http.NotFound(w, r)
			case strings.Contains(bodyOf(r), word):
				w.WriteHeader(http.StatusInternalServerError)
				fmt.Fprintf(w, `{"apiVersion":"v3","message":%q,"statusCode":500}`, message)
			default:
				stored.Add(1)
				return false
			}
			return true
		})
	}
	t.Run("a zero byte", func(t *testing.T) {
		settings := coreData(`\u0000`, `ERROR: invalid byte sequence for encoding "UTF8": 0x00 (SQLSTATE 22021)`, new(atomic.Int64))
		requireSetAside(t, v, settings, "22021", eventOf("tank", epoch, text("note", "a\x00b")))
	})
	t.Run("any other, without sending an event twice", func(t *testing.T) {
		var stored atomic.Int64
		requireGetsPast(t, v, coreData("poison", "failed", &stored), "500", poison(2)...)
		require.EqualValues(t, 100, stored.Load())
	})
	t.Run("a full disk is an outage", func(t *testing.T) {
		r := newRig(t)
		r.commit(slices.Concat(poison(1), plant(0, 20))...)
		r.forward(coreData("poison", "ERROR: could not extend file (SQLSTATE 53100)", new(atomic.Int64)))
		for range 10 {
			r.awaitOutage("53100")
		}
	})
}

func TestPostgresFailsOnOneRow(t *testing.T) {
	t.Parallel()
	v := startPostgres(t, nil)
	requireSetAside(t, v, v.settings(), "")
	sql(t, v.Server, `CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN IF NEW.resource = 'poison' THEN RAISE 'unknown resource'; END IF; RETURN NEW; END $$;
		CREATE TRIGGER picky BEFORE INSERT ON readings FOR EACH ROW EXECUTE FUNCTION picky()`)
	requireGetsPast(t, v, v.settings(), "unknown resource", poison(2)...)

	sql(t, v.Server, `ALTER TABLE readings RENAME TO plain;
		CREATE TABLE readings (LIKE plain INCLUDING ALL) PARTITION BY RANGE (time);
		CREATE TABLE readings_2023 PARTITION OF readings FOR VALUES FROM ('2023-01-01') TO ('2024-01-01')`)
	r := requireGetsPast(t, v, v.settings(), "no partition", eventOf("no clock", 1e9, float("temp", 1)))

	// That today's partition is missing is an outage.
	r.commit(eventOf("oven", time.Now().UnixNano(), float("temp", 1)))
	r.commit(plant(100, 110)...)
	for range 10 {
		r.awaitOutage("no partition")
	}
}

func TestPostgresBehindPgBouncer(t *testing.T) {
	t.Parallel()
	v := startPostgres(t, nil)
	for name, lines := range map[string][]string{
		"a session that is kept":         {"default_pool_size = 1"},
		"a session for each transaction": {"server_reset_query_always = 1"},
	} {
		t.Run(name, func(t *testing.T) {
			pool := testserver.Start(t, testserver.PgBouncer(v.Server, lines...))
			r := requireSetAside(t, v, v.at(pool.Addr()), "22021", eventOf("tank", epoch, text("note", "a\x00b")))
			r.commit(plant(100, 3000)...) // after a restart
			require.Zero(t, r.awaitSent().Failures)
			v.requireHolds(t, r.shared.Gateway, pointsOf(plant(0, 3000)))
		})
	}
}

// core-data 4 has four connections to its database, and needs two for an event of a kind that it has not seen.
// Four such events at once hang it until it is restarted.
func TestCoreDataGetsFewNewSeriesAtOnce(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	seen, underWay, most := map[string]bool{}, map[bool]int{}, map[bool]int{}
	address := standIn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v3/import" {
			http.NotFound(w, r)
			return
		}
		mu.Lock()
		isNew := !seen[r.URL.Path]
		underWay[isNew]++
		most[isNew] = max(most[isNew], underWay[isNew])
		mu.Unlock()
		time.Sleep(10 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		underWay[isNew]--
		seen[r.URL.Path] = true
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"statusCode":201}`)
	})
	r := newRig(t)
	r.commit(plant(0, 200)...)
	r.forward(forward.Settings{Type: forward.EdgeX, URL: address})
	r.awaitSent()
	mu.Lock()
	defer mu.Unlock()
	require.LessOrEqual(t, most[true], 2)
	require.Greater(t, most[false], 2)
}
