package bus

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"
)

const (
	// readPace is the longest pause after a read that found little. At a steady rate one wake-up
	// then serves many messages, and waking costs more than all else that a message needs.
	readPace = 10 * time.Millisecond
	// pausedBytes is about how much may gather in a pause. It must stay below TCP's first receive
	// window, or a full window would look like a slow sender and the pauses would never shorten.
	pausedBytes  = 32 << 10
	readBuffer   = 256 << 10
	writeBuffer  = 32 << 10
	writeTimeout = 30 * time.Second
	// leaveTimeout bounds the goodbye at Close.
	leaveTimeout = time.Second
)

type traffic struct {
	in, out atomic.Int64
	lastIn  atomic.Int64 // when the last byte came, in Unix nanoseconds
}

// A socket is a TCP connection that counts its bytes, paces its reads and bounds its waits.
type socket struct {
	net.Conn
	traffic *traffic
	// silence is how long a read may wait, or zero. Time spent in a handler does not count.
	silence time.Duration
	// gate, if set, may block before each read.
	gate func()
	// urgent, if set, says before each read whether somebody waits for it. Other reads are paced.
	urgent   func() bool
	lastRead time.Time
	drained  bool // the last read found little
	// The rate since the last pause began sets the length of the next.
	lastPause  time.Time
	sincePause int64
}

// dialTCP returns a socket that closes when the link ends.
func (l *link) dialTCP() (*socket, error) {
	conn, err := new(net.Dialer).DialContext(l.ctx, "tcp", l.Address())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(l.ctx, func() { _ = conn.Close() })
	return &socket{Conn: conn, traffic: &l.client.traffic}, nil
}

// dial returns the connection to speak on, and the socket under it. They differ with TLS.
func (l *link) dial() (net.Conn, *socket, error) {
	s, err := l.dialTCP()
	if err != nil {
		return nil, nil, err
	}
	var plain net.Conn = s
	if l.client.wrap != nil {
		plain = l.client.wrap(s)
	}
	if l.tls == nil {
		return plain, s, nil
	}
	conn := tls.Client(plain, l.tls)
	return conn, s, conn.HandshakeContext(l.ctx)
}

func (s *socket) Read(p []byte) (int, error) {
	if s.gate != nil {
		s.gate()
	}
	switch {
	case s.urgent == nil:
	case s.urgent():
		acknowledgeNow(s.Conn)
	case s.drained:
		s.pause()
	}
	if s.silence > 0 {
		_ = s.SetReadDeadline(time.Now().Add(s.silence)) // on a closed socket the read fails too
	}
	n, err := s.Conn.Read(p)
	s.traffic.in.Add(int64(n))
	s.lastRead, s.drained = time.Now(), n < min(len(p), pausedBytes)
	s.sincePause += int64(n)
	if n > 0 {
		s.traffic.lastIn.Store(s.lastRead.UnixNano())
	}
	return n, err
}

func (s *socket) pause() {
	now := time.Now()
	toGather := min(now.Sub(s.lastPause), time.Second) * pausedBytes / time.Duration(s.sincePause+1)
	s.lastPause, s.sincePause = now, 0
	time.Sleep(min(readPace, toGather) - now.Sub(s.lastRead))
}

func (s *socket) Write(p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(writeTimeout)) // on a closed socket the write fails too
	n, err := s.Conn.Write(p)
	s.traffic.out.Add(int64(n))
	return n, err
}
