package api_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/simulate"
)

// BenchmarkLists times pages of 1,000 rows from 500,000 readings, without a socket.
func BenchmarkLists(b *testing.B) {
	for _, name := range []string{"A", "B", "origins", "fleet", "polled", "wide"} {
		b.Run(name, func(b *testing.B) {
			w, err := simulate.FindWorkload(name)
			require.NoError(b, err)
			benchmarkLists(b, w, 500_000)
		})
	}
}

func benchmarkLists(b *testing.B, w simulate.Workload, readings int64) {
	r, events := newRig(b), readings/int64(w.Readings)
	for first := int64(0); first < events; first += 1000 {
		_, err := r.store.Commit(slices.Collect(w.Events(first, min(first+1000, events))))
		require.NoError(b, err)
	}
	require.NoError(b, r.store.Settle())
	random, resource := rand.New(rand.NewPCG(1, 2)), "/resourceName/"+w.Event(0).Readings[0].Resource
	rounds := func(n int64) string {
		start := w.Start + random.Int64N(max(1, events/w.Round()-n))*int64(w.Interval) - int64(w.Interval)/2
		return fmt.Sprintf("/start/%d/end/%d", start, start+n*int64(w.Interval))
	}
	near := func() string { return fmt.Sprint("?limit=1000&offset=", random.IntN(100)) }
	for name, path := range map[string]func() string{
		"readings":       func() string { return "reading/all" + near() },
		"range":          func() string { return "reading" + rounds(999/(w.Round()*int64(w.Readings))+1) + "?limit=1000" },
		"resource":       func() string { return "reading" + resource + near() },
		"resource-range": func() string { return "reading" + resource + rounds(999/int64(w.Devices)+1) + "?limit=1000" },
		"deep-offset":    func() string { return fmt.Sprint("reading/all?offset=", readings/2+random.Int64N(readings/4)) },
		"device":         func() string { return "reading/device/name/" + w.Device(random.IntN(w.Devices)) + "?limit=1000" },
		"events":         func() string { return "event/all" + near() },
		"newest":         func() string { return "reading/all" },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				reply := &httptest.ResponseRecorder{} // with no Body, it discards
				r.api.Load().ServeHTTP(reply, r.Request(http.MethodGet, path(), nil))
				require.Equal(b, http.StatusOK, reply.Code)
			}
		})
	}
}
