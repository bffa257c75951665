package bus

import (
	"context"
	"maps"
	"slices"

	"github.com/go-redis/redis/v7"
)

const pubSubProtocol = "Redis pub/sub"

type redisPubSub struct{ *redisSession }

func openRedisPubSub(l *link) (session, error) {
	s, err := openRedis(l)
	return redisPubSub{s}, err
}

func (s redisPubSub) receive() error {
	patterns := map[string]bool{}
	for _, filter := range s.client.topics {
		for _, pattern := range redisPatterns(filter) {
			patterns[dotted(pattern)] = true
		}
	}
	c := s.listener
	c.socket.urgent = func() bool { return false }
	if len(patterns) == 0 {
		s.subscribed(pubSubProtocol)
	} else {
		c.call(slices.AppendSeq([]string{"PSUBSCRIBE"}, maps.Keys(patterns))...)
	}
	go s.keepPinging(s.keepAlive, func() error { return c.send("PING") })
	for unconfirmed := len(patterns); c.err == nil; {
		kind, items, _ := c.header()
		if kind != '*' {
			continue // with no subscription, PING gets a plain PONG
		}
		switch c.text() {
		case "pmessage":
			c.skip(1) // the pattern
			m := Message{Topic: slashed(c.text())}
			if m.Payload, m.Size = c.payload(); c.err == nil {
				s.deliver(m)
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
	return s.publishWith(ctx, messages, func(pipe redis.Pipeliner, channel string, payload []byte) {
		pipe.Publish(channel, payload)
	})
}
