// Package record reads and writes the primitives that stored values are made
// of: varints, length-prefixed strings, spans, numbers and summaries.
package record

import (
	"encoding/binary"
	"errors"
	"math"
	"unsafe"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// ErrMalformed marks bytes that no writer of ours produced.
var ErrMalformed = errors.New("malformed record")

// AppendCount appends a non-negative integer as a uvarint.
func AppendCount[T int | int64 | uint64](dst []byte, n T) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

// AppendText appends text after its length.
func AppendText[T string | []byte](dst []byte, text T) []byte {
	return append(AppendCount(dst, len(text)), text...)
}

// AppendSpan appends s as its distance from base and its width.
func AppendSpan(dst []byte, s event.Span, base int64) []byte {
	return binary.AppendUvarint(binary.AppendVarint(dst, s.Start-base), uint64(s.End-s.Start))
}

// The first byte of a stored number. From decimalNumber on, it is a float that
// a power of ten, the byte less decimalNumber, makes an integer.
const (
	floatNumber = iota
	smallInteger
	wideInteger
	decimalNumber
	mostDecimals = 15
)

// AppendNumber appends n after a byte that gives its kind.
func AppendNumber(dst []byte, n event.Number) []byte {
	if n.IsFloat() {
		const shorterThanAFloat = 1 << 48
		for decimals := range mostDecimals + 1 {
			scaled := math.Round(n.Float64() * math.Pow10(decimals))
			if math.Abs(scaled) < shorterThanAFloat && Decimal(int64(scaled), decimals) == n {
				return binary.AppendVarint(append(dst, byte(decimalNumber+decimals)), int64(scaled))
			}
		}
		return binary.BigEndian.AppendUint64(append(dst, floatNumber), math.Float64bits(n.Float64()))
	}
	high, low := n.Int128()
	if high == int64(low)>>63 {
		return binary.AppendVarint(append(dst, smallInteger), int64(low))
	}
	return binary.AppendUvarint(binary.AppendVarint(append(dst, wideInteger), high), low)
}

// Decimal is the float that has those digits, that many of them after the point.
func Decimal(digits int64, decimals int) event.Number {
	return event.Float(float64(digits) / math.Pow10(decimals))
}

// AppendSummary appends s, which describes readings in span.
func AppendSummary(dst []byte, s event.Summary, span event.Span) []byte {
	dst = AppendCount(AppendCount(dst, s.Count), s.Skipped)
	if s.Count == 0 {
		return dst
	}
	for _, n := range [...]event.Number{s.Min, s.Max, s.Sum, s.First, s.Last} {
		dst = AppendNumber(dst, n)
	}
	return AppendCount(AppendCount(dst, s.FirstAt-span.Start), span.End-s.LastAt)
}

// String views b as a string. b must never change afterwards.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Reader takes values off the front of a buffer. After the first fault every
// read gives zero, so callers check Err once. What it returns shares the
// buffer's memory, which must never change.
type Reader struct {
	rest []byte
	bad  bool
}

// NewReader reads data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// Require records a fault unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.rest, r.bad = nil, true
	}
}

// Err returns ErrMalformed if any read has failed.
func (r *Reader) Err() error {
	if r.bad {
		return ErrMalformed
	}
	return nil
}

// Rest returns the bytes not yet read.
func (r *Reader) Rest() []byte { return r.rest }

// Uint reads a uvarint.
func (r *Reader) Uint() uint64 {
	v, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.Require(false)
		return 0
	}
	r.rest = r.rest[size:]
	return v
}

// Int reads a zig-zag varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Count reads a uvarint of at most limit.
func (r *Reader) Count(limit int) int {
	v := r.Uint()
	if limit < 0 || v > uint64(limit) {
		r.Require(false)
		return 0
	}
	return int(v)
}

// Items reads the length of a list whose items each take a byte or more.
func (r *Reader) Items() int { return r.Count(len(r.rest)) }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Take reads n bytes.
func (r *Reader) Take(n int) []byte {
	if n > len(r.rest) {
		r.Require(false)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// Bytes reads what AppendText wrote.
func (r *Reader) Bytes() []byte { return r.Take(r.Items()) }

// Text reads what AppendText wrote.
func (r *Reader) Text() string { return String(r.Bytes()) }

// Span reads what AppendSpan wrote.
func (r *Reader) Span(base int64) event.Span {
	start := base + r.Int()
	return event.Span{Start: start, End: start + int64(r.Uint())}
}

// Number reads what AppendNumber wrote.
func (r *Reader) Number() event.Number {
	switch kind := int(r.Byte()); kind {
	case floatNumber:
		if b := r.Take(8); len(b) == 8 {
			return event.Float(math.Float64frombits(binary.BigEndian.Uint64(b)))
		}
	case smallInteger:
		return event.Int(r.Int())
	case wideInteger:
		return event.Int128(r.Int(), r.Uint())
	default:
		if kind <= decimalNumber+mostDecimals {
			return Decimal(r.Int(), kind-decimalNumber)
		}
	}
	r.Require(false)
	return event.Number{}
}

// Summary reads what AppendSummary wrote.
func (r *Reader) Summary(span event.Span) event.Summary {
	s := event.Summary{Count: int64(r.Uint()), Skipped: int64(r.Uint())}
	if s.Count > 0 {
		s.Min, s.Max, s.Sum, s.First, s.Last = r.Number(), r.Number(), r.Number(), r.Number(), r.Number()
		s.FirstAt, s.LastAt = span.Start+int64(r.Uint()), span.End-int64(r.Uint())
	}
	return s
}
