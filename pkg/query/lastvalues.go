package query

import (
	"slices"
	"strings"
	"sync"
)

// The bounds of lastValues, which come to a few MiB.
const (
	mostLastValues   = 4096
	largestLastValue = 512
)

// lastValues spares reading a block for a series that has not changed since its newest reading was fetched.
type lastValues struct {
	sync.Mutex
	bySeries map[seriesName]lastValue
}

type seriesName struct{ device, resource string }

type lastValue struct {
	Row
	version seriesVersion
}

// seriesVersion changes with every commit to a series, and every deletion from it.
type seriesVersion struct {
	count   int64
	lastSeq uint64
}

func (s *series) version() seriesVersion {
	v := seriesVersion{count: s.Count}
	for _, stream := range s.streams {
		v.lastSeq = max(v.lastSeq, stream.LastSeq())
	}
	return v
}

// take returns the newest readings that it knows and that are not after end, and a new list of the other series.
func (c *lastValues) take(all []series, end int64) (rows []Row, others []series) {
	c.Lock()
	defer c.Unlock()
	for i := range all {
		s := &all[i]
		if known := c.bySeries[seriesName{s.device, s.Resource}]; known.version == s.version() && s.Span.End <= end {
			rows = append(rows, known.Row)
		} else {
			others = append(others, *s)
		}
	}
	return rows, others
}

// keep notes the newest readings of some series of one device. When full, it forgets another for each.
func (c *lastValues) keep(some []series, rows []Row) {
	slices.SortFunc(rows, byResource)
	c.Lock()
	defer c.Unlock()
	for i := range some {
		s := &some[i]
		at, ok := slices.BinarySearchFunc(rows, s.Resource, func(row Row, name string) int { return strings.Compare(row.Reading.Resource, name) })
		if !ok || rows[at].Reading.Size() > largestLastValue {
			continue
		}
		c.bySeries[seriesName{s.device, s.Resource}] = lastValue{rows[at], s.version()}
		for name := range c.bySeries {
			if len(c.bySeries) <= mostLastValues {
				break
			}
			delete(c.bySeries, name)
		}
	}
}

func byResource(a, b Row) int { return strings.Compare(a.Reading.Resource, b.Reading.Resource) }
