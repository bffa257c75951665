package api

import (
	"encoding/json"
	"net/http"
	"strconv"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	correlationHeader = "X-Correlation-ID"
	pieceBytes        = 256 << 10
	// maxPooledBytes keeps an image from pinning its buffer.
	maxPooledBytes = 1 << 20
)

// Fields are the members of a reply, beside apiVersion and statusCode.
type Fields map[string]any

// Reply writes an EdgeX-style answer. Long lists are cheaper built with a body.
func Reply(w http.ResponseWriter, status int, fields Fields) error {
	b := newBody(status)
	if len(fields) > 0 {
		members, err := json.Marshal(fields)
		if err != nil {
			return err
		}
		b.json = append(append(b.json, ','), members[1:len(members)-1]...)
	}
	return b.send(w)
}

// body is an EdgeX-style answer being appended to a pooled buffer.
type body struct {
	status int
	json   []byte // an object that is still open
}

var bodies = sync.Pool{New: func() any { return new(body) }}

func newBody(status int) *body {
	b := bodies.Get().(*body)
	b.status, b.json = status, append(b.json[:0], `{"apiVersion":"v3"`...)
	return b.int("statusCode", int64(status))
}

// key starts a member. The name must need no escaping.
func (b *body) key(name string) *body {
	b.json = append(append(append(b.json, `,"`...), name...), `":`...)
	return b
}

func (b *body) int(name string, value int64) *body {
	b.key(name)
	b.json = strconv.AppendInt(b.json, value, 10)
	return b
}

func (b *body) text(name, value string) *body {
	b.key(name)
	b.json = wire.AppendString(b.json, value)
	return b
}

// send writes the answer and gives up the body. It returns nil, to end a Handler.
func (b *body) send(w http.ResponseWriter) error {
	b.json = append(b.json, '}')
	send(w, b.status, b.json)
	b.release()
	return nil
}

// sendList is send, after adding an array of n items that item appends. A long
// answer leaves in pieces, so that it is never in memory whole.
func (b *body) sendList(w http.ResponseWriter, name string, n int, item func(dst []byte, i int) []byte) error {
	b.key(name)
	b.json = append(b.json, '[')
	begun := false
	for i := range n {
		if len(b.json) >= pieceBytes {
			if !begun {
				w.Header().Set("Content-Type", wire.ContentType)
				w.WriteHeader(b.status)
			}
			if err := writePiece(w, b.json); err != nil {
				return nil //nolint:nilerr // the caller has left
			}
			b.json, begun = b.json[:0], true
		}
		if i > 0 {
			b.json = append(b.json, ',')
		}
		b.json = item(b.json, i)
	}
	if b.json = append(b.json, ']'); !begun {
		return b.send(w)
	}
	_ = writePiece(w, append(b.json, '}')) // as in send
	b.release()
	return nil
}

func (b *body) release() {
	if cap(b.json) <= maxPooledBytes {
		bodies.Put(b)
	}
}

func send(w http.ResponseWriter, status int, document []byte) {
	w.Header().Set("Content-Type", wire.ContentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(document)))
	w.WriteHeader(status)
	_, _ = w.Write(document) // a failure means that the caller has left
}
