package store

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// Rollups are what is left of expired readings. A reading is in one place
// only: raw, in a minute's bucket or in an hour's. An aggregate is therefore
// the Summary.Merge of all three, which may overlap in time where data came late.

// RolledSeries is a series that has rollups, whether or not it has raw readings.
type RolledSeries struct {
	Device string
	// Series counts the readings that were rolled up, and spans their origins.
	Series
}

// RolledSeries lists the selected series that may have rollups in the span,
// by device and then resource. Any view serves, whatever devices it is of.
func (v *version) RolledSeries(f event.Filter) ([]RolledSeries, error) {
	if v.rollupBytes == 0 {
		return nil, nil
	}
	var list []RolledSeries
	selection := Readings(f)
	err := v.eachRolled(&selection, func(r *rolled) (err error) {
		if v.isMarked(r) {
			err = v.recount(r)
		}
		if series := r.series(); series.Count > 0 && series.Span.Overlaps(f.Span) {
			list = append(list, series)
		}
		return err
	})
	slices.SortFunc(list, func(a, b RolledSeries) int {
		return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.Resource, b.Resource))
	})
	return list, err
}

// EachRollup visits, in order of time, the buckets of one series and tier that
// overlap span. A whole answer needs both tiers. visit gets a few hundred
// buckets at a time, may keep them, and must not wait for anything slow.
func (v *version) EachRollup(device, resource string, tier rollup.Tier, span event.Span, visit func([]rollup.Bucket) error) error {
	return v.eachChunk(newRolled(device, resource), tier, span, func(c *chunk) error {
		buckets, err := c.open()
		if buckets = slices.DeleteFunc(buckets, func(b rollup.Bucket) bool { return !b.Overlaps(span) }); err != nil || len(buckets) == 0 {
			return err
		}
		return visit(buckets)
	})
}

// rolled is the record of a series that has rollups.
type rolled struct {
	device, resource string
	valueType, units string
	tiers            [rollup.Tiers]rollupTotals
}

// rollupTotals sums up a chunk, or all the chunks of a tier.
type rollupTotals struct {
	count int64
	span  event.Span
	bytes int64
}

func (t *rollupTotals) add(o rollupTotals) {
	t.count, t.span, t.bytes = t.count+o.count, t.span.Union(o.span), t.bytes+o.bytes
}

func newRolled(device, resource string) *rolled {
	return &rolled{device: device, resource: resource, tiers: [rollup.Tiers]rollupTotals{{span: event.Never}, {span: event.Never}}}
}

func (r *rolled) series() RolledSeries {
	all := r.tiers[rollup.Minutes]
	all.add(r.tiers[rollup.Hours])
	series := Series{Resource: r.resource, Type: r.valueType, Units: r.units, Count: all.count, Span: all.span}
	return RolledSeries{r.device, series}
}

func (r *rolled) key(prefix byte) []byte {
	device, resource := layout.StreamKeyOf(r.device, 0), layout.StreamKeyOf(r.resource, 0)
	return slices.Concat([]byte{prefix}, device[:deviceHashSize], resource[:deviceHashSize])
}

func (r *rolled) encode() (dst []byte) {
	for _, text := range [...]string{r.device, r.resource, r.valueType, r.units} {
		dst = record.AppendText(dst, text)
	}
	for _, t := range r.tiers {
		dst = record.AppendCount(record.AppendSpan(record.AppendCount(dst, t.count), t.span, 0), t.bytes)
	}
	return dst
}

func readRolled(key, value []byte) (*rolled, error) {
	r := record.NewReader(slices.Clone(value))
	series := &rolled{device: r.Text(), resource: r.Text(), valueType: r.Text(), units: r.Text()}
	for i := range series.tiers {
		series.tiers[i] = rollupTotals{int64(r.Uint()), r.Span(0), int64(r.Uint())}
	}
	if r.Err() != nil {
		return nil, damaged(key, r.Err())
	}
	return series, nil
}

// eachRolled visits, as they are stored, the selected series whose rollups may overlap the selection's span.
func (s snapshot) eachRolled(selection *Selection, visit func(*rolled) error) error {
	prefixes := [][]byte{{prefixRolled}}
	if len(selection.Devices) > 0 {
		prefixes = nil
	}
	for _, device := range selection.Devices {
		prefixes = append(prefixes, newRolled(device, "").key(prefixRolled)[:1+deviceHashSize])
	}
	for _, prefix := range prefixes {
		err := s.scan(prefixed(prefix...), false, func(key, value []byte) error {
			r, err := readRolled(key, value)
			if err != nil || !admits(selection.Resources, r.resource) || !r.series().Span.Overlaps(selection.Span) {
				return err
			}
			return visit(r)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// recount sets a series' totals from the chunks that markers have left it.
func (v *version) recount(r *rolled) error {
	for tier := range rollup.Tiers {
		totals := rollupTotals{span: event.Never}
		if err := v.eachChunk(r, tier, event.Always, func(c *chunk) error { totals.add(c.rollupTotals); return nil }); err != nil {
			return err
		}
		r.tiers[tier] = totals
	}
	return nil
}
