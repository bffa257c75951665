package commitlog_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// pagesOf writes events as one commit, each run of a device as one stream.
func pagesOf(t testing.TB, events []*event.Event) (pages [][]byte) {
	for i, e := range events {
		e.Seq, e.Received = uint64(7+2*i), 1_700_000_000_123e6
	}
	lastSeq := events[len(events)-1].Seq
	var w commitlog.Writer
	for len(events) > 0 {
		run := 1
		for run < len(events) && events[run].Device == events[0].Device {
			run++
		}
		entry, _, err := w.Add(5, events[:run], lastSeq)
		require.NoError(t, err)
		events = events[entry.Events:]
		if w.IsFull() || len(events) == 0 {
			pages = append(pages, bytes.Clone(w.Take()))
		}
	}
	return pages
}

func TestEventsComeBackAsTheyWentIn(t *testing.T) {
	for seed, odd := range []float64{0, 0.01, 0.3} {
		events := storetest.NewRandom(uint64(seed), odd).Events(2000)
		var decoder commitlog.Decoder
		for _, data := range pagesOf(t, events) {
			page, err := commitlog.ReadPage(data)
			require.NoError(t, err)
			require.NoError(t, page.Each(func(entry *commitlog.Entry, _ int) error {
				got, err := decoder.Events([]commitlog.Entry{*entry})
				require.NoError(t, err)
				require.Equal(t, events[:entry.Events], got)
				events = events[entry.Events:]

				span := event.Never
				for _, e := range got {
					span = span.Union(event.At(e.Origin))
					for _, r := range e.Readings {
						span = span.Union(event.At(r.Origin))
					}
				}
				outline, err := decoder.Outline(entry)
				require.Equal(t, span, outline.Span())
				return err
			}))
		}
		require.Empty(t, events)
	}
}

func FuzzPage(f *testing.F) {
	f.Add(pagesOf(f, storetest.NewRandom(1, 0.3).Events(5))[0])
	f.Fuzz(func(t *testing.T, data []byte) {
		page, err := commitlog.ReadPage(data)
		if err != nil {
			return
		}
		var decoder commitlog.Decoder
		_ = page.Each(func(entry *commitlog.Entry, _ int) error {
			events, err := decoder.Events([]commitlog.Entry{*entry})
			if err != nil {
				return err
			}
			require.Len(t, events, entry.Events)
			_, err = decoder.Outline(entry)
			require.NoError(t, err, "what decodes has an outline")
			return nil
		})
	})
}
