package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestStatusAndMetricsShowTheServices(t *testing.T) {
	r := newRig(t)
	r.post(sample(1, "Int8", "1", "2")).Expect(http.StatusCreated)
	var status struct {
		Counters struct{ Received, Stored int }
		Store    struct {
			Bytes, Readings int64
			LastCommit      time.Time
		}
	}
	r.Get("status", &status)
	require.Equal(t, 1, status.Counters.Stored)
	require.Equal(t, 1, status.Counters.Received)
	require.EqualValues(t, 2, status.Store.Readings)
	require.Positive(t, status.Store.Bytes)
	require.NotZero(t, status.Store.LastCommit)
	require.Contains(t, string(r.Call(http.MethodGet, "/metrics", "").Body), "\nhistorian_readings_stored_total 2\n")
}

func TestClosedServicesGive503(t *testing.T) {
	r := newRig(t)
	r.close()
	defer r.open()
	r.post(sample(1, "Int8", "1")).Expect(http.StatusServiceUnavailable)
	for _, path := range []string{"event/all", "reading/count", "deadletter/all", "/healthz"} {
		r.Call(http.MethodGet, path, "").Expect(http.StatusServiceUnavailable)
	}
}
