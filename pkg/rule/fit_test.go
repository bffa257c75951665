package rule_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each integer type, alone and as an array, takes its least and greatest value and refuses the next.
func TestConversionsHoldAtTheEndsOfEachType(t *testing.T) {
	r, sent := newRig(t, `{"name": "a", "check": "true"}`), 0
	convert := func(value, valueType, text string) string {
		require.NoError(t, r.Update(parse(t, fmt.Sprintf(`{"name": "a", "set": {"value": %q, "valueType": %q}}`, value, valueType))))
		r.send(at(sent, "t String "+text))
		reading := r.events()[sent].Readings[0]
		sent++
		return reading.Type + " " + reading.Value + reading.Flags
	}
	one := big.NewInt(1)
	for _, bits := range []uint{8, 16, 32, 64} {
		half := new(big.Int).Lsh(one, bits-1)
		for kind, ends := range map[string][2]*big.Int{
			"Int":  {new(big.Int).Neg(half), new(big.Int).Sub(half, one)},
			"Uint": {new(big.Int), new(big.Int).Sub(new(big.Int).Lsh(one, bits), one)},
		} {
			for i, outward := range []string{" - 1", " + 1"} {
				name, end := fmt.Sprint(kind, bits), ends[i].String()
				require.Equal(t, name+" "+end, convert("int(value)", name, end))
				require.Equal(t, name+"Array ["+end+", 1]", convert("[int(value), 1]", name+"Array", end))
				require.Equal(t, "String "+end+"rule-error:a", convert("int(value)"+outward, name, end))
				require.Equal(t, "String "+end+"rule-error:a", convert("[int(value)"+outward+"]", name+"Array", end))
			}
		}
	}
	for _, c := range [][4]string{
		{"float(value)", "Float32", "3.4028235e38", "Float32 3.4028235e+38"},
		{"float(value)", "Float32", "3.5e38", "String 3.5e38rule-error:a"},
		{"float(value)", "Float32", "0.123456789", "Float32 0.12345679"},
		{"float(value)", "Float64", "1.7976931348623157e308", "Float64 1.7976931348623157e+308"},
		{"float(value)", "Float64", "5e-324", "Float64 5e-324"},
		{"float(value)", "Int8", "-2.5", "Int8 -3"},
		{"float(value)", "Uint8", "-0.4", "Uint8 0"},
		{"[float(value), 1]", "Float32Array", "0.1", "Float32Array [0.1, 1]"},
		{"[float(value)]", "Float64Array", "1e-7", "Float64Array [1e-07]"},
		{"value == 'on'", "Bool", "on", "Bool true"},
		{"[value == 'on', false]", "BoolArray", "on", "BoolArray [true, false]"},
		{"string(int(value) + 1)", "String", "18446744073709551615", "String 18446744073709551616"},
		{"{a: int(value)}", "Object", "9007199254740993", `Object {"a":9007199254740993}`},
		{"[{a: value}]", "ObjectArray", "x", `ObjectArray [{"a":"x"}]`},
	} {
		require.Equal(t, c[3], convert(c[0], c[1], c[2]), c[0])
	}
}
