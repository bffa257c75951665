package record_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

func TestNumbersComeBackBitForBit(t *testing.T) {
	numbers := []event.Number{event.Int(0), event.Int(math.MinInt64), event.Uint(math.MaxUint64), event.Int128(-5, 7)}
	for _, f := range []float64{0, math.Copysign(0, -1), 5, -23.57, 1e-15, 1e-16, 0.30000000000000004, 1 << 48, math.MaxFloat64, math.Inf(-1), math.NaN()} {
		numbers = append(numbers, event.Float(f))
	}
	for _, n := range numbers {
		r := record.NewReader(record.AppendNumber(nil, n))
		require.Equal(t, n, r.Number())
		require.NoError(t, r.Err())
		require.Empty(t, r.Rest())
	}
	require.Len(t, record.AppendNumber(nil, event.Float(-23.57)), 3)
}
