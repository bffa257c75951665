package influx

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	// latestAtOnce is how many series' latest readings are fetched together, at least.
	latestAtOnce = 2048
	// mostLatestBytes bounds the values that wait for their tables. Those past it are sought again.
	mostLatestBytes = 8 << 20
)

// wantsLatest reports whether the statement is last(value) on its own.
func (p *plan) wantsLatest() bool {
	at, ok := p.selector()
	return ok && p.terms[at].name == "last" && p.terms[at].cast == influxql.Unknown && len(p.eventTags) == 0
}

// fetchLatest gives each table its latest reading, which is last() at a cost that does not grow with the history.
// The reading has no value unless the statement selects it. The series of a device are fetched together, as
// they share blocks. The tables must be in order of resource and device.
func (r *run) fetchLatest(tables []*table) error {
	var filter event.Filter
	series := map[string]int{}
	for _, t := range tables {
		filter.Span, filter.Resources = t.Span, append(filter.Resources, t.resource)
		for _, s := range t.series {
			series[s.Device]++
		}
	}
	filter.Resources = slices.Compact(filter.Resources)
	gathered := 0
	for device, count := range series {
		filter.Devices, gathered = append(filter.Devices, device), gathered+count
		if gathered >= latestAtOnce {
			if err := r.fetchLatestOf(tables, filter); err != nil {
				return err
			}
			filter.Devices, gathered = filter.Devices[:0], 0
		}
	}
	if gathered == 0 {
		return nil
	}
	return r.fetchLatestOf(tables, filter)
}

func (r *run) fetchLatestOf(tables []*table, filter event.Filter) error {
	for listing := (query.Listing{Filter: filter, Limit: 2 * latestAtOnce}); ; {
		page, err := r.engine.Latest(r.ctx, listing)
		for _, row := range page.Items {
			if t := tableOf(tables, row); t != nil {
				t.offerLatest(row)
			}
		}
		if err != nil || page.Next == "" {
			return err
		}
		if listing.Offset, err = strconv.ParseInt(page.Next, 10, 64); err != nil {
			return err
		}
	}
}

// tableOf returns nil for a reading of a series that no table has.
func tableOf(tables []*table, row query.Row) *table {
	resource, device := row.Reading.Resource, row.Event.Device
	after := sort.Search(len(tables), func(i int) bool {
		return cmp.Or(strings.Compare(tables[i].resource, resource), strings.Compare(tables[i].series[0].Device, device)) > 0
	})
	if after == 0 || tables[after-1].resource != resource {
		return nil
	}
	t := tables[after-1]
	if t.seriesOf(device) == nil {
		return nil
	}
	return t
}

// seriesOf returns nil if the table lacks the device.
func (t *table) seriesOf(device string) *query.Series {
	byDevice := func(s query.Series, name string) int { return strings.Compare(s.Device, name) }
	if at, ok := slices.BinarySearchFunc(t.series, device, byDevice); ok {
		return &t.series[at]
	}
	return nil
}

// latestResult reports false if the table's last value must be sought.
func (t *table) latestResult() (result, bool) {
	if t.latest == nil || t.latest.value == nil {
		return result{}, false
	}
	latest := *t.latest
	if t.into != nil && t.mindsUnits() {
		convert := t.conversion(t.unitsOf(t.seriesOf(latest.device), t.latestUnits))
		if convert == nil {
			return result{}, false
		}
		latest.value = convert(latest.value)
	}
	return result{value: latest.value, picked: &latest}, true
}

// offerLatest prefers the first device among equal origins.
func (t *table) offerLatest(row query.Row) {
	if t.latest != nil {
		byTime := cmp.Compare(row.Reading.Origin, t.latest.at)
		if cmp.Or(byTime, strings.Compare(t.latest.device, row.Event.Device)) < 0 {
			return
		}
	}
	t.latest = &reading{at: row.Reading.Origin, device: row.Event.Device}
	if !t.isText() {
		t.latest.value, t.latestUnits = t.selected(row), row.Reading.Units
		return
	}
	// A number is left to settleClass.
	if class, _ := event.ClassOf(row.Reading.Type); class == event.Other && t.latestBytes <= mostLatestBytes {
		t.latest.value = t.selected(row)
		t.latestBytes += len(row.Reading.Value)
	}
}
