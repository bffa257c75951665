package main

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

var metersSuite = suite{
	name: "meters", about: "daily increase, integral and p95 of each meter beside VictoriaMetrics; use -readings 5M",
	workloads: "meters", run: runMeters,
}

// meterFunctions are asked of every device at once, with an answer for each. Each has its MetricsQL here.
var meterFunctions = map[string]string{
	"increase": "increase(%s)",
	"integral": "integrate(%s) / 3600",
	"p95":      "quantile_over_time(0.95, %s)",
}

func (q question) isOfMeters() bool { return meterFunctions[q.function] != "" }

func runMeters(b *bench, d dataset) error {
	h, d, err := b.startLoaded(d)
	if err != nil {
		return err
	}
	queries, err := meterQueries(d)
	if err != nil {
		return err
	}
	victoria, err := b.loadVictoria(d)
	if err != nil {
		return err
	}
	return b.compareDialects(d, queries, restDialect(h.api), victoria)
}

// meterQueries ask for up to 30 days or, of a dataset that lacks three days, for quarters of an hour.
// They leave out the first and the last bucket, where the databases differ by design.
func meterQueries(d dataset) (queries []historyQuery, err error) {
	length, every, unit := time.Duration(d.rounds)*d.Interval, day, "day"
	if length < 3*day {
		every, unit = 15*time.Minute, "quarter of an hour"
	}
	inner := int64(length/every) - 2
	if inner < 1 {
		return nil, errors.New("-readings must cover at least 45 minutes")
	}
	buckets := min(inner, 30)
	for _, function := range slices.Sorted(maps.Keys(meterFunctions)) {
		ask := func(random *rand.Rand) question {
			start := d.Start + int64(every)*(1+random.Int64N(inner-buckets+1))
			return question{
				resource: d.Event(0).Readings[0].Resource, function: function, every: every, interval: d.Interval,
				Span: event.Span{Start: start, End: start + buckets*int64(every) - 1},
			}
		}
		name := fmt.Sprintf("%s of %d meters, for each %s of %d", function, d.Devices, unit, buckets)
		queries = append(queries, historyQuery{name, ask})
	}
	return queries, nil
}
