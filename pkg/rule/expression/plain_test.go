package expression

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomNumber(r *rand.Rand, depth int) string {
	switch r.IntN(2 + 3*min(depth, 1)) {
	case 0:
		return pick(r, "value", "value", "previous", "elapsed", "unchangedFor", "lastPassed", "sincePassed")
	case 1:
		return pick(r, "0", "1", "3", "-2", "0.5", "1e308", "2000000000")
	case 2:
		return pick(r, "-", "abs", "round", "floor", "ceil") + "(" + randomNumber(r, depth-1) + ")"
	}
	return "(" + randomNumber(r, depth-1) + pick(r, " + ", " - ", " * ", " / ") + randomNumber(r, depth-1) + ")"
}

func randomCondition(r *rand.Rand, depth int) string {
	switch r.IntN(1 + 2*min(depth, 1)) {
	case 0:
		return randomNumber(r, 2) + pick(r, " < ", " <= ", " > ", " >= ", " == ", " != ") + randomNumber(r, 1)
	case 1:
		return pick(r, "!(", "not (") + randomCondition(r, depth-1) + ")"
	}
	return "(" + randomCondition(r, depth-1) + pick(r, " && ", " || ", " and ", " or ") + randomCondition(r, depth-1) + ")"
}

func TestPlainConditionsAgreeWithTheLibrary(t *testing.T) {
	r, plain := rand.New(rand.NewPCG(1, 2)), 0
	var scope Scope
	for range 600 {
		text := randomCondition(r, 2)
		x, err := Condition(text)
		require.NoError(t, err, text)
		library := *x
		library.plain = nil
		for range 30 {
			reading := &event.Reading{
				Type: pick(r, "Float64", "Float64", "Float32", "Int64", "Uint8", "String", "Bool", "Int8Array"), Origin: 2e18,
				Value: pick(r, "0", "-0", "1", "3", "-2", "2.5", "5.000000e-01", "NaN", "-Inf", "9007199254740993", "x"),
				Kind:  pick(r, event.Text, event.Text, event.Text, event.Text, event.Null),
			}
			scope.Set(&event.Event{}, reading)
			for range 2 { // as for two rules, each with its own past
				earlier := []any{0.0, 1.0, 3.0, -2.5, math.Inf(1), nil, "x", fromInt(1 << 60)}
				past := Memory{Value: pick(r, earlier...), Passed: pick(r, earlier...), Origin: 2e18 - 1e9, Since: 2e18 - 3e9, PassedOrigin: 2e18 - 5e8}
				var fresh Scope
				fresh.Set(&event.Event{}, reading)
				fresh.SetPast(past)
				scope.SetPast(past)
				require.Equal(t, fmt.Sprint(library.Test(&fresh)), fmt.Sprint(x.Test(&scope)), "%s on %v after %v", text, reading, past)
				if x.plain != nil && scope.loadNumbers(x.uses) {
					plain++
				}
			}
		}
	}
	require.Greater(t, plain, 5000)
}

func TestAPlainConditionAllocatesNothing(t *testing.T) {
	x, err := Condition("-1e6 < value < 1e6 && abs(value - previous) < 5")
	require.NoError(t, err)
	var scope Scope
	reading, past := &event.Reading{Type: "Float64", Value: "2.153000e+01"}, Memory{Value: 20.5}
	require.Zero(t, testing.AllocsPerRun(100, func() {
		scope.Set(nil, reading)
		scope.SetPast(past)
		if holds, _ := x.Test(&scope); !holds {
			t.Fail()
		}
	}))
}
