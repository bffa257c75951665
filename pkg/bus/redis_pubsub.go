package bus

import (
	"context"
	"maps"
	"slices"
)

const pubSubProtocol = "Redis pub/sub"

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
	if len(handlers) == 0 {
		s.subscribed(pubSubProtocol)
	} else {
		c.call(slices.AppendSeq([]string{"PSUBSCRIBE"}, maps.Keys(handlers))...)
	}
	go s.keepPinging(s.keepAlive, func() error { return c.send("PING") })
	for unconfirmed := len(handlers); c.err == nil; {
		kind, items, _ := c.header()
		if kind != '*' {
			continue // with no subscription, PING gets a plain PONG
		}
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
				s.subscribed(pubSubProtocol)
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
