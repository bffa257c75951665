package expression_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

const origin = 1_700_000_000_123_456_789

func scopeOf(valueType, value string) *expression.Scope {
	e := &event.Event{Device: "oven-1", Origin: origin, Tags: `{"line":7}`, Readings: []event.Reading{
		{Resource: "temp", Type: valueType, Value: value, Origin: origin, Units: "F", Tags: `{"serial":9007199254740993}`},
		{Resource: "fan speed", Type: "Int16", Value: "3"},
		{Resource: "doubted", Type: "Int16", Value: "4", Flags: "x"},
	}}
	if valueType == "Object" {
		e.Readings[0].Kind = event.Object
	}
	var s expression.Scope
	s.Set(e, &e.Readings[0])
	return &s
}

func eval(t *testing.T, s *expression.Scope, text string) (string, error) {
	t.Helper()
	x, err := expression.Compile(text)
	require.NoError(t, err, text)
	result, err := x.Eval(s)
	if err != nil {
		return "", err
	}
	out, err := expression.AppendJSON(nil, result)
	return string(out), err
}

func TestResults(t *testing.T) {
	for _, c := range [][4]string{
		{"Float32", "2.120000e+02", "(value - 32) / 1.8", "100"},
		{"Float64", "50.5", "0 <= value <= 100", "true"},
		{"Float64", "NaN", "value >= 0", "false"},
		{"Int8", "7", "value / 2", "3.5"},
		{"Int8", "7", "value % 4 == 3 && value in [1, 7]", "true"},
		{"Int8", "-7", "bitand(abs(value), 4) + bitshl(1, 4)", "20"},
		{"Int32", "2147483647", "value * value", "4611686014132420609"},
		{"Int64", "9007199254740991", "value + 2 - value", "2"},
		{"Int64", "-4503599627370497", "value + value - 1 - value - value", "-1"},
		{"Int8", "1", "9e15 + 9e15 + value - 9e15 - 9e15", "1"},
		{"Int8", "1", "2**52 + 2**52 + value - 2**52", "4503599627370497"},
		{"Int32", "1", "3600 * 1000000000 * value", "3600000000000"},
		{"Int64", "-9223372036854775808", "-value - 1", "9223372036854775807"},
		{"Uint64", "18446744073709551615", "value > 0 && value - 1 != value", "true"},
		{"Uint64", "18446744073709551615", "bitshr(value, 60)", "15"},
		{"Uint64", "18446744073709551615", "string(value / 5)", `"3689348814741910323"`},
		{"Uint64", "18446744073709551615", "min(max(1, abs(round(-value))), 1e20)", "18446744073709551615"},
		{"Bool", "true", "!value ? 1 : float(value) + 1", "2"},
		{"String", " 12 ", "int(value) + sqrt(4)", "14"},
		{"String", "9007199254740993", "int(value) + 2", "9007199254740995"},
		{"String", "E42", "value matches '^E[0-9]+$' ? lower(value) + units : ''", `"e42F"`},
		{"String", "a,b", "split(value, ',')[1]", `"b"`},
		{"Int16Array", `["1","2", 6]`, "[mean(value), value[2], count(value, # > 1), sum(value), len(value)]", "[3,6,2,9,3]"},
		{"StringArray", `["a,b"]`, "value", `["a,b"]`},
		{"Object", `{"a":{"b":[18446744073709551615]}}`, "{n: value.a.b[0] - 1, m: value.x?.y ?? 0}", `{"m":0,"n":18446744073709551614}`},
		{"Int32", "abc", "value", `"abc"`},
		{"Int8", "1", "origin + 3600e9", "1700003600123456789"},
		{"Int8", "1", "now > origin && origin == eventOrigin", "true"},
		{"Int8", "1", "[tags.serial, eventTags.line, device, resource, valueType, flags]", `[9007199254740993,7,"oven-1","temp","Int8",[]]`},
		{"Int8", "2", "readings.temp * readings['fan speed'] + (readings.doubted ?? 0)", "6"},
	} {
		got, err := eval(t, scopeOf(c[0], c[1]), c[2])
		require.NoError(t, err, c[2])
		require.Equal(t, c[3], got, c[2])
	}
}

func TestAConditionKeepsEveryDigitOfASum(t *testing.T) {
	x, err := expression.Condition("value + 2 - value == 2")
	require.NoError(t, err)
	holds, err := x.Test(scopeOf("Int64", "9007199254740991"))
	require.NoError(t, err)
	require.True(t, holds)
}

func TestPast(t *testing.T) {
	s := scopeOf("Float64", "5")
	for _, text := range []string{"value - previous", "elapsed > 1", "lastPassed + 1", "readings.doubted + 1"} {
		_, err := eval(t, s, text)
		require.ErrorIs(t, err, expression.ErrLacking, text)
	}
	s.SetPast(expression.Memory{Value: 5.0, Origin: origin - 5e8, Since: origin - 60e9, Passed: 4.0, PassedOrigin: origin - 90e9})
	got, err := eval(t, s, "[previous, previousOrigin, elapsed, unchangedFor, lastPassed, sincePassed]")
	require.NoError(t, err)
	require.Equal(t, "[5,1699999999623456789,0.5,60,4,90]", got)
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"value >":                       "line 1, column 7",
		"value > 0 &&\n  valu < 3":      "line 2, column 3: valu is no variable",
		"units > 3":                     "column 7: invalid operation",
		"value + 1.5 > 2 ? 'a' : 'b'":   "must give true or false, not text",
		" ":                             "empty",
		"date('2020') != nil":           "date is no variable",
		"timezone('UTC') != nil":        "timezone is no variable",
		"repeat('a', 9) == ''":          "repeat is no variable",
		"map(value, value) == []":       "map is no variable",
		"let a = value; a":              "let is not offered",
		"value in 0..100":               "column 11: ranges",
		"value matches units":           "in quotes",
		"value matches '('":             "missing closing )",
		"origin.String() == ''":         "only functions",
		"$env != nil":                   "$env is no variable",
		strings.Repeat("1+", 400) + "1": "nodes",
		strings.Repeat("(", 5000):       "limit of 4096",
	} {
		_, err := expression.Condition(text)
		require.ErrorAs(t, err, new(*expression.Error), text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestBounds(t *testing.T) {
	list := "[" + strings.Repeat("1,", 5000) + "1]"
	_, err := eval(t, scopeOf("Int8Array", list), "all(value, all(value, all(value, # > 0)))")
	require.ErrorContains(t, err, "the loops take more")

	long := strings.Repeat("a", 100_000)
	for _, text := range []string{"replace(value, 'a', value)", strings.Repeat("value + ", 20) + "value", "string(origin)" + strings.Repeat(" + value", 20)} {
		_, err = eval(t, scopeOf("String", long), text)
		require.ErrorContains(t, err, "memory budget", text)
	}
	_, err = eval(t, scopeOf("String", strings.Repeat(long, 11)), "value")
	require.ErrorContains(t, err, "larger than")
}

func FuzzEval(f *testing.F) {
	f.Add("abs(value - previous) < 5 || any(value, # % 2 == origin)", "[1,2]")
	f.Add("{a: -value.b[1:], c: bitshl(1, value.d)}", `{"b":[1,2],"d":3}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		x, err := expression.Compile(text)
		if err != nil {
			require.ErrorAs(t, err, new(*expression.Error))
			return
		}
		for _, valueType := range []string{"Object", "Uint64", "Float32Array", "String"} {
			if result, err := x.Eval(scopeOf(valueType, value)); err == nil {
				_, _ = expression.AppendJSON(nil, result)
			}
		}
	})
}
