package query

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// worthSkipping is how many readings between two silences of a chart make it quicker to trace them apart.
const worthSkipping = 4096

// findChartGaps asks the series' timeline about the silences that a chart would show: those longer than a bucket.
// It reads only what lies around them, so that the chart of a year still comes from summaries.
func (f *filler) findChartGaps(r *reader, m *member) error {
	var stretches []event.Span
	var readingsSince int64
	previous := event.Never
	for i := range f.group.Buckets {
		b := &f.group.Buckets[i]
		isApart := previous != event.Never && previous.End < b.Seen.Start
		if isApart && distance(previous.End, b.Seen.Start) > float64(f.chartInterval) {
			if len(stretches) > 0 && readingsSince < worthSkipping {
				stretches[len(stretches)-1].End = b.Seen.Start
			} else {
				stretches = append(stretches, event.Span{Start: previous.End, End: b.Seen.Start})
			}
			readingsSince = 0
		}
		previous = b.Seen
		readingsSince += b.Count + b.Skipped
	}
	// This filler has no span, so it converts the readings and takes none.
	converter := filler{Aggregation: &Aggregation{Filter: event.Filter{Span: event.Never}}, units: f.units}
	for _, stretch := range stretches {
		gaps := chartGaps{filler: f, span: stretch}
		holding := meaning.Holding{Holder: &gaps, Now: f.now}
		trace := tracing{series: m.series, meaning: m.meaning, span: stretch, maxGap: f.MaxGap, aggregate: &converter}
		trace.holding, trace.visit = &holding, holding.Steps
		if _, err := r.trace(&trace, f.catalog); err != nil {
			return err
		}
	}
	return nil
}

// chartGaps is the meaning.Holder that notes the gaps in a span that are longer than a chart's bucket.
type chartGaps struct {
	*filler
	span event.Span
}

func (*chartGaps) Held(_, _ *meaning.Sample, _ event.Span) {}

func (*chartGaps) Unheard(event.Span) {}

func (g *chartGaps) Missing(_ *meaning.Sample, gap event.Span) {
	if g.span.Start <= gap.Start && gap.End < g.span.End && lengthOf(gap) > float64(g.chartInterval) {
		g.group.Gaps.add(event.Span{Start: gap.Start, End: gap.End + 1})
	}
}
