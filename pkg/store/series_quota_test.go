package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestSeriesWithOnlyRollupsCountTowardMaxSeries(t *testing.T) {
	p := newPlant(t)
	p.settings.MaxSeries = 3
	p.send(10)
	require.NoError(t, p.expireAll(true))
	outcomeOf := func(device string) Outcome {
		reading := event.Reading{Origin: 99e9, Resource: "r", Type: "Int64", Value: "1"}
		outcomes, err := p.Commit([]*event.Event{{ID: "e", Device: device, Origin: 99e9, Readings: []event.Reading{reading}}})
		require.NoError(t, err)
		return outcomes[0]
	}
	require.Equal(t, TooManySeries, outcomeOf("new"))
	require.Equal(t, Stored, outcomeOf("0"), "it is counted already")
	require.NoError(t, p.DeleteReadings(event.Filter{Devices: []string{"1"}, Span: event.Always}))
	require.NoError(t, p.Settle())
	require.Equal(t, Stored, outcomeOf("new"))
	require.Equal(t, TooManySeries, outcomeOf("another"))
}
