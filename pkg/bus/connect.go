package bus

import (
	"context"
	"errors"
	"net"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
)

// Connect makes one connection, for a publisher that has its own back-off and reports its own
// trouble. The client never connects again. All its bytes pass through wrap's result, under TLS.
func Connect(ctx context.Context, settings Settings, wrap func(net.Conn) net.Conn) (*Client, error) {
	c, err := New(settings, nil, logger.NewMockClient())
	if err != nil {
		return nil, err
	}
	ready, ended := c.ready, make(chan struct{})
	c.started, c.wrap = true, wrap
	c.running.Go(func() { c.serve(); close(ended) })
	select {
	case <-ready:
		session, _ := c.connected() // if it has ended already, publishing says so
		if s, ok := session.(*mqttSession); !ok || s.publishQoS == c.config.qos {
			return c, nil
		}
		err = errors.New("the broker allows no QoS 1, and so would confirm nothing")
	case <-ended:
		err = errors.New(c.State().Outages[0].Cause)
	case <-ctx.Done():
		err = ctx.Err()
	}
	c.Close()
	return nil, err
}

// Abort closes the connection for good, with no goodbye, which ends a write that is stuck. Close must follow.
func (c *Client) Abort() {
	c.StopReceiving()
	c.cancel()
}
