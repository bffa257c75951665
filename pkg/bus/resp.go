package bus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The replies that carry messages are read here, item by item, because go-redis holds a whole reply in
// memory, and one value may be 512 MiB.

var errMalformedReply = errors.New("the server does not speak Redis; check MessageBus.Type, Protocol and Port")

// A redisError is an error reply. The connection outlives it.
type redisError string

func (e redisError) Error() string { return "Redis answered: " + string(e) }

// respReader reads RESP2. It keeps its first error, and gives zero values from then on.
type respReader struct {
	*bufio.Reader
	err error
}

// header reads an item's first line. n is an integer's value, or a string's or array's length (0 for null).
// hasBody is true when a string's bytes follow.
func (r *respReader) header() (kind byte, n int, hasBody bool) {
	if r.err != nil {
		return 0, 0, false
	}
	line, err := r.ReadSlice('\n')
	if err != nil {
		r.err = err
		return 0, 0, false
	}
	kind, text := line[0], bytes.TrimSpace(line[1:])
	switch kind {
	case '+':
	case '-':
		r.err = redisError(text)
	case '*', '$', ':':
		if n, err = strconv.Atoi(string(text)); err != nil {
			r.err = errMalformedReply
			return 0, 0, false
		}
	default:
		r.err = errMalformedReply
	}
	return kind, max(n, 0), kind == '$' && n >= 0
}

func (r *respReader) expect(want byte) (n int, hasBody bool) {
	kind, n, hasBody := r.header()
	if r.err == nil && kind != want {
		r.err = errMalformedReply
		return 0, false
	}
	return n, hasBody
}

// each calls read once for each element of an array.
func (r *respReader) each(read func()) {
	for n := r.array(); n > 0 && r.err == nil; n-- {
		read()
	}
}

func (r *respReader) array() int {
	n, _ := r.expect('*')
	return n
}

// payload reads a string, cut if it is oversized, and its true size.
func (r *respReader) payload() (payload []byte, size int) {
	size, hasBody := r.expect('$')
	if hasBody {
		payload, r.err = readPayload(r, size)
		r.discard(len("\r\n"))
	}
	return payload, size
}

func (r *respReader) text() string {
	text, _ := r.payload()
	return string(text)
}

// skip passes over whole items.
func (r *respReader) skip(items int) {
	for ; items > 0 && r.err == nil; items-- {
		switch kind, n, hasBody := r.header(); {
		case hasBody:
			r.discard(n)
			r.discard(len("\r\n"))
		case kind == '*':
			items += n
		}
	}
}

func (r *respReader) discard(n int) {
	if r.err == nil {
		_, r.err = r.Discard(n)
	}
}

// isRefusal reports whether err is an error reply with this code.
func isRefusal(err error, code string) bool {
	reply, ok := errors.AsType[redisError](err)
	return ok && strings.HasPrefix(string(reply), code)
}

// forgive clears an error reply with this code, and reports whether there was one.
func (r *respReader) forgive(code string) bool {
	if !isRefusal(r.err, code) {
		return false
	}
	r.err = nil
	return true
}

// writeCommand buffers a command. Errors show at the flush.
func writeCommand(w *bufio.Writer, args ...string) {
	_, _ = fmt.Fprintf(w, "*%d\r\n", len(args))
	for _, arg := range args {
		_, _ = fmt.Fprintf(w, "$%d\r\n%s\r\n", len(arg), arg)
	}
}
