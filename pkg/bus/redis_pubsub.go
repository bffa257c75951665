package bus

import (
	"context"
	"maps"
	"slices"
)

type redisPubSub struct{ *redisSession }

func openRedisPubSub(l *link) (session, error) {
	s, err := openRedis(l)
	return redisPubSub{s}, err
}

func (s redisPubSub) receive() error {
	handlers := map[string][]Handler{}
	for _, sub := range s.subscriptions() {
		for _, pattern := range redisPatterns(sub.filter) {
			handlers[dotted(pattern)] = append(handlers[dotted(pattern)], sub.handler)
		}
	}
	c := s.listener
	c.socket.urgent = func() bool { return false }
	// The listener subscribes even with no topics, so that its replies to PING have one form.
	patterns := append(slices.Collect(maps.Keys(handlers)), "")
	c.call(append([]string{"PSUBSCRIBE"}, patterns...)...)
	go s.keepPinging(s.keepAlive, func() error { return c.send("PING") })
	for unconfirmed := len(patterns); c.err == nil; {
		items := c.array()
		switch c.text() {
		case "pmessage":
			to, m := handlers[c.text()], Message{Topic: slashed(c.text())}
			if m.Payload, m.Size = c.payload(); c.err == nil {
				for _, handler := range to {
					s.deliver(handler, m)
				}
			}
			continue
		case "psubscribe":
			if unconfirmed--; unconfirmed == 0 {
				s.subscribed("Redis pub/sub")
			}
		}
		c.skip(items - 1)
	}
	return c.err
}

func (redisPubSub) ack(Receipt) error { return nil }

func (s redisPubSub) publish(ctx context.Context, messages []Message) error {
	return s.publishWith(ctx, messages, func(channel string) []string { return []string{"PUBLISH", channel} })
}
