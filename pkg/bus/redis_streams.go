package bus

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/go-redis/redis/v7"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	envelopeField = "envelope"
	keptEnvelopes = 10_000
	// readCount is how many entries one read asks for, over all streams.
	readCount = 2048
	// scanCount is how many keys or pending entries one command goes through.
	scanCount = 1000
	// streamPace lengthens the pause between small reads, as each read names every stream.
	streamPace = 50 * time.Microsecond
	// Redis announces no new stream, so we search its keys: every searchPause, or less often where
	// that would take more than one part in searchShare of the time.
	searchPause = time.Second
	searchShare = 50
	// newEntries is the cursor of a stream whose pending entries have all been read again.
	newEntries = ">"
)

// redisStreams reads every stream whose key matches a topic, in a consumer group named by ClientId.
type redisStreams struct {
	*redisSession
	streams map[string]*stream
	unacked ledger[streamEntry]
}

type stream struct {
	key, topic string
	cursor     string
	// resumed is where the last read of pending entries began.
	resumed string
}

type streamEntry struct{ key, id string }

func openRedisStreams(l *link) (session, error) {
	s, err := openRedis(l)
	return &redisStreams{redisSession: s, streams: map[string]*stream{}}, err
}

func (s *redisStreams) receive() error {
	var nextSearch time.Time
	for s.listener.err == nil && s.ctx.Err() == nil {
		if began := time.Now(); !began.Before(nextSearch) {
			found, err := s.search()
			rest := max(searchPause, searchShare*time.Since(began))
			if err == nil {
				err = s.joinAll(found)
			}
			if err != nil {
				return err
			}
			nextSearch = time.Now().Add(rest)
			s.subscribed("Redis Streams")
		}
		wait := time.Until(nextSearch)
		if len(s.streams) > 0 && s.receiving() {
			before := s.client.traffic.in.Load()
			s.read(min(wait, s.keepAlive))
			if s.client.traffic.in.Load()-before >= pausedBytes {
				continue
			}
			wait = readPace + streamPace*time.Duration(len(s.streams))
		}
		pause.For(s.ctx, wait)
	}
	return s.listener.err
}

// search finds new streams. Their keys may part levels with dots, as EdgeX does on Redis, or with slashes.
func (s *redisStreams) search() (map[string]bool, error) {
	s.listener.do("PING") // with nothing to read, this alone shows a lost connection
	if s.listener.err != nil {
		return nil, s.listener.err
	}
	found := map[string]bool{}
	for _, filter := range s.client.topics {
		for _, pattern := range redisPatterns(filter) {
			match := strings.ReplaceAll(pattern, "/", "[./]")
			scan := redis.NewScanCmd(s.commands.Process, "scan", 0, "match", match, "count", scanCount, "type", "stream")
			_ = s.commands.Process(scan) // the iterator has its error
			keys := scan.Iterator()
			for keys.Next() {
				if s.streams[keys.Val()] == nil {
					found[keys.Val()] = true
				}
			}
			if err := s.check(keys.Err()); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// joinAll passes over the streams that we are not allowed to read. The next search finds them again.
func (s *redisStreams) joinAll(keys map[string]bool) error {
	var unread string
	for key := range keys {
		switch err := s.join(key); {
		case err == nil:
			s.streams[key] = &stream{key: key, topic: slashed(key), cursor: "0"}
		case isRefusal(err, "NOPERM") && strings.Contains(err.Error(), "key"):
			unread = max(unread, key)
		default:
			return err
		}
	}
	s.client.noteUnread(unread)
	return nil
}

func (c *Client) noteUnread(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key != "" && key != c.state.Unread {
		c.log.Warnf("Redis does not allow us to read the stream %.200q; the others are read", key)
	}
	c.state.Unread = key
}

// join starts a new group at the stream's first entry, so finding a stream late loses nothing.
// In an existing group it claims what any consumer has left pending.
func (s *redisStreams) join(key string) error {
	err := s.check(s.commands.XGroupCreate(key, s.clientID, "0").Err())
	if !isRefusal(err, "BUSYGROUP") {
		return err
	}
	for cursor := any("0"); cursor != "0-0"; {
		claim := s.commands.Do("XAUTOCLAIM", key, s.clientID, s.clientID, 0, cursor, "COUNT", scanCount, "JUSTID")
		reply, _ := claim.Val().([]any)
		if len(reply) == 0 {
			return s.check(cmp.Or(claim.Err(), errMalformedReply))
		}
		cursor = reply[0]
		if len(reply) > 2 {
			trimmedWhilePending, _ := reply[2].([]any)
			s.client.ignored.Add(int64(len(trimmedWhilePending)))
		}
	}
	return nil
}

func (s *redisStreams) read(wait time.Duration) {
	c := s.listener
	var keys, cursors []string
	for _, st := range s.streams {
		keys, cursors, st.resumed = append(keys, st.key), append(cursors, st.cursor), st.cursor
	}
	c.call(slices.Concat([]string{
		"XREADGROUP", "GROUP", s.clientID, s.clientID, "COUNT", strconv.Itoa(max(readCount/len(keys), 16)),
		"BLOCK", strconv.FormatInt(max(wait.Milliseconds(), 1), 10), "STREAMS",
	}, keys, cursors)...)
	c.each(func() {
		c.array()
		if st := s.streams[c.text()]; st != nil {
			c.each(func() { s.readEntry(st) })
		} else {
			c.skip(1)
		}
	})
	for _, st := range s.streams {
		if st.cursor == st.resumed {
			st.cursor = newEntries
		}
	}
}

// readEntry delivers an entry without the envelope field too, as an empty payload, so that it is seen.
func (s *redisStreams) readEntry(st *stream) {
	c := s.listener
	c.array()
	entry, m := streamEntry{st.key, c.text()}, Message{Topic: st.topic}
	fields := c.array() / 2
	for i := 0; i < fields && c.err == nil; i++ {
		if c.text() == envelopeField {
			m.Payload, m.Size = c.payload()
		} else {
			c.skip(1)
		}
	}
	if st.cursor != newEntries {
		st.cursor = entry.id
	}
	switch {
	case c.err != nil || !s.receiving():
	case fields == 0: // trimmed away while pending
		s.client.ignored.Add(1)
		c.err = s.xack([]streamEntry{entry})
	default:
		s.unacked.deliver(s.client, m, entry, c.socket.lastRead)
	}
}

func (s *redisStreams) ack(upTo Receipt) error { return s.xack(s.unacked.take(upTo, time.Now())) }

func (s *redisStreams) xack(entries []streamEntry) error {
	ids := map[string][]string{}
	for _, entry := range entries {
		ids[entry.key] = append(ids[entry.key], entry.id)
	}
	return s.pipeline(func(pipe redis.Pipeliner) {
		for key := range ids {
			pipe.XAck(key, s.clientID, ids[key]...)
		}
	})
}

func (s *redisStreams) publish(ctx context.Context, messages []Message) error {
	return s.add(ctx, messages, 0)
}

// publishEnvelope trims its stream, since nobody may ever read a service's telemetry and notices.
func (s *redisStreams) publishEnvelope(ctx context.Context, topic string, envelope types.MessageEnvelope) error {
	messages, err := inJSON(topic, envelope)
	if err != nil {
		return err
	}
	return s.add(ctx, messages, keptEnvelopes)
}

// add trims each stream to about that many entries, unless that is 0.
func (s *redisStreams) add(ctx context.Context, messages []Message, kept int64) error {
	return s.publishWith(ctx, messages, func(pipe redis.Pipeliner, key string, payload []byte) {
		pipe.XAdd(&redis.XAddArgs{Stream: key, MaxLenApprox: kept, Values: map[string]any{envelopeField: payload}})
	})
}
