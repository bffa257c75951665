package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/segmentio/asm/base64"
)

// scanner reads JSON in one pass and returns substrings of it. General JSON
// libraries spend more on a reading than all the rest of its way to the disk,
// so they get only the rare work: escapes and compaction.
//
// The first error sticks and moves the scanner to the end, so loops stop.
type scanner struct {
	text   string
	pos    int
	err    error
	spaced bool // white space was skipped since raw last cleared this
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.text)
}

func (s *scanner) expected(what string) {
	switch {
	case s.err != nil:
	case s.pos >= len(s.text):
		s.fail(fmt.Errorf("invalid JSON: it ends where %s should follow", what))
	default:
		s.fail(fmt.Errorf("invalid JSON: expected %s at byte %d, found %q", what, s.pos, s.text[s.pos:s.pos+1]))
	}
}

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for s.pos < len(s.text) {
		c := s.text[s.pos]
		if c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
			return c
		}
		s.pos++
		s.spaced = true
	}
	return 0
}

// open enters an object or an array, and reports whether it has a member.
func (s *scanner) open(opener byte, what string) bool {
	if s.peek() != opener {
		s.expected(what)
		return false
	}
	s.pos++
	if s.peek() == opener+2 { // '}' and ']' stand two after their openers
		s.pos++
		return false
	}
	return true
}

// more reports whether another member follows, and leaves the container if none does.
func (s *scanner) more(closer byte) bool {
	c := s.peek()
	if c != ',' && c != closer {
		s.expected("',' or '" + string(closer) + "'")
		return false
	}
	s.pos++
	return c == ','
}

func (s *scanner) key() string {
	key := s.str()
	if s.peek() != ':' {
		s.expected("':'")
		return ""
	}
	s.pos++
	return key
}

// plainEnd returns the index of the first quote, backslash, control character
// or non-ASCII byte of text at or after i, or len(text).
func plainEnd(text string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		b := text[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// Each subtraction sets the high bit of a byte that it wraps; a borrow spoils only later bytes.
		if special := (w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) & highs; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(text) && isPlain[text[i]] {
		i++
	}
	return i
}

var isPlain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// str reads a string. Invalid UTF-8 and lone surrogates become U+FFFD, as in EdgeX.
func (s *scanner) str() string {
	if s.peek() != '"' {
		s.expected("a string")
		return ""
	}
	start := s.pos + 1
	end := plainEnd(s.text, start)
	if end < len(s.text) && s.text[end] == '"' {
		s.pos = end + 1
		return s.text[start:end]
	}
	return s.unusualStr(start, end)
}

func (s *scanner) unusualStr(start, end int) string {
	escaped := false
	for end < len(s.text) && s.text[end] != '"' && s.text[end] >= ' ' {
		if s.text[end] == '\\' {
			escaped = true
			end++
		}
		end = plainEnd(s.text, end+1)
	}
	if s.pos = end; end >= len(s.text) || s.text[end] != '"' {
		s.expected("the end of a string")
		return ""
	}
	s.pos++
	if text := s.text[start:end]; !escaped && utf8.ValidString(text) {
		return text
	}
	var text string
	if err := json.Unmarshal(asBytes(s.text[start-1:s.pos]), &text); err != nil {
		s.fail(fmt.Errorf("invalid JSON: string at byte %d: %w", start-1, err))
	}
	return text
}

// base64 reads a string of base64. It leaves any other value unread and reports false.
func (s *scanner) base64() (string, bool) {
	if s.peek() != '"' {
		return "", false
	}
	start := s.pos
	if text, _, closed := strings.Cut(s.text[start+1:], `"`); closed {
		if data, ok := s.fromBase64(text); ok {
			s.pos += len(text) + 2
			return data, true
		}
	}
	data, ok := s.fromBase64(s.str()) // some encoders escape the slash
	if !ok && s.err == nil {
		s.pos = start
	}
	return data, ok
}

func (s *scanner) fromBase64(text string) (string, bool) {
	data := make([]byte, base64.StdEncoding.DecodedLen(len(text)))
	n, err := base64.StdEncoding.Decode(data, asBytes(text))
	return asString(data[:n]), err == nil
}

// null reads a null, if that is what comes next.
func (s *scanner) null() bool {
	if s.peek() != 'n' {
		return false
	}
	s.skip(0)
	return true
}

// verbatim reads any value and returns its text as it stands, but for invalid UTF-8.
func (s *scanner) verbatim() string {
	s.peek()
	start := s.pos
	s.spaced = false
	if s.skip(0); s.err != nil {
		return ""
	}
	return strings.ToValidUTF8(s.text[start:s.pos], "\ufffd")
}

// raw reads any value and returns it without white space, so that it fits on one line.
func (s *scanner) raw() string {
	text := s.verbatim()
	if !s.spaced || s.err != nil {
		return text
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, asBytes(text)); err != nil {
		s.fail(err)
	}
	return asString(compact.Bytes())
}

var errTooDeep = fmt.Errorf("a value is nested deeper than the limit of %d levels", MaxDepth)

func (s *scanner) skip(depth int) {
	switch c := s.peek(); {
	case c == '"':
		s.str()
	case (c == '{' || c == '[') && depth == MaxDepth:
		s.fail(errTooDeep)
	case c == '{' || c == '[':
		for more := s.open(c, ""); more; more = s.more(c + 2) {
			if c == '{' {
				s.key()
			}
			s.skip(depth + 1)
		}
	default:
		n := scalarLen(s.text[s.pos:])
		if s.pos += n; n == 0 {
			s.expected("a value")
		}
	}
}

// membersLeft counts the rest of an array of objects, up to most, and does not move. It stops at a fault.
func (s *scanner) membersLeft(most int) (n int) {
	ahead := *s
	for more := true; more && n < most; more = ahead.more(']') {
		ahead.skip(-1) // a member's values may be MaxDepth deep
		n++
	}
	return n
}

func scalarLen(text string) int {
	for _, word := range [...]string{"null", "true", "false"} {
		if strings.HasPrefix(text, word) {
			return len(word)
		}
	}
	return numberLen(text)
}

// numberLen returns the length of the JSON number that text starts with, or 0.
func numberLen(text string) int {
	digitsEnd := func(i int) int {
		for i < len(text) && text[i]-'0' <= 9 {
			i++
		}
		return i
	}
	has := func(i int, a, b byte) bool { return i < len(text) && (text[i] == a || text[i] == b) }
	start := 0
	if has(0, '-', '-') {
		start++
	}
	end := digitsEnd(start)
	if end == start || (text[start] == '0' && end > start+1) {
		return 0
	}
	if has(end, '.', '.') {
		start = end + 1
		end = digitsEnd(start)
	}
	if end > start && has(end, 'e', 'E') {
		if start = end + 1; has(start, '+', '-') {
			start++
		}
		end = digitsEnd(start)
	}
	if end == start {
		return 0
	}
	return end
}
