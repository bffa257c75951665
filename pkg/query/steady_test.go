package query_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// A percentile needs every reading, so with one no summary stands for any.
func TestSummariesGiveTheCourseThatReadingsGive(t *testing.T) {
	intervals := []query.Interval{{}, query.Every(time.Hour, 0, nil), query.Every(24*time.Hour, 0, zone(t, "Europe/Berlin")), query.Every(90*time.Minute, 0, nil)}
	for seed := range storetest.Cases(uint64(2)) {
		r, s := storetest.NewRandom(seed, 0), storetest.Open(t)
		events := plant(r, 30_000, []time.Duration{time.Minute, 2 * time.Second}[seed%2], 8000)
		commitAll(t, s, events)
		engine, first, last := query.New(s), events[0].Origin, events[len(events)-1].Origin
		for round := range 16 {
			q := query.Aggregation{
				Filter: event.Filter{Span: event.Always}, Interval: intervals[round%len(intervals)], Linear: r.IntN(2) == 0, Confined: r.IntN(4) == 0,
				Sampling: storetest.Pick(r, meaning.Unknown, meaning.Unknown, meaning.OnChange), MaxGap: storetest.Pick(r, 0, 0, time.Second, time.Hour),
			}
			if round >= len(intervals) {
				q.Start = first + r.Int64N((last-first)/3)
				q.End = last - r.Int64N((last-first)/2) + (last-first)/8
			}
			names := [][]string{{"increase", "resets", "count"}, {"integral", "twavg", "coverage", "at", "max"}}[r.IntN(2)]
			requireSameFigures(t, figuresOf(t, engine, q, append(names, "p50")...), figuresOf(t, engine, q, names...), seed, round)
		}
	}
}

func TestACleanMeterIsFollowedWithoutReadingItsBlocks(t *testing.T) {
	s := storetest.Open(t)
	commitAll(t, s, plant(storetest.NewRandom(1, 0), 20_480, time.Minute, 1e8))
	engine := query.New(s)
	q := query.Aggregation{Filter: event.Filter{Resources: []string{"energy"}, Span: event.Always}, Interval: query.Every(24*time.Hour, 0, nil)}
	require.Zero(t, engine.CountBlocksRead(func() { figuresOf(t, engine, q, "increase", "integral", "coverage") }))
	require.Positive(t, engine.CountBlocksRead(func() { figuresOf(t, engine, q, "increase", "p50") }))
}
