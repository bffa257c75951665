package event_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestASetKnowsEventsByAllOfTheirIdentity(t *testing.T) {
	set := event.NewSet(0)
	for _, e := range []event.Event{
		{Origin: 1, Device: "a", ID: "x"}, {Origin: 1, Device: "a", ID: "y"}, {Origin: 1, Device: "b", ID: "x"}, {Origin: 2, Device: "a", ID: "y"},
	} {
		require.False(t, set.Has(&e))
		set.Add(new(e))
		require.True(t, set.Has(&e))
	}
}
