package forward_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/simulate"
)

// BenchmarkDrain is our own side of a drain, to a target that takes no time.
func BenchmarkDrain(b *testing.B) {
	const readings = 3_000_000
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer sink.Close()
	w, err := simulate.FindWorkload("B")
	require.NoError(b, err)
	r := newRig(b)
	for n := int64(0); n < readings/int64(w.Readings); n += 5000 {
		r.commit(slices.Collect(w.Events(n, n+5000))...)
	}
	require.NoError(b, r.store.Settle())
	r.forward(forward.Settings{Type: forward.Influx, URL: sink.URL, Start: "now"})
	for b.Loop() {
		r.rewind()
		r.awaitSent()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/readings, "ns/reading")
	b.ReportMetric(float64(r.status().BytesSent)/float64(b.N)/readings, "B/reading")
}
