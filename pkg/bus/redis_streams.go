package bus

import (
	"bufio"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	envelopeField = "envelope"
	keptEnvelopes = "10000"
	// readCount is how many entries one read asks for, over all streams.
	readCount = 2048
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
			found := s.search()
			rest := max(searchPause, searchShare*time.Since(began))
			s.joinAll(found)
			if s.listener.err != nil {
				break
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
func (s *redisStreams) search() map[string]bool {
	found := map[string]bool{}
	c := s.listener
	c.do("PING") // with nothing to search, this alone shows a lost connection
	for _, filter := range s.client.topics {
		for _, pattern := range redisPatterns(filter) {
			for cursor := ""; cursor != "0" && c.err == nil; {
				c.call("SCAN", max(cursor, "0"), "MATCH", strings.ReplaceAll(pattern, "/", "[./]"), "COUNT", "1000", "TYPE", "stream")
				c.array()
				cursor = c.text()
				c.each(func() {
					if key := c.text(); s.streams[key] == nil {
						found[key] = true
					}
				})
			}
		}
	}
	return found
}

// joinAll passes over the streams that we are not allowed to read. The next search finds them again.
func (s *redisStreams) joinAll(keys map[string]bool) {
	c, unread := s.listener, ""
	for key := range keys {
		s.join(key)
		isAboutKey := c.err != nil && strings.Contains(c.err.Error(), "key")
		if isAboutKey && c.forgive("NOPERM") {
			delete(s.streams, key)
			unread = max(unread, key)
		}
	}
	s.client.noteUnread(unread)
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
func (s *redisStreams) join(key string) {
	c := s.listener
	s.streams[key] = &stream{key: key, topic: slashed(key), cursor: "0"}
	c.do("XGROUP", "CREATE", key, s.clientID, "0")
	if !c.forgive("BUSYGROUP") {
		return
	}
	for cursor := "0"; cursor != "0-0" && c.err == nil; {
		c.call("XAUTOCLAIM", key, s.clientID, s.clientID, "0", cursor, "COUNT", "1000", "JUSTID")
		items := c.array()
		cursor = c.text()
		c.skip(1)
		if items > 2 {
			c.each(func() { // entries that were trimmed away while pending
				c.skip(1)
				s.client.ignored.Add(1)
			})
		}
	}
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
	keys := slices.Collect(maps.Keys(ids))
	return s.pipeline(len(keys), func(w *bufio.Writer, i int) {
		writeCommand(w, nil, append([]string{"XACK", keys[i], s.clientID}, ids[keys[i]]...)...)
	})
}

func (s *redisStreams) publish(ctx context.Context, messages []Message) error {
	return s.publishWith(ctx, messages, func(key string) []string { return []string{"XADD", key, "*", envelopeField} })
}

// publishEnvelope trims its stream, since nobody may ever read a service's telemetry and notices.
func (s *redisStreams) publishEnvelope(ctx context.Context, topic string, envelope types.MessageEnvelope) error {
	messages, err := inJSON(topic, envelope)
	if err != nil {
		return err
	}
	return s.publishWith(ctx, messages, func(key string) []string {
		return []string{"XADD", key, "MAXLEN", "~", keptEnvelopes, "*", envelopeField}
	})
}
