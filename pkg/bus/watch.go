package bus

import (
	"errors"
	"io"
	"time"
)

// A Watcher is told when the client begins and ceases to listen. It must be quick, and must not call the client.
type Watcher interface {
	// Connected says that the broker has confirmed every subscription.
	Connected()
	// Disconnected says since when messages may have been missed.
	Disconnected(since time.Time)
}

// Watch sets the watcher, before Start.
func (c *Client) Watch(watcher Watcher) { c.watcher = watcher }

// tellDisconnected knows that a connection which was not closed in order may have died right after its last byte.
func (c *Client) tellDisconnected(cause error) {
	if c.watcher == nil || c.stopped.Load() {
		return
	}
	since := time.Now()
	if !errors.Is(cause, io.EOF) {
		since = time.Unix(0, c.traffic.lastIn.Load())
	}
	c.watcher.Disconnected(since)
}
