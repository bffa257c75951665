package influx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// unitsTag tells apart the series of an answer whose units do not convert into each other.
const unitsTag = "units"

var (
	// errMixedUnits ends a first try, before any of its rows.
	errMixedUnits   = errors.New("the readings differ in units")
	errTooManyUnits = fmt.Errorf("%w: its readings have more than %d different units", query.ErrTooLarge, query.MaxUnits)
)

// unitChoice is shared by the tables whose values may be added together. Their readings nearly always have the same
// units, so they are first taken as sent. If they prove to differ, the tables are worked out again for each target.
type unitChoice struct {
	met []string
	// converted says that the engine has converted some, which met does not show.
	converted bool
	// targets is nil in the first try. Then it has one unit for each kind that was met.
	targets []string
}

func (c *unitChoice) meet(units string) {
	if len(c.met) <= query.MaxUnits && !slices.Contains(c.met, units) {
		c.met = append(c.met, strings.Clone(units))
	}
}

// needsTargets reports whether the first try is of no use.
func (c *unitChoice) needsTargets() bool { return c.targets == nil && (len(c.met) > 1 || c.converted) }

func (c *unitChoice) chooseTargets() error {
	if len(c.met) > query.MaxUnits {
		return errTooManyUnits
	}
	c.targets = query.TargetUnits(c.met)
	return nil
}

// conversion returns what brings a value into the table's units, or nil if it is of another kind.
func (t *table) conversion(units string) func(any) any {
	c := t.choice
	if c.targets == nil {
		c.meet(units)
		return unchanged
	}
	if units == "" && !slices.Contains(c.targets, "") {
		units = c.targets[0]
	}
	from, to := meaning.ParseUnit(units), meaning.ParseUnit(t.units)
	switch {
	case from == to:
		return unchanged
	case from.Base != to.Base:
		return nil
	}
	return func(value any) any {
		n, ok := numberOf(value)
		if !ok {
			return value
		}
		return from.Convert(n.Float64(), to)
	}
}

func unchanged(value any) any { return value }

// mindsUnits reports whether the table's readings may be added together. If not, they are shown as they were sent.
func (t *table) mindsUnits() bool {
	return t.subqueries == nil && !t.isText() && (t.into != nil || t.isAggregate() || t.hasTransforms())
}

// unitsOf gives the units of a reading of a series. One that was sent with none has those of the newest.
func (t *table) unitsOf(s *query.Series, sent string) string {
	known := t.engine.Catalog().Series(s.Device, s.Resource)
	return known.UnitsOf(cmp.Or(sent, s.Units))
}

// findUnits chooses the targets in advance, for rows that are written as they are read.
func (t *table) findUnits() error {
	q := query.Aggregation{Filter: t.filter(t.Span), Combine: true, Functions: []query.Function{query.Count}}
	err := t.engine.Aggregate(t.ctx, q, func(g *query.Group) error {
		t.choice.meet(g.Units)
		return nil
	})
	if err != nil {
		return err
	}
	return t.choice.chooseTargets()
}

// warnOfUnits names the units of the rows just written, unless all the table's series now report in those.
func (t *table) warnOfUnits() {
	units := t.units
	if t.choice.targets == nil && len(t.choice.met) == 1 {
		units = t.choice.met[0]
	}
	if units == "" || t.rowCount == 0 || !slices.ContainsFunc(t.terms, term.hasUnits) {
		return
	}
	for i := range t.series {
		if current := t.unitsOf(&t.series[i], ""); current != units && current != "" {
			t.out.warn("%s is given in %s, though it also has readings in %s", t.name(), units, current)
			return
		}
	}
}
