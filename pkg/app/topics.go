package app

import (
	"context"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// topicTable has a key for each topic that our session on the broker may hold.
const topicTable = "bus-topics"

// serviceTopics, under the base topic, begin those on which EdgeX's services and we send other things than events.
var serviceTopics = []string{
	"system-events/", "telemetry/", "alerts/", "configs/", "response/",
	"core/command/", "core/commandquery/", "device/command/",
}

// isServiceTalk tells the messages that a wide subscription such as # brings, and that were never meant as events.
func isServiceTalk(m bus.Message, base string) bool {
	topic := strings.TrimPrefix(m.Topic, base)
	if strings.HasPrefix(topic, "events/") {
		return false
	}
	begins := func(start string) bool { return strings.HasPrefix(topic, start) }
	if !slices.ContainsFunc(serviceTopics, begins) && !strings.HasSuffix(topic, "/validate/device") {
		return false
	}
	// A plant may send its events on such a topic too.
	item := pipeline.Item{Input: pipeline.Input{Payload: m.Payload, ContentType: m.ContentType}}
	item.Decode()
	return item.Event == nil || len(item.Event.Readings) == 0
}

// abandonOldTopics ends the subscriptions of earlier runs that the settings no longer name.
// A failure costs only traffic, so it does not stop the start.
func (a *App) abandonOldTopics(topics []string) {
	old, err := a.recordTopics(topics)
	if err != nil {
		a.log.Warnf("Could not record the subscribed topics: %v", err)
	}
	if len(old) == 0 {
		return
	}
	a.bus.Abandon(old)
	a.background(func(ctx context.Context) {
		if a.bus.WaitConnected(ctx) != nil {
			return
		}
		_ = a.store.Update(func(t *store.Tx) error { // if it fails, the next start ends them again
			for _, topic := range old {
				t.Remove(topicTable, topic)
			}
			return nil
		})
	})
}

// recordTopics adds topics to the table, and returns the others that it holds.
func (a *App) recordTopics(topics []string) (old []string, err error) {
	err = a.store.Update(func(t *store.Tx) error {
		err := t.Scan(topicTable, "", func(topic string, _ []byte) bool {
			old = append(old, topic)
			return true
		})
		for _, topic := range topics {
			if !slices.Contains(old, topic) {
				t.Put(topicTable, topic, nil)
			}
		}
		return err
	})
	return slices.DeleteFunc(old, func(topic string) bool { return slices.Contains(topics, topic) }), err
}
