package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSpaceAroundAPatternIsTrimmed(t *testing.T) {
	r := rigWithRules(t, `{"name": "a", "device": "meter ", "profile": " p", "resource": "amp*\t", "check": "false", "onFail": "drop"}`)
	r.measure(0, "amps=20", "volts=230")
	r.expectReadings("volts=230")
	blank := r.Call(http.MethodPut, "rule/name/a", `{"device": " ", "check": "false", "onFail": "drop"}`)
	require.Contains(t, string(blank.Expect(http.StatusBadRequest).Body), `"field":"device"`)
}

func TestArithmeticGivesTheDecimalResult(t *testing.T) {
	for _, c := range [][3]string{
		{"(value - 32) / 1.8", "98.6", "37"},
		{"(value - 32) / 1.8", "32.9", "0.5"},
		{"(value - 32) / 1.8", "100", "37.77777777777778"},
		{"value * 3.6", "1.1", "3.96"},
		{"value > 0 ? value * 0.1 : 0", "3", "0.3"},
		{"readings.a - 20", "20.1", "0.1"},
		{"value * 0.001", "1000000000000.1", "1000000000.0001"},
		{"value * 2", "0.1234567890000001", "0.2469135780000002"},
	} {
		r := rigWithRules(t, `{"name": "a", "set": {"value": "`+c[0]+`"}}`)
		r.measure(0, "a="+c[1])
		r.expectReadings("a=" + c[2])
	}
}
