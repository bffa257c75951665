package influx

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// measurement is a resource, and the devices of it that a statement selects, in order.
type measurement struct {
	name   string
	series []query.Series
}

// measurements lists those that the sources name, in order, each with at most that many series.
// No source means all. The condition is judged only as far as it is about devices.
func (r *run) measurements(sources influxql.Sources, w where, most int) (all []measurement, err error) {
	filter := event.Filter{Devices: namedDevices(w.rest), Span: w.Span}
	patterns := false
	for _, source := range sources {
		m, ok := source.(*influxql.Measurement)
		if !ok {
			return nil, unsupported("a subquery in SHOW")
		}
		if err := checkPlace(m.Database, m.RetentionPolicy); err != nil {
			return nil, err
		}
		filter.Resources = append(filter.Resources, m.Name)
		patterns = patterns || m.Regex != nil
	}
	if patterns {
		filter.Resources = nil
	}
	places := map[string]int{} // in all, or -1 for a resource that is not named
	condition := aboutDevices(w.rest)
	device, admitted := "", holds(condition, "", nil)
	_, err = r.engine.EachSeries(r.ctx, query.Listing{Filter: filter, Limit: math.MaxInt}, func(s query.Series) {
		place, known := places[s.Resource]
		if !known {
			place = -1
			if isNamed(sources, s.Resource) {
				place = len(all)
				all = append(all, measurement{name: s.Resource})
			}
			places[s.Resource] = place
		}
		if place < 0 || len(all[place].series) == most {
			return
		}
		if s.Device != device {
			device, admitted = s.Device, holds(condition, s.Device, nil)
		}
		if admitted {
			all[place].series = append(all[place].series, s)
		}
	})
	slices.SortFunc(all, func(a, b measurement) int { return strings.Compare(a.name, b.name) })
	return slices.DeleteFunc(all, func(m measurement) bool { return m.series == nil }), err
}

func isNamed(sources influxql.Sources, name string) bool {
	return len(sources) == 0 || slices.ContainsFunc(sources, func(source influxql.Source) bool {
		m := source.(*influxql.Measurement)
		return m.Regex == nil && m.Name == name || m.Regex != nil && m.Regex.Val.MatchString(name)
	})
}

// paged applies OFFSET and LIMIT, where a limit of 0 is none.
func paged[T any](all []T, offset, limit int) []T {
	all = all[min(offset, len(all)):]
	return all[:min(cmp.Or(limit, len(all)), len(all))]
}
