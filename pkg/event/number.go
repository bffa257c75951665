package event

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// Number is a float or an exact 128-bit integer, so that sums of 64-bit
// readings keep every digit. Arithmetic that involves a float gives a float.
// The zero value is the integer 0.
type Number struct {
	high    int64
	low     uint64 // a float's bits
	isFloat bool
}

// Int makes an integer Number.
func Int(v int64) Number { return Number{high: v >> 63, low: uint64(v)} }

// Uint makes an integer Number.
func Uint(v uint64) Number { return Number{low: v} }

// Int128 makes the integer high×2⁶⁴ + low.
func Int128(high int64, low uint64) Number { return Number{high: high, low: low} }

// Float makes a float Number.
func Float(v float64) Number { return Number{low: math.Float64bits(v), isFloat: true} }

// IsFloat reports whether n is a float rather than an integer.
func (n Number) IsFloat() bool { return n.isFloat }

// Int128 is the inverse of the function of that name. n must be an integer.
func (n Number) Int128() (high int64, low uint64) { return n.high, n.low }

func (n Number) fitsInt64() bool { return n.high == int64(n.low)>>63 }

// Float64 is the float nearest to n.
func (n Number) Float64() float64 {
	switch {
	case n.isFloat:
		return math.Float64frombits(n.low)
	case n.fitsInt64():
		return float64(int64(n.low))
	}
	f, _ := n.big().Float64()
	return f
}

func (n Number) big() *big.Int {
	v := big.NewInt(n.high)
	return v.Lsh(v, 64).Add(v, new(big.Int).SetUint64(n.low))
}

// Add returns n + o.
func (n Number) Add(o Number) Number {
	if n.isFloat || o.isFloat {
		return Float(n.Float64() + o.Float64())
	}
	low, carry := bits.Add64(n.low, o.low, 0)
	return Number{high: n.high + o.high + int64(carry), low: low}
}

// Sub returns n - o.
func (n Number) Sub(o Number) Number {
	if n.isFloat || o.isFloat {
		return Float(n.Float64() - o.Float64())
	}
	low, borrow := bits.Sub64(n.low, o.low, 0)
	return Number{high: n.high - o.high - int64(borrow), low: low}
}

// Compare returns -1, 0 or 1 as n is below, equal to or above o.
func (n Number) Compare(o Number) int {
	if n.isFloat || o.isFloat {
		return cmp.Compare(n.Float64(), o.Float64())
	}
	return cmp.Or(cmp.Compare(n.high, o.high), cmp.Compare(n.low, o.low))
}

// Append appends the shortest text that gives n back. It is a JSON number
// unless n is infinite or NaN, as an overflowed sum can be.
func (n Number) Append(dst []byte) []byte {
	switch {
	case n.isFloat:
		f, format := n.Float64(), byte('f')
		if size := math.Abs(f); size >= 1 && size < 1e9 {
			if millionths := int64(size*1e6 + 0.5); float64(millionths)/1e6 == size {
				return appendMillionths(dst, f < 0, millionths)
			}
		}
		if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
			format = 'e'
		}
		return strconv.AppendFloat(dst, f, format, -1, 64)
	case n.fitsInt64():
		return strconv.AppendInt(dst, int64(n.low), 10)
	}
	return n.big().Append(dst, 10)
}

// appendMillionths writes the short decimals that sensors give in a third of strconv's time.
// With at most 15 digits, no shorter text can stand for the same float.
func appendMillionths(dst []byte, negative bool, millionths int64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	dst = strconv.AppendInt(dst, millionths/1e6, 10)
	rest := uint32(millionths % 1e6)
	if rest != 0 {
		dst = append(dst, '.')
	}
	for ; rest != 0; rest = rest % 1e5 * 10 {
		dst = append(dst, '0'+byte(rest/1e5))
	}
	return dst
}

func (n Number) String() string { return string(n.Append(nil)) }
