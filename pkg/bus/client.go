package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	firstRetry = 100 * time.Millisecond
	// lastRetry is short because a broker that is back drops what we are not there to hear.
	lastRetry = 2 * time.Second
)

// ErrNotConnected is what publishing gives while the broker is away or the bus is disabled.
var ErrNotConnected = errors.New("not connected to the message bus")

// Client keeps a connection to the broker, and makes a new one whenever it is lost.
// All its methods are safe for concurrent use, and all but Close may be called from a handler.
type Client struct {
	config  *config // nil when disabled
	secrets Secrets
	log     logger.LoggingClient

	// These do not change after Start.
	topics    []string
	handler   Handler
	abandoned []string
	fleeting  bool                    // see KeepNoSession
	watcher   Watcher                 // may be nil
	wrap      func(net.Conn) net.Conn // see Connect

	receipts atomic.Uint64
	stopped  atomic.Bool
	ignored  atomic.Int64
	traffic  traffic

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	started bool
	state   State
	session session
	drop    context.CancelCauseFunc
	resumed chan struct{} // not nil while suspended
	ready   chan struct{} // closed while connected
}

// New checks the settings and does not connect. With Disabled set, the client never connects and
// all its methods still work. secrets may be nil when AuthMode is none.
func New(settings Settings, secrets Secrets, log logger.LoggingClient) (*Client, error) {
	c := &Client{secrets: secrets, log: log, ready: make(chan struct{})}
	c.state = State{Disabled: settings.Disabled, Type: settings.Type, Address: settings.Address()}
	if !settings.Disabled {
		var err error
		if c.config, err = settings.parse(); err != nil {
			return nil, err
		}
		if c.config.AuthMode != AuthNone && secrets == nil {
			return nil, fmt.Errorf("MessageBus.AuthMode is %s, and there is no source of secrets", c.config.AuthMode)
		}
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

// Abandon names, before Start, the topics of an earlier run that are no longer wanted. An MQTT session
// or JetStream would keep them. They are gone once the client is connected.
func (c *Client) Abandon(topics []string) { c.abandoned = topics }

// KeepNoSession says, before Start, that an MQTT broker need keep nothing for us while we are away.
func (c *Client) KeepNoSession() { c.fleeting = true }

// Start connects in the background and hands every message on the topics to the handler. Topics are
// whole filters (see Settings.Topic). A client that only publishes gives none, and a nil handler.
func (c *Client) Start(topics []string, handler Handler) error {
	for _, topic := range topics {
		if err := ValidateFilter(topic); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.started:
		return errors.New("the bus client is already started")
	case c.config == nil:
		return nil
	case len(topics) > 0 && c.config.clientID == "":
		return errors.New("MessageBus.Optional.ClientId is empty; it names our session on the broker")
	}
	c.started, c.topics, c.handler = true, slices.Compact(slices.Sorted(slices.Values(topics))), handler
	c.running.Go(c.run)
	return nil
}

// WaitConnected returns once the client is connected and subscribed.
func (c *Client) WaitConnected(ctx context.Context) error {
	c.mu.Lock()
	ready := c.ready
	c.mu.Unlock()
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		if state := c.State(); state.openOutage() != nil {
			return fmt.Errorf("%w at %s: %s", ErrNotConnected, state.Address, state.openOutage().Cause)
		}
		return fmt.Errorf("%w: %w", ErrNotConnected, ctx.Err())
	}
}

// Ack acknowledges, in one write, every message up to and including the one with this receipt.
// A zero receipt, or one from an earlier connection, does nothing: that message comes again.
func (c *Client) Ack(upTo Receipt) {
	c.mu.Lock()
	session, drop := c.session, c.drop
	c.mu.Unlock()
	if session == nil || upTo == 0 {
		return
	}
	if err := session.ack(upTo); err != nil {
		drop(fmt.Errorf("acknowledge: %w", err))
	}
}

// Suspend drops the connection, leaves unacknowledged messages with the broker, and stays away
// until Resume. The cause goes on record as an outage. It does not wait for a running handler.
func (c *Client) Suspend(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resumed == nil {
		c.resumed = make(chan struct{})
	}
	if c.drop != nil {
		c.drop(cause)
	}
}

// Resume ends a suspension, if there is one.
func (c *Client) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resumed != nil {
		close(c.resumed)
		c.resumed = nil
	}
}

// StopReceiving ends delivery for good, while Ack and Publish go on working until Close.
// It does not wait: one last message may be on its way to the handler.
func (c *Client) StopReceiving() { c.stopped.Store(true) }

// Close disconnects and waits for a running handler to return.
func (c *Client) Close() {
	c.StopReceiving()
	c.mu.Lock()
	session := c.session
	c.session = nil
	c.mu.Unlock()
	if session != nil {
		session.leave()
	}
	c.cancel()
	c.running.Wait()
}

func (c *Client) run() {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = firstRetry, lastRetry
	for {
		began := time.Now()
		c.serve()
		if time.Since(began) > c.config.connectTimeout+lastRetry {
			retry.Reset()
		}
		pause.For(c.ctx, retry.NextBackOff())
		if c.stopped.Load() {
			return
		}
	}
}

// serve lasts for one connection, or one failed try.
func (c *Client) serve() {
	ctx, drop := context.WithCancelCause(c.ctx)
	c.mu.Lock()
	c.drop = drop
	resumed := c.resumed
	c.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-c.ctx.Done():
		}
		drop(nil)
		return
	}
	// The outage begins when the connection ends, which may be long before a blocked handler returns.
	recorded := make(chan struct{})
	context.AfterFunc(ctx, func() {
		c.down(context.Cause(ctx))
		close(recorded)
	})
	drop(c.connect(&link{config: c.config, ctx: ctx, fail: drop, client: c}))
	<-recorded
}

func (c *Client) connect(l *link) (err error) {
	if l.credentials, err = c.config.credentials(c.secrets); err != nil {
		return err
	}
	timeout := time.AfterFunc(l.connectTimeout, func() { l.fail(fmt.Errorf("no answer from the broker in %s", l.connectTimeout)) })
	session, err := l.open()
	timeout.Stop()
	if err != nil {
		return err
	}
	// A resumed session may deliver, and need acknowledgements, before it confirms the subscriptions.
	c.mu.Lock()
	c.session = session
	c.mu.Unlock()
	err = session.receive()
	c.mu.Lock()
	c.session = nil
	c.mu.Unlock()
	return err
}

func (c *Client) up(ctx context.Context, protocol string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil || c.state.Connected {
		return
	}
	c.state.recordUp(protocol)
	close(c.ready)
	if c.watcher != nil {
		c.watcher.Connected()
	}
	c.log.Infof("Connected to the message bus at %s (%s)", c.state.Address, protocol)
}

func (c *Client) down(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state.Connected {
		c.state.Connected, c.ready = false, make(chan struct{})
		c.tellDisconnected(cause)
	}
	if errors.Is(cause, io.EOF) {
		cause = errors.New("the broker closed the connection")
	}
	if !c.stopped.Load() && c.state.recordDown(cause.Error()) {
		c.log.Warnf("No connection to the message bus at %s; we keep trying: %v", c.state.Address, cause)
	}
}
