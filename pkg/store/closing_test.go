package store

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestADeletedReadingLeavesTheLogThoughOtherStreamsAreSlow(t *testing.T) {
	p := newPlant(t)
	isInARecord := func(text string) (found bool) {
		require.NoError(t, p.Settle())
		view, err := p.Tables()
		require.NoError(t, err)
		defer view.Close()
		require.NoError(t, view.EachRecord(func(_, value []byte) error {
			found = found || bytes.Contains(value, []byte(text))
			return nil
		}))
		return found
	}
	p.send(1)
	_, err := p.Commit([]*event.Event{plainEvent(7, 1, "a secret")})
	require.NoError(t, err)
	require.NoError(t, p.DeleteReadings(event.Filter{Devices: []string{"7"}, Span: event.Always}))
	require.True(t, isInARecord("a secret"), "the other tails hold on to the log")

	require.NoError(t, p.Close())
	p.open(p.settings.Dir)
	p.closeLogAfterRemoval() // as the timer does
	require.False(t, isInARecord("a secret"))
	require.EqualValues(t, 3, p.Stats().Events)
}
