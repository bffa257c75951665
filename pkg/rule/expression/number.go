package expression

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/expr-lang/expr/vm/runtime"
)

// A number is a float64 wherever that holds it exactly, and else a Wide. The library's
// own integers are no use here: they wrap around, on some gateways at 32 bits.

const (
	// MaxExact is the size from which a float64 may have lost a whole number's last digits.
	MaxExact = 1 << 53
	// large is the size below which no sum in an expression of maxNodes reaches MaxExact.
	large   = MaxExact >> 9
	maxBits = 128
)

// Wide is a whole number that is too large for a float64 to hold every digit of.
type Wide struct{ n *big.Int }

func (w Wide) String() string { return w.n.String() }

func fromInt(n int64) any {
	if -MaxExact < n && n < MaxExact {
		return float64(n)
	}
	return Wide{big.NewInt(n)}
}

func fromBig(n *big.Int) any {
	if bits := n.BitLen(); 53 < bits && bits <= maxBits {
		return Wide{n}
	}
	f, _ := n.Float64()
	return f
}

func parseInteger(text string) (any, bool) {
	if len(text) > maxBits/3 {
		return nil, false
	}
	n, ok := new(big.Int).SetString(text, 10)
	if !ok {
		return nil, false
	}
	return fromBig(n), true
}

// integer returns nil unless the value is a whole number whose every digit is known.
func integer(value any) *big.Int {
	switch v := value.(type) {
	case Wide:
		return v.n
	case int:
		return big.NewInt(int64(v))
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < MaxExact {
			return big.NewInt(int64(v))
		}
	}
	return nil
}

func narrow(value any) any {
	if w, ok := value.(Wide); ok {
		f, _ := w.n.Float64()
		return f
	}
	return value
}

// Float returns the float nearest to a result, if that is a number.
func Float(value any) (float64, bool) {
	switch v := narrow(value).(type) {
	case float64:
		return v, true
	case int:
		return float64(v), true
	}
	return 0, false
}

func toFloat(value any) (float64, error) {
	f, ok := Float(value)
	if !ok {
		return 0, fmt.Errorf("%s is not a number", Describe(value))
	}
	return f, nil
}

// An operator has a form for whole numbers, which returns nil to decline, and one for anything else.
type operator struct {
	whole func(x, y *big.Int) any
	other func(a, b any) any
}

func arithmetic(whole func(z, x, y *big.Int) *big.Int, other func(a, b any) any) operator {
	return operator{func(x, y *big.Int) any { return fromBig(whole(new(big.Int), x, y)) }, other}
}

func comparison(other func(a, b any) bool, orders ...int) operator {
	return operator{
		func(x, y *big.Int) any { return slices.Contains(orders, x.Cmp(y)) },
		func(a, b any) any { return other(a, b) },
	}
}

var power = operator{func(_, _ *big.Int) any { return nil }, func(a, b any) any { return runtime.Exponent(a, b) }}

var operators = map[string]operator{
	"+":  arithmetic((*big.Int).Add, runtime.Add),
	"-":  arithmetic((*big.Int).Sub, runtime.Subtract),
	"*":  arithmetic((*big.Int).Mul, runtime.Multiply),
	"/":  {quotient, func(a, b any) any { return runtime.Divide(a, b) }},
	"%":  {remainder, func(a, b any) any { return math.Mod(runtime.ToFloat64(a), runtime.ToFloat64(b)) }},
	"**": power,
	"^":  power,
	"<":  comparison(runtime.Less, -1),
	"<=": comparison(runtime.LessOrEqual, -1, 0),
	">":  comparison(runtime.More, 1),
	">=": comparison(runtime.MoreOrEqual, 0, 1),
	"==": comparison(runtime.Equal, 0),
	"!=": comparison(func(a, b any) bool { return !runtime.Equal(a, b) }, -1, 1),
}

func quotient(x, y *big.Int) any {
	if y.Sign() != 0 {
		if q, rest := new(big.Int).QuoRem(x, y, new(big.Int)); rest.Sign() == 0 {
			return fromBig(q)
		}
	}
	return nil
}

func remainder(x, y *big.Int) any {
	if y.Sign() == 0 {
		return nil
	}
	return fromBig(new(big.Int).Rem(x, y))
}

// operate may panic on the wrong kinds of value, as the library's operators do. Its machine recovers.
func operate(name string, a, b any) (any, error) {
	if name == "in" {
		if list, ok := b.([]any); ok {
			return slices.ContainsFunc(list, func(element any) bool { return Equal(a, element) }), nil
		}
		return runtime.In(a, b), nil
	}
	op := operators[name]
	if x, y := integer(a), integer(b); x != nil && y != nil {
		if result := op.whole(x, y); result != nil {
			return result, nil
		}
	}
	result := op.other(narrow(a), narrow(b))
	if text, ok := result.(string); ok && len(text) > MaxInput {
		return nil, errors.New("memory budget exceeded")
	}
	return result, nil
}

var shapers = map[string]func(float64) float64{"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "round": math.Round}

func shape(name string, value any) (any, error) {
	if w, ok := value.(Wide); ok && name == "abs" {
		return Wide{new(big.Int).Abs(w.n)}, nil
	} else if ok {
		return w, nil
	}
	f, err := toFloat(value)
	return shapers[name](f), err
}

func extreme(name string, values []any) (best any, err error) {
	beats := "<"
	if name == "max" {
		beats = ">"
	}
	best = values[0]
	for _, value := range values {
		if _, err := toFloat(value); err != nil {
			return nil, err
		}
		if better, _ := operate(beats, value, best); better == true {
			best = value
		}
	}
	return best, nil
}

// Equal reports whether two results are the same.
func Equal(a, b any) bool {
	_, aWide := a.(Wide)
	_, bWide := b.(Wide)
	if aWide || bWide {
		x, y := integer(a), integer(b)
		return x != nil && y != nil && x.Cmp(y) == 0
	}
	return runtime.Equal(a, b)
}
