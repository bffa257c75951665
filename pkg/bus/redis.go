package bus

import (
	"bufio"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-redis/redis/v7"
)

// pipelineDepth is how many commands go out before their replies are read.
const pipelineDepth = 1024

// redisConn is a connection that has signed in.
type redisConn struct {
	conn net.Conn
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
	reader := respReader{Reader: bufio.NewReaderSize(conn, buffer)}
	c := &redisConn{conn, reader, bufio.NewWriterSize(conn, writeBuffer), socket}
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
	writeCommand(c.writer, args...)
	return c.writer.Flush()
}

// redisSession is what pub/sub and streams share: a connection on which messages come, and a client for commands.
type redisSession struct {
	*link
	listener *redisConn
	commands *redis.Client
}

func openRedis(l *link) (*redisSession, error) {
	forCommands, err := dialRedis(l, writeBuffer)
	if err != nil {
		return nil, err
	}
	listener, err := dialRedis(l, readBuffer)
	if err != nil {
		return nil, err
	}
	s := &redisSession{link: l, listener: listener, commands: newRedisClient(forCommands.conn)}
	context.AfterFunc(l.ctx, func() { _ = s.commands.Close() })
	go l.keepPinging(l.keepAlive, func() error { return s.check(s.commands.Ping().Err()) })
	return s, nil
}

// newRedisClient keeps to one connection. The socket bounds its waits, and a new session follows its failure.
func newRedisClient(conn net.Conn) *redis.Client {
	const never = -1
	var isTaken atomic.Bool
	return redis.NewClient(&redis.Options{
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if isTaken.Swap(true) {
				return nil, net.ErrClosed
			}
			return conn, nil
		},
		PoolSize: 1, PoolTimeout: writeTimeout, IdleTimeout: never, ReadTimeout: never, WriteTimeout: never,
	})
}

// check passes on a command's error reply. Any other error ends the session.
func (s *redisSession) check(err error) error {
	if refusal, ok := errors.AsType[redis.Error](err); ok {
		return redisError(refusal.Error())
	}
	if err != nil {
		s.fail(err)
		return s.lost()
	}
	return nil
}

// pipeline sends the commands together, and returns the first error.
func (s *redisSession) pipeline(queue func(redis.Pipeliner)) error {
	pipe := s.commands.Pipeline()
	queue(pipe)
	_, err := pipe.Exec()
	return s.check(err)
}

// publishWith runs a command for each message.
func (s *redisSession) publishWith(
	ctx context.Context, messages []Message, queue func(pipe redis.Pipeliner, key string, payload []byte),
) error {
	for chunk := range slices.Chunk(messages, pipelineDepth) {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := s.pipeline(func(pipe redis.Pipeliner) {
			for _, m := range chunk {
				queue(pipe, dotted(m.Topic), m.Payload)
			}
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
