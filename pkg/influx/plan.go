package influx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

const maxTerms = 32

// plan is a SELECT statement, checked.
type plan struct {
	*influxql.SelectStatement
	where
	zone     *time.Location
	every    time.Duration // 0 without GROUP BY time
	interval query.Interval
	tags     []string // of GROUP BY, in order

	// endsNow says that End stands for no end at all.
	endsNow bool

	// subqueries is nil if it selects from measurements.
	subqueries []*plan
	// inputs names the fields that it can read, in order, and hasDevice says that it can read the tag.
	inputs    []string
	hasDevice bool
	// eventTags lists the tags other than the device that WHERE and GROUP BY name.
	eventTags []string

	columns []string
	// fields make the columns after time. In them, a term is a variable named by its index.
	fields []influxql.Expr
	terms  []term

	// into takes the rows of a subquery.
	into          *heldRows
	valuesWritten int
}

func (r *run) plan(s *influxql.SelectStatement) (*plan, error) {
	p, err := r.planWithin(s, nil)
	if err != nil {
		return nil, err
	}
	reach, end := p.reach(), event.Always.Start
	for _, inner := range p.subqueries {
		inner.Start, inner.End = max(inner.Start, reach.Start), min(inner.End, reach.End)
		inner.endBuckets(r.now.UnixNano())
		end = max(end, inner.End)
	}
	if p.subqueries != nil {
		p.endBuckets(end)
	}
	p.endBuckets(r.now.UnixNano())
	return p, nil
}

// endBuckets gives an end to a GROUP BY time that has none.
func (p *plan) endBuckets(end int64) {
	if p.every > 0 && p.End == event.Always.End {
		p.End, p.endsNow = end, true
	}
}

// planWithin plans a statement, or the subquery of outer if that is not nil.
func (r *run) planWithin(s *influxql.SelectStatement, outer *plan) (p *plan, err error) {
	if s.Target != nil {
		return nil, unsupported("SELECT INTO")
	}
	if outer != nil {
		s.Location = cmp.Or(s.Location, outer.Location)
	}
	p = &plan{SelectStatement: s, zone: cmp.Or(s.Location, time.UTC), inputs: []string{field}, hasDevice: true}
	p.where, err = r.parseWhere(s.Condition, s.Location)
	if err != nil {
		return nil, err
	}
	for _, d := range s.Dimensions {
		if err := p.groupBy(influxql.Reduce(d.Expr, &influxql.NowValuer{Now: r.now, Location: s.Location})); err != nil {
			return nil, err
		}
	}
	influxql.RewriteFunc(s.Fields, distinctAsCall)
	if outer != nil {
		p.inherit(outer)
	}
	p.tags = sortedSet(p.tags)
	if err := r.planSubqueries(p, outer); err != nil {
		return nil, err
	}
	if p.subqueries == nil {
		p.eventTags = without(without(slices.Concat(p.names, p.tags), field), deviceTag)
	}
	if err := p.compileFields(); err != nil {
		return nil, err
	}
	return p, cmp.Or(p.checkCondition(), p.checkTerms())
}

// distinctAsCall turns DISTINCT value into distinct(value).
func distinctAsCall(n influxql.Node) influxql.Node {
	if distinct, ok := n.(*influxql.Distinct); ok {
		return distinct.NewCall()
	}
	return n
}

func (p *plan) byDevice() bool { return slices.Contains(p.tags, deviceTag) }

func (p *plan) groupBy(dimension influxql.Expr) error {
	switch d := dimension.(type) {
	case *influxql.VarRef:
		if d.Val == "time" {
			return errors.New("time() is a function and expects at least one argument")
		}
		p.tags = append(p.tags, d.Val)
	case *influxql.Wildcard:
		p.tags = append(p.tags, deviceTag)
	case *influxql.RegexLiteral:
		if d.Val.MatchString(deviceTag) {
			p.tags = append(p.tags, deviceTag)
		}
	case *influxql.Call:
		return p.groupByTime(d)
	default:
		return unsupported("GROUP BY %s", dimension)
	}
	return nil
}

func (p *plan) groupByTime(call *influxql.Call) (err error) {
	if call.Name != "time" || p.every > 0 || len(call.Args) == 0 || len(call.Args) > 2 {
		return fmt.Errorf("GROUP BY takes tags and one time(interval[, offset]), not %s", call)
	}
	p.every, err = durationAt(call, 0, 0)
	if err != nil {
		return err
	}
	var offset time.Duration
	if len(call.Args) == 2 {
		switch arg := call.Args[1].(type) {
		case *influxql.DurationLiteral:
			offset = arg.Val
		case *influxql.TimeLiteral:
			offset = time.Duration(arg.Val.UnixNano())
		default:
			return fmt.Errorf("the offset of %s must be a duration or now()", call)
		}
	}
	p.interval = query.Every(p.every, offset, p.Location)
	return nil
}

func (p *plan) compileFields() error {
	p.RewriteTimeFields()
	p.Fields = p.expand(p.Fields)
	p.columns = p.ColumnNames()
	for _, f := range p.Fields {
		// top(value, device, 3) shows the device in a column of its own.
		shown := []influxql.Expr{f.Expr}
		if call, ok := f.Expr.(*influxql.Call); ok && (call.Name == "top" || call.Name == "bottom") && len(call.Args) == 3 {
			shown = append(shown, call.Args[1])
		}
		for _, expr := range shown {
			compiled, err := p.compile(expr)
			if err != nil {
				return err
			}
			p.fields = append(p.fields, compiled)
		}
	}
	return nil
}

// expand writes out * and patterns, alone or as the argument of functions. It stops past maxTerms.
func (p *plan) expand(fields influxql.Fields) (expanded influxql.Fields) {
	for _, f := range fields {
		if len(expanded) > maxTerms {
			break
		}
		names := p.inputs
		_, isCall := f.Expr.(*influxql.Call)
		if !isCall && p.hasDevice && !p.byDevice() {
			names = sortedSet(append([]string{deviceTag}, names...))
		}
		var matches func(name string) bool
		switch e := (*innermost(&f.Expr)).(type) {
		case *influxql.RegexLiteral:
			matches = e.Val.MatchString
		case *influxql.Wildcard:
			matches = func(name string) bool { return e.Type != influxql.FIELD || name != deviceTag }
		default:
			expanded = append(expanded, f)
			continue
		}
		for _, name := range names {
			if !matches(name) {
				continue
			}
			one := &influxql.Field{Expr: influxql.CloneExpr(f.Expr), Alias: f.Alias}
			*innermost(&one.Expr) = &influxql.VarRef{Val: name}
			if isCall {
				one.Alias = f.Name() + "_" + name
			}
			expanded = append(expanded, one)
		}
	}
	return expanded
}

// innermost follows the first arguments of calls.
func innermost(expr *influxql.Expr) *influxql.Expr {
	if call, ok := (*expr).(*influxql.Call); ok && len(call.Args) > 0 {
		return innermost(&call.Args[0])
	}
	return expr
}

// compile takes the terms out of a field's arithmetic.
func (p *plan) compile(expr influxql.Expr) (_ influxql.Expr, err error) {
	switch e := expr.(type) {
	case *influxql.NumberLiteral, *influxql.IntegerLiteral, *influxql.UnsignedLiteral:
		return e, nil
	case *influxql.ParenExpr:
		return p.compile(e.Expr)
	case *influxql.BinaryExpr:
		left, leftErr := p.compile(e.LHS)
		right, rightErr := p.compile(e.RHS)
		return &influxql.BinaryExpr{Op: e.Op, LHS: left, RHS: right}, cmp.Or(leftErr, rightErr)
	case *influxql.Call:
		for i := 0; i < len(e.Args) && isMath(e) && err == nil; i++ {
			e.Args[i], err = p.compile(e.Args[i])
		}
		if isMath(e) {
			return e, err
		}
	}
	t, err := p.term(expr)
	p.terms = append(p.terms, t)
	return &influxql.VarRef{Val: strconv.Itoa(len(p.terms) - 1)}, err
}

func (p *plan) count(is func(term) bool) (n int) {
	for _, t := range p.terms {
		if is(t) {
			n++
		}
	}
	return n
}

func (p *plan) isAggregate() bool { return p.count(term.isAggregate) > 0 }

func (p *plan) hasTransforms() bool {
	return p.count(func(t term) bool { return t.transforms != nil }) > 0
}

// has reports whether some term has a trait.
func (p *plan) has(wanted trait) bool { return p.count(func(t term) bool { return t.is(wanted) }) > 0 }

// selector returns the index of the statement's only aggregate, if that picks readings whose times the rows then have.
func (p *plan) selector() (int, bool) {
	at := slices.IndexFunc(p.terms, term.isAggregate)
	return at, p.count(term.isAggregate) == 1 && p.terms[at].is(selects) && (p.every == 0 || p.terms[at].is(lists))
}

func (p *plan) checkCondition() error {
	if p.subqueries == nil {
		return checkEventTags(p.rest)
	}
	for _, name := range namesIn(p.rest) {
		if err := p.checkName(name); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) checkTerms() error {
	_, selects := p.selector()
	aggregates := p.count(term.isAggregate)
	for _, t := range p.terms {
		switch {
		case t.is(lists) && aggregates > 1:
			return fmt.Errorf("%s cannot be combined with other functions", t.name)
		case !t.isAggregate() || t.reducer != nil:
		case p.subqueries != nil && t.name != "integral":
			return fmt.Errorf("%s needs a stored series, so put it in the subquery", t.name)
		case len(p.eventTags) > 0:
			return fmt.Errorf("%s needs whole series, so select them by %s and not by the event tag %s",
				t.name, deviceTag, p.eventTags[0])
		}
	}
	switch {
	case len(p.terms) > maxTerms || len(p.fields) > maxTerms:
		return fmt.Errorf("%w: it selects more than %d terms", query.ErrTooLarge, maxTerms)
	case p.count(term.isBareTag) == len(p.terms):
		return fmt.Errorf("a SELECT must use the field %s", strings.Join(p.inputs, " or "))
	case aggregates == 0 && p.every > 0:
		return errors.New("GROUP BY requires at least one aggregate function")
	case aggregates > 0 && aggregates < len(p.terms) && (!selects || p.hasTransforms()):
		return errors.New("mixing aggregate and non-aggregate queries is not supported")
	}
	return nil
}
