package bus

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
)

// pipelineDepth is how many commands go out before their replies are read.
const pipelineDepth = 1024

type redisConn struct {
	respReader
	writer *bufio.Writer
	socket *socket
}

func dialRedis(l *link, buffer int) (*redisConn, error) {
	conn, socket, err := l.dial()
	if err != nil {
		return nil, err
	}
	socket.silence = l.keepAlive + l.connectTimeout
	c := &redisConn{respReader{Reader: bufio.NewReaderSize(conn, buffer)}, bufio.NewWriterSize(conn, writeBuffer), socket}
	if l.password != "" {
		// EdgeX signs in as the default user, whatever name its secret holds.
		c.do("AUTH", l.password)
		if l.username != "" && (c.forgive("WRONGPASS") || c.forgive("ERR")) {
			c.do("AUTH", l.username, l.password)
		}
	}
	c.do("PING")
	return c, c.err
}

// call sends a command whose reply the caller reads.
func (c *redisConn) call(args ...string) {
	if c.err == nil {
		c.err = c.send(args...)
	}
}

// do sends a command and passes over its reply.
func (c *redisConn) do(args ...string) {
	c.call(args...)
	c.skip(1)
}

func (c *redisConn) send(args ...string) error {
	writeCommand(c.writer, nil, args...)
	return c.writer.Flush()
}

// redisSession is what pub/sub and streams share: a connection to listen on, and one for commands.
type redisSession struct {
	*link
	listener *redisConn
	mu       sync.Mutex
	commands *redisConn
}

func openRedis(l *link) (s *redisSession, err error) {
	s = &redisSession{link: l}
	if s.commands, err = dialRedis(l, writeBuffer); err != nil {
		return nil, err
	}
	if s.listener, err = dialRedis(l, readBuffer); err != nil {
		return nil, err
	}
	go l.keepPinging(l.keepAlive, func() error {
		return s.pipeline(1, func(w *bufio.Writer, _ int) { writeCommand(w, nil, "PING") })
	})
	return s, nil
}

// pipeline runs n commands and returns the first error reply. Any other error ends the session.
func (s *redisSession) pipeline(n int, write func(w *bufio.Writer, i int)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.commands
	for i := range n {
		write(c.writer, i)
	}
	c.err = cmp.Or(c.err, c.writer.Flush())
	var refusal error
	for range n {
		c.skip(1)
		if _, ok := errors.AsType[redisError](c.err); ok {
			refusal, c.err = cmp.Or(refusal, c.err), nil
		}
	}
	if c.err != nil {
		s.fail(c.err)
		return s.lost()
	}
	return refusal
}

// publishWith runs a command for each message, with the payload as its last argument.
func (s *redisSession) publishWith(ctx context.Context, messages []Message, command func(key string) []string) error {
	for chunk := range slices.Chunk(messages, pipelineDepth) {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.pipeline(len(chunk), func(w *bufio.Writer, i int) {
			payload := chunk[i].Payload
			if payload == nil {
				payload = []byte{}
			}
			writeCommand(w, payload, command(dotted(chunk[i].Topic))...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// leave has nothing to wait for: Redis has answered every acknowledgement.
func (s *redisSession) leave() {}

var globs = strings.NewReplacer("+", "*", "#", "*", "*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`)

// redisPatterns turns a filter into globs as EdgeX does. "a/#" also stands for "a".
func redisPatterns(filter string) []string {
	if parent, ok := strings.CutSuffix(filter, "/#"); ok && !strings.HasSuffix(parent, "+") {
		return []string{globs.Replace(filter), globs.Replace(parent)}
	}
	return []string{globs.Replace(strings.TrimSuffix(filter, "/#"))}
}
