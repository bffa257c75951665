package expression

import (
	"bytes"
	"math/big"
	"strconv"
)

// Binary floats hold few decimals exactly, so (98.6 - 32) / 1.8 comes out as 36.99999999999999.
// A result that is to be stored, and looks like that, is worked out again with the decimals as they were written.

var decimalOperators = map[string]func(z, x, y *big.Rat) *big.Rat{
	"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo,
}

// EvalDecimal is Eval without the noise that binary arithmetic leaves in a result's last digits.
func (x *Expression) EvalDecimal(s *Scope) (any, error) {
	result, err := x.Eval(s)
	if f, ok := result.(float64); !ok || !looksNoisy(f) {
		return result, err
	}
	again, err := s.run(x.decimal)
	if f, ok := again.(float64); ok && err == nil {
		return f, nil
	}
	return result, nil
}

// looksNoisy reports whether a number has many digits, with a run of nines or zeros among them.
func looksNoisy(f float64) bool {
	const manyDigits = 10
	var buffer [32]byte
	digits, _, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64), []byte("e"))
	return len(digits) > manyDigits && (bytes.Contains(digits, []byte("999")) || bytes.Contains(digits, []byte("000")))
}

// operateOnDecimals is operate, with each float taken as its shortest decimal.
func operateOnDecimals(name string, a, b any) (any, error) {
	x, y := decimalOf(a), decimalOf(b)
	if x == nil || y == nil || x.IsInt() && y.IsInt() || y.Sign() == 0 {
		return operate(name, a, b)
	}
	result, _ := decimalOperators[name](x, x, y).Float64()
	return result, nil
}

// decimalOf returns nil unless the value is a finite number.
func decimalOf(value any) *big.Rat {
	f, ok := Float(value)
	if !ok {
		return nil
	}
	decimal, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
	return decimal
}
