package ingest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
)

func TestEchoDoesNotUndoADelete(t *testing.T) {
	f := start(t, patient())
	posted, err := f.Post(t.Context(), address, body(1))
	require.NoError(t, err)
	f.ExpectEcho(posted)
	require.NoError(t, f.disk.DeleteEvents(event.Filter{Span: event.Always}))

	f.ReceiveEcho(atQoS1(1))
	require.Equal(t, ingest.Counters{Received: 2, Result: ingest.Result{Stored: 1, Duplicates: 1}}, f.drained())
	require.EqualValues(t, 1, f.broker.acked.Load())

	// Others publish there too, and may send the deleted event on purpose.
	f.ReceiveEcho(atQoS0(1))
	f.ReceiveEcho(atQoS1(2))
	require.Equal(t, ingest.Counters{Received: 4, Result: ingest.Result{Stored: 3, Duplicates: 1}}, f.drained())
}
