// Package alerttest has receivers of notices for tests: an HTTP server and an SMTP
// server on loopback, which can go down and come back on the same port.
package alerttest

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// receiver is what both servers share.
type receiver[T any] struct {
	// Addr is the host and port.
	Addr string

	t     testing.TB
	serve func(net.Listener) (stop func())
	stop  func()

	lock     sync.Mutex
	received []T
}

func (r *receiver[T]) open(t testing.TB, serve func(net.Listener) (stop func())) {
	r.t, r.serve, r.Addr = t, serve, "127.0.0.1:0"
	r.Start()
	t.Cleanup(r.Stop)
}

// Start listens again after Stop.
func (r *receiver[T]) Start() {
	listener, err := net.Listen("tcp", r.Addr)
	require.NoError(r.t, err)
	stop := r.serve(listener)
	r.Addr, r.stop = listener.Addr().String(), func() { _ = listener.Close(); stop() }
}

// Stop closes the port.
func (r *receiver[T]) Stop() { r.stop() }

func (r *receiver[T]) add(item T) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.received = append(r.received, item)
}

// Received returns all that has been accepted.
func (r *receiver[T]) Received() []T {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.received)
}

// Await is Received, once there are at least n.
func (r *receiver[T]) Await(n int) []T {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return len(r.Received()) >= n }, time.Minute, 5*time.Millisecond, "waited for %d messages", n)
	return r.Received()
}
