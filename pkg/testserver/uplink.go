package testserver

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// An Uplink stands between a client and a server on loopback, and fails when told to.
type Uplink struct {
	// Sent counts the bytes passed to the server, and Cuts the connections cut.
	Sent, Cuts atomic.Int64
	// Stalled makes the uplink swallow what clients send.
	Stalled atomic.Bool

	listener net.Listener
	cutAt    atomic.Int64
	deaf     atomic.Bool
}

// StartUplink passes connections on to a server until the test ends.
func StartUplink(t testing.TB, to *Server) *Uplink {
	listener, err := net.Listen("tcp", Host+":0")
	require.NoError(t, err)
	u := &Uplink{listener: listener}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go u.serve(client, to.Addr())
		}
	}()
	return u
}

// Addr is where clients connect.
func (u *Uplink) Addr() string { return u.listener.Addr().String() }

// CutAfter cuts one connection when that many more bytes have been sent.
func (u *Uplink) CutAfter(bytes int64) { u.cutAt.Store(u.Sent.Load() + bytes) }

// CutAtAnswer cuts the connection on which the server next speaks, before the client hears it.
func (u *Uplink) CutAtAnswer() { u.deaf.Store(true) }

func (u *Uplink) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	pass := func(from net.Conn, write writer) {
		both.Go(func() {
			_, _ = io.Copy(write, from) // either side may hang up
			_, _ = client.Close(), server.Close()
		})
	}
	pass(client, func(p []byte) (int, error) {
		if u.Stalled.Load() {
			return len(p), nil
		}
		sent := u.Sent.Add(int64(len(p)))
		if at := u.cutAt.Load(); at > 0 && sent > at && u.cutAt.CompareAndSwap(at, 0) {
			u.Cuts.Add(1)
			n, _ := server.Write(p[:max(0, int64(len(p))-(sent-at))])
			return n, net.ErrClosed
		}
		return server.Write(p)
	})
	pass(server, func(p []byte) (int, error) {
		if u.deaf.CompareAndSwap(true, false) {
			u.Cuts.Add(1)
			return 0, net.ErrClosed
		}
		return client.Write(p)
	})
	both.Wait()
}

type writer func([]byte) (int, error)

func (w writer) Write(p []byte) (int, error) { return w(p) }
