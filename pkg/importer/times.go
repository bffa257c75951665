package importer

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// The seconds since 1970 that an origin can hold.
const earliestOrigin, latestOrigin = math.MinInt64 / 1_000_000_000, math.MaxInt64 / 1_000_000_000

// witness is a cell that a message may point to.
type witness struct {
	line int
	text string
}

func (w *witness) keepFirst(line int, text string) {
	if w.line == 0 {
		*w = witness{line, strings.Clone(text)}
	}
}

// compactLayouts are the dates of ten digits, which look like seconds since 1970, and compactFormats the
// same as --time-format.
var (
	compactLayouts = [...]string{"2006010215", "0601021504", "0201200615", "0102200615"}
	compactFormats = [...]string{"%Y%m%d%H", "%y%m%d%H%M", "%d%m%Y%H", "%m%d%Y%H"}
)

// timeline learns from all of a table's times how to read them, and then reads them.
type timeline struct {
	options *Options
	clock   localClock
	order   order
	orders  [3]evidence

	// open is the first date that depends on the order.
	open witness
	// dayFirst says that the dates are written as only those with the day first usually are.
	dayFirst bool
	previous stamp
	dial     dial
	// longestStep is the longest between rows of one day.
	longestStep int64

	// epoch is the first time that is a number, and notCompact marks the compactLayouts that such a time rules out.
	epoch      witness
	notCompact [len(compactLayouts)]bool

	local    bool // some time states no offset
	repeated witness
	courses  map[series]*course
}

// observe takes in one row's time.
func (t *timeline) observe(line int, text string, m *moment) error {
	if m.orders == 0 {
		t.observeEpoch(line, text)
		return nil
	}
	var walls [3]int64
	var fits orderSet
	for o := range order(3) {
		if day, ok := m.day(o); ok {
			walls[o], fits = day*secondsPerDay+int64(m.seconds), fits|1<<o
		}
	}
	given := slices.Index(orderNames[:], t.options.DateOrder)
	if fits == 0 {
		return fmt.Errorf("%q is not a day of the calendar", text)
	} else if given >= 0 && !fits.has(order(given)) {
		return fmt.Errorf("%q does not fit --date-order %s", text, t.options.DateOrder)
	}
	if m.orders != settled {
		t.open.keepFirst(line, text)
		t.dayFirst = m.dotted || m.namesMonth
	}
	for o := range order(3) {
		e := &t.orders[o]
		if !fits.has(o) {
			e.against.keepFirst(line, text)
			continue
		}
		for other, wall := range walls {
			if wall != walls[o] {
				e.differs[other].keepFirst(line, text)
			}
		}
		if t.previous.orders != 0 && e.against.line == 0 {
			t.noteStep(e, walls[o]-e.last, m.date == t.previous.date)
		}
		e.last, e.latest = walls[o], max(e.latest, walls[o])
	}
	t.dial.observe(line, text, &t.previous, &m.stamp)
	t.previous, t.local = m.stamp, t.local || !m.hasOffset
	return nil
}

func (t *timeline) observeEpoch(line int, text string) {
	t.epoch.keepFirst(line, text)
	if len(text) == 10 && strings.HasSuffix(text, "24") { // some count the hours from 1
		text = text[:8] + "23"
	}
	for i, layout := range compactLayouts {
		if !t.notCompact[i] {
			at, err := time.Parse(layout, text)
			t.notCompact[i] = err != nil || at.Year() < 1900 || at.Year() > 2100
		}
	}
}

// instants returns the origin of a time twice, or both origins of one that the clocks repeated.
func (t *timeline) instants(text string, m *moment) (early, late int64, err error) {
	if m.orders == 0 {
		return m.origin, m.origin, nil
	}
	day, ok := m.day(t.order)
	wall := day*secondsPerDay + int64(m.seconds)
	early, late = wall-int64(m.offset), wall-int64(m.offset)
	if !m.hasOffset && ok {
		early, late, ok = t.clock.instants(wall)
		if !ok {
			offset := time.Unix(wall-secondsPerDay, 0).In(t.clock.zone).Format("-07:00")
			return 0, 0, ask("the clocks of %s skipped %q for daylight saving", t.clock.zone, text).
				offer("if the logger keeps one time all year", "timezone", offset)
		}
	}
	if !ok || early < earliestOrigin-1 || late > latestOrigin {
		return 0, 0, fmt.Errorf("%q is not a time from 1678 to 2262", text)
	}
	if m.zoneName != "" && !m.hasOffset {
		if t.clock.nameAt(early) != m.zoneName {
			early = late
		}
		late = early
		if t.clock.nameAt(early) != m.zoneName {
			return 0, 0, ask("the zone in %q is not that of %s", text, t.clock.zone).
				offerOpen("with the zone's own name", "timezone", "Europe/Berlin")
		}
	}
	return early*1e9 + int64(m.nanoseconds), late*1e9 + int64(m.nanoseconds), nil
}

// origin places one row of a series. Rows must come in the file's order.
func (t *timeline) origin(line int, text string, m *moment, of series) (int64, error) {
	early, late, err := t.instants(text, m)
	if err != nil || m.orders == 0 || m.hasOffset || t.clock.zone == time.UTC {
		return early, err
	}
	e := &t.orders[t.order]
	if early != late {
		t.repeated.keepFirst(line, text)
		if min(e.ups, e.downs) > 1+(e.ups+e.downs)/4 {
			return 0, fmt.Errorf("the clocks of %s showed %q twice, "+
				"and the rows are in no order that tells which is meant; "+
				"sort them, or give --timezone as an offset", t.clock.zone, text)
		}
	}
	c := t.courses[of]
	if c == nil {
		c = new(course)
		t.courses[of.clone()] = c
	}
	return c.next(early, late, e.downs > e.ups), nil
}
