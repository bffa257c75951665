package importer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// evidence is how a table's times look in one order of day, month and year. Times are in seconds.
type evidence struct {
	// against is the first date that does not fit.
	against witness
	// differs has, for each other order, the first date that it reads differently.
	differs      [3]witness
	last, latest int64
	// shortestTurn is the shortest step to another day.
	shortestTurn int64
	// ups and downs count the steps on and back, and turnsUp and turnsDown those to another day.
	ups, downs, turnsUp, turnsDown int
}

func (t *timeline) noteStep(e *evidence, step int64, sameDay bool) {
	turn := 1
	if sameDay {
		turn = 0
		t.longestStep = max(t.longestStep, step, -step)
	} else {
		e.shortestTurn = min(cmp.Or(e.shortestTurn, math.MaxInt64), max(step, -step))
	}
	if step > 0 {
		e.ups, e.turnsUp = e.ups+1, e.turnsUp+turn
	} else if step < 0 {
		e.downs, e.turnsDown = e.downs+1, e.turnsDown+turn
	}
}

var orderWords = [...]string{"year, month, day", "day, month, year", "month, day, year"}

// settle chooses the order of day, month and year, if only one is plausible.
func (t *timeline) settle() error {
	if err := t.dial.doubt(); err != nil && t.options.Clock == "" {
		return err
	}
	if i := slices.Index(t.notCompact[:], false); i >= 0 && t.epoch.line != 0 && t.options.TimeUnit == "" {
		return ask("line %d: the time %q may be a date, or seconds since 1970", t.epoch.line, t.epoch.text).
			offer("for a date", "time-format", compactFormats[i]).offer("for seconds", "time-unit", "s")
	}
	if t.options.DateOrder != "" {
		t.order = order(slices.Index(orderNames[:], t.options.DateOrder))
		return nil
	}
	if t.open.line == 0 {
		return nil
	}
	left := slices.DeleteFunc([]order{dmy, mdy, ymd}, func(o order) bool { return t.orders[o].against.line != 0 })
	if len(left) == 0 {
		a, b := t.orders[dmy].against, t.orders[mdy].against
		return fmt.Errorf("the dates are in two orders: line %d has %q and line %d has %q; correct them, "+
			"or give --date-order and --skip-bad",
			a.line, a.text, b.line, b.text)
	}
	reason := "no other reading fits every date"
	for _, test := range t.plausibility() {
		passed := slices.DeleteFunc(slices.Clone(left), func(o order) bool { return !test.passes(o, &t.orders[o]) })
		if t.difference(left).line != 0 && len(passed) > 0 {
			left, reason = passed, test.reason
		}
	}
	if w := t.difference(left); w.line != 0 {
		q := ask("line %d: the date %q is ambiguous, and no other line tells which is the day and which the month",
			w.line, w.text)
		for _, o := range left {
			q = q.offer("for "+orderWords[o], "date-order", orderNames[o])
		}
		return q
	}
	t.order = left[0]
	t.options.note("Dates are read as %s: %s", orderWords[t.order], reason)
	return nil
}

// difference returns a date that the orders do not all read alike, if there is one.
func (t *timeline) difference(orders []order) (w witness) {
	for _, o := range orders[1:] {
		w = cmp.Or(w, t.orders[orders[0]].differs[o])
	}
	return w
}

type orderTest struct {
	reason string
	passes func(order, *evidence) bool
}

// plausibility lists the tests of an order, strongest first. One that no order passes tells nothing.
func (t *timeline) plausibility() []orderTest {
	const year = 360 * secondsPerDay
	horizon := time.Now().Add(leeway).Unix()
	isYearly := func(o order) bool { return t.orders[o].shortestTurn > year }
	// 25.03.14 is as likely a recent day with the year first as one of 2014.
	yearFirst := &t.orders[ymd]
	mayBeYearFirst := t.previous.dotted && yearFirst.against.line == 0 && !isYearly(ymd) &&
		yearFirst.latest > t.orders[dmy].latest && yearFirst.latest <= horizon
	return []orderTest{
		{"only then do the rows run on through midnight", func(_ order, e *evidence) bool {
			return e.shortestTurn > 0 && e.shortestTurn <= t.longestStep*3/2
		}},
		// The converse does not hold: meters are read once a year, and a year of two digits seldom comes first.
		{"with the year first, its days would be years apart", func(o order, _ *evidence) bool {
			return o != ymd || !isYearly(ymd)
		}},
		{"any other reading lies in the future", func(_ order, e *evidence) bool { return e.latest <= horizon }},
		{"only then are the days in order", func(_ order, e *evidence) bool {
			return e.turnsUp+e.turnsDown < 6 || min(e.turnsUp, e.turnsDown) == 0
		}},
		{"they are written with dots, or with the month's name", func(o order, _ *evidence) bool {
			return o == dmy && t.dayFirst && !mayBeYearFirst && (!isYearly(dmy) || t.orders[ymd].against.line != 0)
		}},
	}
}
