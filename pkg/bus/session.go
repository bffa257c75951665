package bus

import (
	"context"
	"fmt"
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
	// subscribed tells the Client that the session is ready.
	subscribed func(protocol string)
}

func (l *link) open() (session, error) {
	return nil, fmt.Errorf("no client for %s", l.Type)
}
