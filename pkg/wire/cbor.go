package wire

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/x448/float16"
)

// CBOR's major types, and the marks used with them (RFC 8949).
const (
	majorUnsigned = iota
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple

	infoIndefinite = 31
	breakCode      = 0xff
)

// wrapperDepth counts the envelope, request, event, list and reading around a value.
const wrapperDepth = 5

var errCBORShort = errors.New("invalid CBOR: it ends inside a value")

func isCBOR(text string) bool { return text[0]>>5 == majorMap || text[0]>>5 == majorTag }

// cborToJSON rewrites CBOR as JSON, so that one decoder serves both. Unlike a
// trip through Go maps it keeps the order of keys, in memory close to the input's size.
func cborToJSON(text string) (string, error) {
	c := cborReader{rest: text, out: make([]byte, 0, len(text)/3*4+len(text)/32+256)}
	if c.item(0); c.err == nil && c.rest != "" {
		c.err = errors.New("invalid CBOR: more bytes follow its end")
	}
	return asString(c.out), c.err
}

type cborReader struct {
	rest string
	out  []byte
	err  error
}

func (c *cborReader) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.rest = ""
}

func (c *cborReader) take(n uint64) string {
	if n > uint64(len(c.rest)) {
		c.fail(errCBORShort)
		return ""
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cborReader) head() (major, info byte, argument uint64) {
	first := c.take(1)
	if first == "" {
		return 0, 0, 0
	}
	major, info = first[0]>>5, first[0]&31
	switch {
	case info < 24:
		argument = uint64(info)
	case info < 28:
		for _, b := range asBytes(c.take(1 << (info - 24))) {
			argument = argument<<8 | uint64(b)
		}
	case info != infoIndefinite || major < majorBytes || major > majorMap:
		c.fail(fmt.Errorf("invalid CBOR: no value starts with 0x%02x", first[0]))
	}
	return major, info, argument
}

// hasMember reports whether a container has a member at index i.
func (c *cborReader) hasMember(info byte, count, i uint64) bool {
	if info == infoIndefinite && c.rest != "" && c.rest[0] == breakCode {
		c.take(1)
		return false
	}
	return c.err == nil && (info == infoIndefinite || i < count)
}

func (c *cborReader) content(major, info byte, size uint64) string {
	if info != infoIndefinite {
		return c.take(size)
	}
	var joined []byte
	for c.hasMember(info, 0, 0) {
		chunkMajor, chunkInfo, chunkSize := c.head()
		if chunkMajor != major || chunkInfo == infoIndefinite {
			c.fail(errors.New("invalid CBOR: a string holds a chunk of another type"))
		}
		joined = append(joined, c.take(chunkSize)...)
	}
	return asString(joined)
}

func (c *cborReader) item(depth int) {
	if depth > MaxDepth+wrapperDepth {
		c.fail(errTooDeep)
	} else if len(c.out) > 2*MaxSize {
		c.fail(ErrTooLarge)
	}
	switch major, info, argument := c.head(); major {
	case majorUnsigned:
		c.out = strconv.AppendUint(c.out, argument, 10)
	case majorNegative:
		c.integer(new(big.Int).SetUint64(argument), true)
	case majorBytes:
		c.out = appendBase64(c.out, c.content(major, info, argument))
	case majorText:
		c.out = AppendString(c.out, c.content(major, info, argument))
	case majorArray, majorMap:
		brackets := [...]string{majorArray: "[]", majorMap: "{}"}[major]
		c.out = append(c.out, brackets[0])
		for i := uint64(0); c.hasMember(info, argument, i); i++ {
			if i > 0 {
				c.out = append(c.out, ',')
			}
			if major == majorMap {
				c.key(depth + 1)
			}
			c.item(depth + 1)
		}
		c.out = append(c.out, brackets[1])
	case majorTag:
		c.tagged(argument, depth)
	default:
		c.simple(info, argument)
	}
}

func (c *cborReader) key(depth int) {
	if c.rest != "" && c.rest[0]>>5 >= majorArray && c.rest[0]>>5 <= majorTag {
		c.fail(errors.New("invalid CBOR: a map's key is neither text nor a number"))
	}
	start := len(c.out)
	if c.item(depth); c.err == nil && c.out[start] != '"' {
		c.out = AppendString(c.out[:start], string(c.out[start:]))
	}
	c.out = append(c.out, ':')
}

// tagged writes a big number's digits, and any other tag's content alone.
func (c *cborReader) tagged(tag uint64, depth int) {
	const positive, negative, mostBytes = 2, 3, 1024
	if tag != positive && tag != negative {
		c.item(depth + 1)
		return
	}
	major, info, size := c.head()
	if major != majorBytes || info == infoIndefinite || size > mostBytes {
		c.fail(fmt.Errorf("invalid CBOR: a big number must be a string of at most %d bytes", mostBytes))
	}
	c.integer(new(big.Int).SetBytes(asBytes(c.take(size))), tag == negative)
}

func (c *cborReader) integer(n *big.Int, negative bool) {
	if negative {
		n.Not(n)
	}
	c.out = n.Append(c.out, 10)
}

func (c *cborReader) simple(info byte, argument uint64) {
	switch info {
	case 20, 21:
		c.out = strconv.AppendBool(c.out, info == 21)
	case 22, 23:
		c.out = append(c.out, "null"...)
	case 25:
		c.float(float64(float16.Frombits(uint16(argument)).Float32()), 32)
	case 26:
		c.float(float64(math.Float32frombits(uint32(argument))), 32)
	case 27:
		c.float(math.Float64frombits(argument), 64)
	default:
		c.fail(fmt.Errorf("invalid CBOR: simple value %d has no meaning", argument))
	}
}

// float spells numbers as encoding/json does, and quotes those that JSON lacks.
func (c *cborReader) float(f float64, bits int) {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		c.out = AppendString(c.out, strconv.FormatFloat(f, 'g', -1, bits))
	case size != 0 && (size < 1e-6 || size >= 1e21):
		c.out = strconv.AppendFloat(c.out, f, 'e', -1, bits)
	default:
		c.out = strconv.AppendFloat(c.out, f, 'f', -1, bits)
	}
}
