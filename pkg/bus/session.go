package bus

import (
	"context"
	"fmt"
	"time"
)

// A session is one connection to one kind of broker. The Client makes a new one after each failure.
type session interface {
	// receive subscribes, calls link.subscribed, and delivers messages until the connection fails
	// or link.ctx ends. It is the only method that calls a handler.
	receive() error
	// ack acknowledges the messages of this session up to and including the receipt.
	ack(Receipt) error
	// publish returns once the broker has confirmed the messages, where the protocol has that.
	publish(context.Context, []Message) error
	// leave says goodbye, so that the broker has read our last acknowledgements before we hang up.
	leave()
}

// A link is what the Client gives a session. Every socket dialled through it closes when ctx ends.
type link struct {
	*config
	credentials
	ctx    context.Context
	fail   context.CancelCauseFunc
	client *Client
}

// open dials and signs in.
func (l *link) open() (session, error) {
	switch l.Type {
	case Redis:
		return openRedisPubSub(l)
	case RedisStreams:
		return openRedisStreams(l)
	case NATSCore:
		return openNATS(l)
	case NATSJetStream:
		return openJetStream(l)
	default:
		return openMQTT(l)
	}
}

func (l *link) subscribed(protocol string) { l.client.up(l.ctx, protocol) }

// receiving is false after StopReceiving, and for what is still in a dead connection's buffer
// and will come again.
func (l *link) receiving() bool { return !l.client.stopped.Load() && l.ctx.Err() == nil }

// deliver hands over a message that the broker will not send again.
func (l *link) deliver(m Message) {
	if l.client.stopped.Load() {
		l.client.ignored.Add(1)
		return
	}
	l.client.handler(m)
}

// keepPinging runs beside the reader, so the broker hears from us while a handler blocks.
func (l *link) keepPinging(interval time.Duration, ping func() error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
			if err := ping(); err != nil {
				l.fail(err)
			}
		}
	}
}

// await takes one value, unless the caller gives up or the connection ends first.
func await[T any](ctx context.Context, l *link, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-l.ctx.Done():
		return value, l.lost()
	}
}

func (l *link) lost() error { return fmt.Errorf("%w: %w", ErrNotConnected, context.Cause(l.ctx)) }
