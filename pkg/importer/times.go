package importer

import (
	"cmp"
	"errors"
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

// moment is a parsed time cell: a stamp, or else an origin.
type moment struct {
	stamp
	origin int64
}

var errNoTime = errors.New("is not a date and time")

func parseMoment(text string, options *Options) (m moment, err error) {
	ok := false
	switch options.TimeUnit {
	case "excel":
		m.stamp, ok = parseSerial(text)
	case "":
	default:
		m.origin, ok = parseEpoch(text, options.TimeUnit)
	}
	if ok {
		return m, nil
	}
	if m.stamp, ok = parseStamp(text); ok && m.orders != 0 {
		if options.DateOrder == "ymd" && m.orders != settled && m.date[2] < 100 {
			m.orders = 1 << ymd
		}
		return m, nil
	}
	if origin, ok := parseEpoch(text, ""); ok {
		return moment{origin: origin}, nil
	}
	return m, errNoTime
}

// timeline learns from all of a table's times how to read them, and then reads them.
type timeline struct {
	options *Options
	clock   localClock
	order   order

	// open is the first date that depends on the order, and against the first that rules each order out.
	open    witness
	against [3]witness
	dotted  bool
	// differs is the first date that two orders read differently.
	differs witness
	// longestStep is the longest between rows of one day. shortestTurn is the shortest to another day, in each order.
	longestStep  int64
	shortestTurn [3]int64
	previous     stamp
	walls        [3]int64
	ups, downs   [3]int

	local    bool // some time states no offset
	repeated witness
	courses  map[series]*course
}

type series struct{ device, resource string }

// observe takes in one row's time.
func (t *timeline) observe(line int, text string, s *stamp) error {
	if s.orders == 0 {
		return nil
	}
	var walls [3]int64
	var fits orderSet
	for o := range order(3) {
		if s.orders == settled && o > 0 {
			walls[o], fits = walls[0], fits*2|fits
		} else if day, ok := s.day(o); ok {
			walls[o], fits = day*secondsPerDay+int64(s.seconds), fits|1<<o
		}
	}
	if given := slices.Index(orderNames[:], t.options.DateOrder); fits == 0 {
		return fmt.Errorf("%q is not a day of the calendar", text)
	} else if given >= 0 && !fits.has(order(given)) {
		return fmt.Errorf("%q does not fit --date-order %s", text, t.options.DateOrder)
	}
	if s.orders != settled {
		t.open.keepFirst(line, text)
		t.dotted = s.dotted
		if fits.has(dmy) && fits.has(mdy) && walls[dmy] != walls[mdy] || fits.has(ymd) && walls[ymd] != walls[dmy] {
			t.differs.keepFirst(line, text)
		}
	}
	for o := range order(3) {
		if !fits.has(o) {
			t.against[o].keepFirst(line, text)
		} else if t.previous.orders != 0 {
			t.noteStep(o, walls[o]-t.walls[o], s.date == t.previous.date)
		}
	}
	t.previous, t.walls, t.local = *s, walls, t.local || !s.hasOffset
	return nil
}

func (t *timeline) noteStep(o order, step int64, sameDay bool) {
	if step > 0 {
		t.ups[o]++
	} else if step < 0 {
		t.downs[o]++
	}
	if step = max(step, -step); sameDay {
		t.longestStep = max(t.longestStep, step)
	} else {
		t.shortestTurn[o] = min(cmp.Or(t.shortestTurn[o], step), step)
	}
}

// settle chooses the order of day and month.
func (t *timeline) settle() error {
	var possible, seamless []order
	for _, o := range []order{dmy, mdy, ymd} {
		if t.against[o].line == 0 {
			possible = append(possible, o)
			if turn := t.shortestTurn[o]; turn > 0 && turn <= t.longestStep*3/2 {
				seamless = append(seamless, o)
			}
		}
	}
	var reason string
	switch {
	case t.open.line == 0:
		return nil
	case t.options.DateOrder != "":
		t.order = order(slices.Index(orderNames[:], t.options.DateOrder))
		return nil
	case len(possible) == 0:
		a, b := t.against[dmy], t.against[mdy]
		return fmt.Errorf("the dates are in two orders: line %d has %q and line %d has %q; correct them, or give --date-order and --skip-bad", a.line, a.text, b.line, b.text)
	case len(possible) == 1 || t.differs.line == 0:
		t.order, reason = possible[0], "no other reading fits every date"
	case len(seamless) == 1:
		t.order, reason = seamless[0], "only then do the rows run on through midnight"
	case t.dotted && possible[0] == dmy:
		t.order, reason = dmy, "they are written with dots"
	default:
		flags := make([]string, len(possible))
		for i, o := range possible {
			flags[i] = "--date-order " + orderNames[o]
		}
		return fmt.Errorf("line %d: the date %q is ambiguous, and no other line tells which is the day and which the month; give %s",
			t.differs.line, t.differs.text, strings.Join(flags, " or "))
	}
	t.options.note("Dates are read as %s: %s", [...]string{"year, month, day", "day, month, year", "month, day, year"}[t.order], reason)
	return nil
}

// origin places one row of a series. Rows must come in the file's order.
func (t *timeline) origin(line int, text string, m *moment, of series) (int64, error) {
	if m.orders == 0 {
		return m.origin, nil
	}
	day, ok := m.day(t.order)
	wall := day*secondsPerDay + int64(m.seconds)
	early, late := wall-int64(m.offset), wall-int64(m.offset)
	if !m.hasOffset && ok {
		if early, late, ok = t.clock.instants(wall); !ok {
			return 0, fmt.Errorf("the clocks of %s skipped %q for daylight saving; if the logger keeps one time all year, give its offset, such as --timezone %s",
				t.clock.zone, text, time.Unix(wall-secondsPerDay, 0).In(t.clock.zone).Format("-07:00"))
		}
	}
	if !ok || early < earliestOrigin-1 || late > latestOrigin {
		return 0, fmt.Errorf("%q is not a time from 1678 to 2262", text)
	}
	if m.zoneName != "" && !m.hasOffset {
		if t.clock.nameAt(early) != m.zoneName {
			early = late
		}
		if late = early; t.clock.nameAt(early) != m.zoneName {
			return 0, fmt.Errorf("the zone in %q is not that of %s; give --timezone with a name such as Europe/Berlin or America/New_York", text, t.clock.zone)
		}
	}
	fraction := int64(m.nanoseconds)
	if m.hasOffset || t.clock.zone == time.UTC {
		return early*1e9 + fraction, nil
	}
	ups, downs := t.ups[t.order], t.downs[t.order]
	if early != late {
		if t.repeated.keepFirst(line, text); min(ups, downs) > 1+(ups+downs)/4 {
			return 0, fmt.Errorf("the clocks of %s showed %q twice, and the rows are in no order that tells which is meant; sort them, or give --timezone as an offset", t.clock.zone, text)
		}
	}
	c := t.courses[of]
	if c == nil {
		c = new(course)
		t.courses[series{strings.Clone(of.device), strings.Clone(of.resource)}] = c
	}
	return c.next(early*1e9+fraction, late*1e9+fraction, downs > ups), nil
}
