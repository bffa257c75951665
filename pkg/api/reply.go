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
	// maxPooledBytes keeps one page of images from pinning its buffer.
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

// list adds an array of n items, each appended by item.
func (b *body) list(name string, n int, item func(dst []byte, i int) []byte) *body {
	dst := append(b.key(name).json, '[')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, i)
	}
	b.json = append(dst, ']')
	return b
}

// send writes the answer and gives up the body. It returns nil, to end a Handler.
func (b *body) send(w http.ResponseWriter) error {
	b.json = append(b.json, '}')
	send(w, b.status, b.json)
	if cap(b.json) <= maxPooledBytes {
		bodies.Put(b)
	}
	return nil
}

func send(w http.ResponseWriter, status int, document []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(document)))
	w.WriteHeader(status)
	_, _ = w.Write(document) // a failure means that the caller has left
}
