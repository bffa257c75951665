package event

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPatterns(t *testing.T) {
	for pattern, names := range map[Pattern][2][]string{
		"":         {{"", "a"}},
		"*":        {{"", "a/b"}},
		"oven":     {{"oven"}, {"oven-1", "Oven", ""}},
		"oven-*":   {{"oven-", "oven-1/a"}, {"oven", "my-oven-1"}},
		"a*b*a":    {{"aba", "abba", "a-b-b-a"}, {"ab", "aa", "abab"}},
		"a*a":      {{"aa"}, {"a"}},
		"tag[0]?*": {{"tag[0]?x"}, {"tag0x"}},
	} {
		for i, some := range names {
			for _, name := range some {
				require.Equal(t, i == 0, pattern.Matches(name), "%q and %q", pattern, name)
			}
		}
	}
}

func TestIntegersKeepEveryDigit(t *testing.T) {
	largest := Uint(math.MaxUint64)
	require.Equal(t, "36893488147419103230", largest.Add(largest).String())
	require.Equal(t, "-27670116110564327423", Int(math.MinInt64).Sub(largest).String())
	require.Equal(t, 1, Int(1<<53+1).Compare(Int(1<<53)))
	require.Equal(t, -1, Int(-1).Compare(largest))
	require.Equal(t, "1.5", Int(1).Add(Float(0.5)).String())
}

func TestAFlagIsAddedOnce(t *testing.T) {
	r := Reading{Type: "Int8", Value: "1"}
	r.Flag("a,b")
	r.Flag("c")
	r.Flag("a,b")
	require.Equal(t, "a b,c", r.Flags)
	_, ok := r.Number()
	require.False(t, ok)
}

func TestFloatsAreWrittenAsStrconvWritesThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		value := float64(r.Int64N(2e15)-1e15) / math.Pow10(r.IntN(16))
		if r.IntN(2) == 0 {
			value = math.Round(value*1000) / 1000
		}
		if math.Abs(value) >= 1e-6 {
			require.Equal(t, strconv.FormatFloat(value, 'f', -1, 64), Float(value).String())
		}
	}
}
