package influx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

	columns []string
	// fields make the columns after time. In them, a term is a variable named by its index.
	fields []influxql.Expr
	terms  []term
}

func (r *run) plan(s *influxql.SelectStatement) (p *plan, err error) {
	p = &plan{SelectStatement: s, zone: cmp.Or(s.Location, time.UTC)}
	if s.Target != nil {
		return nil, unsupported("SELECT INTO")
	}
	if p.where, err = r.parseWhere(s.Condition, s.Location); err != nil {
		return nil, err
	}
	for _, d := range s.Dimensions {
		if err := p.groupBy(influxql.Reduce(d.Expr, &influxql.NowValuer{Now: r.now, Location: s.Location})); err != nil {
			return nil, err
		}
	}
	p.tags = slices.Compact(slices.Sorted(slices.Values(p.tags)))
	if p.every > 0 && p.End == event.Always.End {
		p.End = r.now.UnixNano()
	}
	s.RewriteTimeFields()
	s.Fields = p.expand(s.Fields)
	p.columns = s.ColumnNames()
	for _, f := range s.Fields {
		expr, err := p.compile(f.Expr)
		if err != nil {
			return nil, err
		}
		p.fields = append(p.fields, expr)
	}
	return p, p.check()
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
	if p.every, err = durationAt(call, 0, 0); err != nil {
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

// expand writes out * and patterns, alone or as the argument of functions.
func (p *plan) expand(fields influxql.Fields) (expanded influxql.Fields) {
	for _, f := range fields {
		inner := &f.Expr
		for call, ok := (*inner).(*influxql.Call); ok && len(call.Args) > 0; call, ok = (*inner).(*influxql.Call) {
			inner = &call.Args[0]
		}
		var matches func(name string) bool
		switch e := (*inner).(type) {
		case *influxql.RegexLiteral:
			matches = e.Val.MatchString
		case *influxql.Wildcard:
			matches = func(name string) bool { return e.Type != influxql.FIELD || name == field }
		default:
			expanded = append(expanded, f)
			continue
		}
		if inner != &f.Expr && matches(field) {
			f.Alias = f.Name() + "_" + field
		} else if inner == &f.Expr && matches(deviceTag) && !p.byDevice() {
			expanded = append(expanded, &influxql.Field{Expr: &influxql.VarRef{Val: deviceTag}})
		}
		if matches(field) {
			*inner, expanded = &influxql.VarRef{Val: field}, append(expanded, f)
		}
	}
	return expanded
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

// selector returns the index of the statement's only aggregate, if that picks one reading. The row then has that reading's time.
func (p *plan) selector() (int, bool) {
	at := slices.IndexFunc(p.terms, term.isAggregate)
	return at, p.every == 0 && p.count(term.isAggregate) == 1 && p.terms[at].selects
}

func (p *plan) check() error {
	_, selects := p.selector()
	aggregates := p.count(term.isAggregate)
	switch {
	case len(p.terms) > maxTerms || len(p.fields) > maxTerms:
		return fmt.Errorf("%w: it selects more than %d terms", query.ErrTooLarge, maxTerms)
	case p.count(func(t term) bool { return !t.isTag }) == 0:
		return fmt.Errorf("a SELECT must use the field %s", field)
	case aggregates == 0 && p.every > 0:
		return errors.New("GROUP BY requires at least one aggregate function")
	case aggregates > 0 && aggregates < len(p.terms) && (!selects || p.count(func(t term) bool { return t.transforms != nil }) > 0):
		return errors.New("mixing aggregate and non-aggregate queries is not supported")
	}
	return nil
}
