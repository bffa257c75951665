package store

import (
	"github.com/edgehistorian/app-historian/pkg/event"
)

// seriesQuota holds a commit to Settings.MaxSeries. Series that have only rollups left count too.
type seriesQuota struct {
	tx    *Tx
	fresh map[freshSeries]bool // nil if the commit cannot reach the limit
}

type freshSeries struct {
	stream   streamID
	resource string
}

// leastRollupBytes is less than the rollups of any series take.
const leastRollupBytes = 48

func (t *Tx) newSeriesQuota(events []*event.Event) seriesQuota {
	most := int64(t.store.catalog.series) + t.rollupBytes/leastRollupBytes
	for _, e := range events {
		most += int64(len(e.Readings))
	}
	quota := seriesQuota{tx: t}
	if most > int64(t.store.settings.MaxSeries) {
		quota.fresh = map[freshSeries]bool{}
	}
	return quota
}

// admit reports whether there is room for the series that an event adds.
func (q *seriesQuota) admit(id streamID, e *event.Event) bool {
	if q.fresh == nil {
		return true
	}
	t := q.tx
	stream := t.store.catalog.get(id)
	var added []freshSeries
	for i := range e.Readings {
		series := freshSeries{id, e.Readings[i].Resource}
		if q.fresh[series] || stream != nil && stream.has(series.resource) {
			continue
		}
		if t.hasOnlyRollups(seriesName{e.Device, series.resource}) {
			t.store.rolledOnly.count = max(t.store.rolledOnly.count-1, 0) // the catalog will count it
			continue
		}
		q.fresh[series] = true
		added = append(added, series)
	}
	if added == nil || t.store.catalog.series+t.countRolledOnly()+len(q.fresh) <= t.store.settings.MaxSeries {
		return true
	}
	for _, series := range added {
		delete(q.fresh, series)
	}
	return false
}

func (s *Stream) has(resource string) bool {
	_, found := s.totals.Find(resource)
	return found
}

func (c *catalog) hasReadings(name seriesName) bool {
	for _, stream := range c.devices[name.device] {
		if stream.has(name.resource) {
			return true
		}
	}
	return false
}

// hasOnlyRollups reports false also if they cannot be read, which must not stop a commit.
func (t *Tx) hasOnlyRollups(name seriesName) bool {
	if t.rollupBytes == 0 || t.store.catalog.hasReadings(name) {
		return false
	}
	r, err := t.findRolled(name)
	return err == nil && r.series().Count > 0
}

// rolledOnly counts the series that had only rollups when those had some size.
type rolledOnly struct {
	count       int
	rollupBytes int64
}

// countRolledOnly counts again only after the rollups have changed.
func (t *Tx) countRolledOnly() int {
	known := &t.store.rolledOnly
	if known.rollupBytes == t.rollupBytes {
		return known.count
	}
	*known = rolledOnly{rollupBytes: t.rollupBytes}
	// What cannot be read is not counted, and the queries that need it report that.
	_ = t.eachRolled(new(Readings(event.Filter{Span: event.Always})), func(r *rolled) error {
		if !t.store.catalog.hasReadings(seriesName{r.device, r.resource}) {
			known.count++
		}
		return nil
	})
	return known.count
}
