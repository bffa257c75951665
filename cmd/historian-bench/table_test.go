package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRatiosSayHowMuchBetterTheFirstIs(t *testing.T) {
	var out strings.Builder
	(&bench{out: &out}).print("Cost",
		column{"ours", []figure{{"CPU, µs", 0.5, false}, {"Rate", 120_000, true}, {"Disk", 19.26, false}}},
		column{"theirs", []figure{{"Rate", 4000, true}, {"CPU, µs", 62, false}}})
	require.Equal(t, `
| Cost    |    ours | theirs | ratio |
|---------|--------:|-------:|------:|
| CPU, µs |   0.500 |   62.0 |   124 |
| Rate    | 120,000 |  4,000 |  30.0 |
| Disk    |    19.3 |      - |     - |
`, out.String())
}
