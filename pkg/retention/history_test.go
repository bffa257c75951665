package retention_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
)

func TestAFetchedHistoryGoesBeforeTheLiveEventsAmongIt(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxSize: quota})
	firstStart := g.wall.UnixNano()
	var historySeq uint64
	g.RemoveFirst(func() (int64, uint64) { return firstStart, historySeq })
	bulky := func(origin int64) *event.Event {
		e := g.event("oven", origin, "note")
		e.Readings[0].Type, e.Readings[0].Value = "String", ""
		for range 80 {
			e.Readings[0].Value += rand.Text()
		}
		return e
	}
	sent := 0
	sendLive := func(n int) {
		var events []*event.Event
		for range n {
			sent++
			events = append(events, bulky(firstStart+int64(sent)))
		}
		g.commit(events...)
		g.run(time.Second)
	}
	count := func() (live, history int) {
		for _, e := range g.raw() {
			if e.Origin > firstStart {
				live++
			} else {
				history++
			}
		}
		return live, history
	}

	for range 60 {
		var page []*event.Event
		for range 150 {
			page = append(page, bulky(firstStart-int64(day)+int64(g.sent)))
		}
		g.commit(page...)
		historySeq = g.store.LastSeq()
		sendLive(10)
	}
	live, history := count()
	require.Positive(t, g.Status().BySize.Events)
	require.Equal(t, sent, live)

	for ; history > 0; live, history = count() {
		require.Equal(t, sent, live, "no live event goes while %d older ones stay", history)
		sendLive(200)
		sendLive(200)
	}
	for range 6 {
		sendLive(200)
	}
	g.awaitSize(quota)
	require.Greater(t, g.store.Stats().Bytes, int64(quota*3/4))
	g.requireNewest()
}
