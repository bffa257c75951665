package query

import (
	"math"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store/read"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// MaxUnits is the most units that the readings of one group may have.
const MaxUnits = 64

// unitConverter brings the readings of one series into the units of a group, and notes which units it meets.
type unitConverter struct {
	series *meaning.Series
	target string
	// blank is what a reading without units is taken to have.
	blank string

	// met lists the units of the numbers in the span, in order of first sight,
	// and before those of the last number before it.
	met    []string
	before string

	// Of the readings in hand:
	sent, units string
	from, to    meaning.Unit
}

func newUnitConverter(series *meaning.Series, target, blank string) unitConverter {
	c := unitConverter{series: series, target: target, blank: blank}
	c.choose("")
	return c
}

// enter names the units that the next readings were sent with.
func (c *unitConverter) enter(sent string) {
	if sent != c.sent {
		c.choose(strings.Clone(sent))
	}
}

func (c *unitConverter) choose(sent string) {
	c.sent, c.units = sent, c.series.UnitsOf(sent)
	units := c.units
	if units == "" {
		units = c.blank
	}
	c.from, c.to = meaning.Unit{}, meaning.Unit{}
	if units != c.target && c.target != "" {
		c.from, c.to = meaning.ParseUnit(units), meaning.ParseUnit(c.target)
	}
}

func (c *unitConverter) note() {
	if !slices.Contains(c.met, c.units) && len(c.met) <= MaxUnits {
		c.met = append(c.met, c.units)
	}
}

// points converts p, of which [from, to) lie in the span. Numbers of another
// kind of unit become NaN, and it reports false.
func (c *unitConverter) points(p *read.Points, from, to int) (belongs bool) {
	isNumber := func(value float64) bool { return !math.IsNaN(value) }
	if !slices.ContainsFunc(p.Values, isNumber) {
		return true
	}
	c.enter(p.Units)
	if slices.ContainsFunc(p.Values[from:to], isNumber) {
		c.note()
	}
	if slices.ContainsFunc(p.Values[:from], isNumber) {
		c.before = c.units
	}
	if c.from == c.to {
		return true
	}
	belongs = c.from.Base == c.to.Base
	for i, value := range p.Values {
		p.Values[i] = math.NaN()
		if belongs {
			p.Values[i] = c.from.Convert(value, c.to)
		}
	}
	p.Integer, p.Exact = false, nil
	return belongs
}

// summary converts that of the readings in hand. One of another kind of unit comes back empty.
func (c *unitConverter) summary(s event.Summary, inSpan bool) event.Summary {
	if s.Count > 0 && inSpan {
		c.note()
	}
	switch {
	case s.Count == 0 || c.from == c.to:
		return s
	case c.from.Base != c.to.Base:
		return event.Summary{}
	}
	for _, n := range [...]*event.Number{&s.Min, &s.Max, &s.Sum, &s.First, &s.Last} {
		*n = event.Float(c.from.Convert(n.Float64(), c.to))
	}
	return s
}

// value converts a value of the readings in hand.
func (c *unitConverter) value(value float64) float64 { return c.from.Convert(value, c.to) }

// rollup converts a rollup, and makes its readings those in hand. One of another kind of unit is left with no readings.
func (c *unitConverter) rollup(b rollup.Bucket, inSpan bool) rollup.Bucket {
	c.enter(b.Units)
	b.Summary = c.summary(b.Summary, inSpan)
	if c.from != c.to {
		for _, course := range [...]*rollup.Course{&b.Entry, &b.Inside} {
			course.Area = c.value(course.Area)
			course.Rise = event.Float(c.value(course.Rise.Float64()))
		}
	}
	return b
}

// seen returns the units that the series needs groups for. Readings without units go with the first that have some.
func (c *unitConverter) seen() []string {
	units := slices.Clone(c.met)
	takesBefore := func(other string) bool { return other == "" || convertible(other, c.before) }
	if c.before != "" && !slices.ContainsFunc(units, takesBefore) {
		units = append(units, c.before)
	}
	if len(units) > 1 {
		units = slices.DeleteFunc(units, func(one string) bool { return one == "" })
	}
	return units
}

func convertible(a, b string) bool {
	return a == b || meaning.ParseUnit(a).Base == meaning.ParseUnit(b).Base
}

// TargetUnits returns one unit for each set that convert into each other: the one with the largest prefix.
func TargetUnits(units []string) (targets []string) {
	for _, one := range units {
		at := slices.IndexFunc(targets, func(target string) bool { return convertible(one, target) })
		if at < 0 {
			targets = append(targets, one)
		} else if meaning.ParseUnit(one).Power > meaning.ParseUnit(targets[at]).Power {
			targets[at] = one
		}
	}
	return targets
}
