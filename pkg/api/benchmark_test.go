package api_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/simulate"
)

// BenchmarkLists times pages of 1,000 rows from 200,000 readings, without a socket.
func BenchmarkLists(b *testing.B) {
	r := newRig(b)
	w, err := simulate.FindWorkload("B")
	require.NoError(b, err)
	for events := range slices.Chunk(slices.Collect(w.Events(0, 20_000)), 1000) {
		_, err := r.store.Commit(events)
		require.NoError(b, err)
	}
	require.NoError(b, r.store.Settle())
	for name, path := range map[string]string{
		"readings":    "reading/all?limit=1000",
		"deep-offset": "reading/all?limit=1000&offset=150000",
		"device":      "reading/device/name/" + w.Device(7) + "?limit=1000",
		"resource":    "reading/resourceName/" + w.Event(0).Readings[0].Resource + "?limit=1000",
		"events":      "event/all?limit=1000",
		"latest":      "reading/all?limit=1",
	} {
		b.Run(name, func(b *testing.B) {
			request := r.Request(http.MethodGet, path, nil)
			b.ReportAllocs()
			for b.Loop() {
				reply := &httptest.ResponseRecorder{} // with no Body, it discards
				r.api.Load().ServeHTTP(reply, request)
				require.Equal(b, http.StatusOK, reply.Code)
			}
		})
	}
}
