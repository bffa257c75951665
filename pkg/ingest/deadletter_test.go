package ingest_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

func (f *fixture) receiveNow(messages ...bus.Message) {
	messages[len(messages)-1].Waiting = true
	for _, m := range messages {
		f.Receive(m)
	}
	f.drained()
}

func TestDeadLettersArePagedAndLoggedOnce(t *testing.T) {
	f := start(t, patient())
	for n := range 5 {
		f.receiveNow(bus.Message{Topic: fmt.Sprint(n), Payload: bytes.Repeat([]byte("x"), 3<<20), Receipt: bus.Receipt(n + 1)})
	}
	require.EqualValues(t, 5, f.broker.acked.Load())
	require.EqualValues(t, 1, f.lines.count.Load())
	for page, want := range map[[2]int]string{{0, 0}: "", {0, 1}: "0", {1, 5}: "12", {4, 5}: "4", {5, 5}: ""} {
		letters, total, err := f.DeadLetters(int64(page[0]), page[1])
		require.NoError(t, err)
		require.EqualValues(t, 5, total)
		topics := ""
		for _, letter := range letters {
			topics += letter.Topic
		}
		require.Equal(t, want, topics)
	}
	require.NoError(t, f.ClearDeadLetters())
	require.Empty(t, f.letters())
}

func TestReplayStoresWhatNowPassesAndKeepsTheRest(t *testing.T) {
	const many = 5000
	f := start(t, patient())
	f.pipeline.SetRules(func(item *pipeline.Item) { item.Reject(errors.New("a rule gone wrong")) })
	messages := []bus.Message{{Payload: []byte("{"), Size: 40 << 20}}
	for n := range many {
		messages = append(messages, atQoS0(n))
	}
	f.receiveNow(messages...)
	before := f.letters()
	require.Equal(t, "message is larger than the limit of 36 MiB: only the first 1 of its 41943040 bytes are kept", before[0].Reason)

	f.pipeline.SetRules(nil)
	live := false
	f.onCommit(func(_ *event.Event, from event.Provenance) { live = live || !from.History })
	result, err := f.ReplayDeadLetters(t.Context(), before[7].ID, before[3].ID)
	require.NoError(t, err)
	require.Equal(t, ingest.Result{Stored: 2}, result)
	result, err = f.ReplayDeadLetters(t.Context())
	require.NoError(t, err)
	require.Equal(t, ingest.Result{Stored: many - 2, DeadLetters: 1}, result)

	require.Equal(t, before[:1], f.letters())
	require.EqualValues(t, many, f.disk.Stats().Events)
	require.False(t, live)
	f.drained()
}
