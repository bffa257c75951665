package block_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestJoinedBlocksEqualOneMadeOfTheirEvents(t *testing.T) {
	var encoder block.Encoder // shared, so that anything left over from a block would show in the next
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := storetest.NewRandom(seed, []float64{0, 0.005, 0.3}[seed%3])
			events := randomEvents(r, storetest.Pick(r, 1, 2, 129, 400))
			if seed%2 == 0 { // no two parts overlap
				for i, e := range events {
					e.Origin = r.Now + int64(i)
				}
			}
			encoder.DropReadingIDs = seed%5 == 0
			var parts []block.Part
			for some := range slices.Chunk(slices.Clone(events), 1+r.IntN(150)) {
				header, body := encoder.Small(some)
				parts = append(parts, block.Part{Header: header, Body: slices.Clone(body)})
			}
			r.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })

			header, body, err := encoder.Join(parts, true)
			require.NoError(t, err)
			wantHeader, wantBody, err := (&block.Encoder{DropReadingIDs: encoder.DropReadingIDs}).Large(events)
			require.NoError(t, err)
			require.Equal(t, wantHeader, header)
			require.Equal(t, wantBody, body)
		})
	}
}
