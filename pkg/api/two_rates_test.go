package api_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Some inverters report every five minutes, and every ten seconds while somebody watches.
func TestALoggerThatSwitchesBetweenTwoRatesHasNoGaps(t *testing.T) {
	r := newRig(t)
	inverter := r.sensor("inverter", "Float64")
	at := midnight
	for range 10 {
		inverter.send(at, 5*time.Minute, repeated("6", 6))
		inverter.send(at.Add(28*time.Minute), 10*time.Second, repeated("6", 20))
		at = at.Add(35 * time.Minute)
	}
	inverter.send(at, 5*time.Minute, repeated("6", 6))
	got := r.figures("func=integral")
	require.Equal(t, []any{numbers{37.5}, 0}, []any{got.Integral, got.GapCount})

	inverter.send(at.Add(2*time.Hour), 10*time.Second, repeated("6", 20))
	require.Equal(t, 1, r.figures("func=integral").GapCount)
}
