package query_test

import (
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestImagesBeforeAnOffsetAreNotHeld(t *testing.T) {
	const images, size = 64, 1 << 20
	s := storetest.Open(t)
	for i := range int64(images) {
		image := event.Reading{Origin: i, Resource: "image", Type: "Binary", Kind: event.Binary, Value: strings.Repeat("x", size)}
		_, err := s.Commit([]*event.Event{{ID: strconv.FormatInt(i, 10), Device: "camera", Origin: i, Readings: []event.Reading{image}}})
		require.NoError(t, err)
	}
	require.NoError(t, s.Settle())
	engine := query.New(s)
	before, opened := liveBytes(), 0

	var held int64
	page, err := engine.Readings(t.Context(), event.Filter{Devices: []string{"camera"}, Span: event.Always}, query.Page{
		Offset: images - 1, Limit: 1,
		BeforeLarge: func() error {
			if opened++; opened == images {
				held = liveBytes() - before
			}
			return nil
		},
	})
	require.NoError(t, err)
	require.Len(t, page.Items, 1)
	require.GreaterOrEqual(t, opened, images)
	require.Less(t, held, int64(images*size/3))
}
