package influx

import (
	"maps"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// rowIntegral works out the integral of a subquery's column by the rules of stored series. Rows that come
// evenly are joined by straight lines, except across a gap. The others hold until the next.
type rowIntegral struct {
	interval query.Interval
	span     event.Span
	areas    map[int64]float64 // by the start of the bucket; time is in nanoseconds
	gaps     query.Incidents   // with only the first span
}

// integrateRows fills in the results of some terms. Those of several devices add up.
func (t *table) integrateRows(p pass, wanted []int, results [][]result) error {
	for _, place := range wanted {
		term := t.terms[place]
		integral := rowIntegral{interval: t.interval, span: t.widened(t.Span, p.lookback), areas: map[int64]float64{}}
		timelines := map[string]*meaning.Timeline{}
		err := t.eachRow(integral.span, true, func(r *reading) error {
			n, ok := numberOf(term.of(r))
			if !ok {
				return nil
			}
			if timelines[r.device] == nil {
				timelines[r.device] = &meaning.Timeline{Visit: integral.addSteps}
			}
			timelines[r.device].Add(meaning.Sample{Time: r.at, Value: n.Float64()})
			return nil
		})
		if err != nil {
			return err
		}
		for _, device := range slices.Sorted(maps.Keys(timelines)) {
			timelines[device].End()
		}
		for _, start := range slices.Sorted(maps.Keys(integral.areas)) {
			results[place] = append(results[place], result{start: start, value: integral.areas[start] / float64(term.per)})
		}
		t.warnOfGaps(integral.gaps)
	}
	return nil
}

func (in *rowIntegral) addSteps(samples []meaning.Sample) {
	for i := range samples[1:] {
		from, to := &samples[i], &samples[i+1]
		switch {
		case from.Next.IsGap():
			in.addGap(event.Span{Start: from.Time, End: to.Time})
		case from.Time < to.Time:
			in.addArea(from, to)
		}
	}
}

func (in *rowIntegral) addGap(gap event.Span) {
	if in.gaps.Count == 0 || gap.Start < in.gaps.Spans[0].Start {
		in.gaps.Spans = []event.Span{gap}
	}
	in.gaps.Count++
}

// addArea gives each bucket its part of the area between two rows.
func (in *rowIntegral) addArea(from, to *meaning.Sample) {
	slope := 0.0
	if from.Next.IsPoll() {
		slope = (to.Value - from.Value) / float64(to.Time-from.Time)
	}
	last := min(to.Time-1, in.span.End)
	for at := max(from.Time, in.span.Start); at <= last; {
		bucket := in.interval.At(at)
		end := min(bucket.End, last)
		length := float64(end-at) + 1
		in.areas[bucket.Start] += length * (from.Value + slope*(float64(at-from.Time)+length/2))
		at = end + 1
	}
}
