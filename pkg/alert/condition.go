package alert

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

// A value is near its threshold within nearShare of itself or, where the threshold is 0, within nearZero.
const (
	nearShare = 0.02
	nearZero  = 0.5
	// leastMeasure is where whole numbers stop looking like the codes of states.
	leastMeasure = 10
)

func compileCondition(field, text string) (*expression.Expression, error) {
	x, err := expression.Condition(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	if x.Uses(expression.Passed) {
		return nil, fmt.Errorf("%s: lastPassed and sincePassed belong to the checks of rules; use previous and elapsed", field)
	}
	return x, nil
}

func (p *plan) uses(some expression.Variable) bool {
	return p.when != nil && p.when.Uses(some) || p.clear != nil && p.clear.Uses(some)
}

func (p *plan) seesNaN(scope *expression.Scope) bool {
	return p.when.SeesNaN(scope) || p.clear != nil && p.clear.SeesNaN(scope)
}

// judgeCondition expects e.scope to hold the reading.
func (e *Engine) judgeCondition(w *watch, in *arrival, r *event.Reading) (v verdict, known bool) {
	p := w.rule.plan
	if p.usesPast {
		e.scope.SetPast(e.stepPast(w, in, r))
	}
	if p.usesReadings {
		e.scope.SetReadings(in.readings())
	}
	holds, err := p.when.Test(&e.scope)
	switch {
	case err != nil:
	case holds:
		return bad, true
	case w.spell != nil && p.seesNaN(&e.scope):
		// Every comparison with NaN is false, which is no good news.
		e.lapse(w)
		return v, false
	case !w.isFiring():
		return good, true
	case p.clear != nil:
		if holds, err = p.clear.Test(&e.scope); !holds {
			v = between
		}
	case p.ClearFor == "" && !p.usesPast && isNear(w, in.event, r):
		v = nearly
	}
	if err != nil && !errors.Is(err, expression.ErrLacking) {
		w.rule.noteError(err)
	}
	return v, err == nil
}

// isNear reports whether the condition turns close to the value. It gives a rule
// with no clear level a guard against hovering, without knowing its threshold.
func isNear(w *watch, ev *event.Event, r *event.Reading) bool {
	number, isNumber := r.Number()
	if !isNumber {
		return false
	}
	holdsAt := func(value float64) bool {
		other := *r
		other.Type, other.Value = "Float64", event.Float(value).String()
		var scope expression.Scope
		scope.Set(ev, &other)
		holds, _ := w.rule.when.Test(&scope)
		return holds
	}
	turnsWithin := func(centre, margin float64) bool { return holdsAt(centre-margin) != holdsAt(centre+margin) }
	value := number.Float64()
	size := math.Abs(value)
	if !number.IsFloat() {
		return size >= leastMeasure && turnsWithin(value, math.Ceil(size*nearShare))
	}
	firedOn, _ := strconv.ParseFloat(w.spell.Alert.Value, 64)
	aroundZero := size <= nearZero && (size > 0 || math.Abs(firedOn) <= nearZero)
	return turnsWithin(value, size*nearShare) || aroundZero && turnsWithin(0, math.SmallestNonzeroFloat64)
}

// stepPast returns what the series was before this reading, and then takes the reading in.
func (e *Engine) stepPast(w *watch, in *arrival, r *event.Reading) expression.Memory {
	if w.past == nil {
		w.past = &expression.Memory{}
		for _, row := range e.recallBefore(w, in, r) {
			var scope expression.Scope
			scope.Set(row.Event, row.Reading)
			memorize(w.past, &scope, row.Reading.Origin)
		}
		// A value may have been stuck for more readings than are recalled.
		if w.spell != nil && w.spell.SameSince != 0 && w.rule.uses(expression.UnchangedFor) {
			w.past.Since = min(w.past.Since, w.spell.SameSince)
		}
	}
	before := *w.past
	memorize(w.past, &e.scope, r.Origin)
	return before
}

func memorize(past *expression.Memory, scope *expression.Scope, origin int64) {
	value, _ := scope.Value() // one that is too large is as good as none
	if expression.IsNaN(value) {
		return
	}
	if past.Origin = origin; past.Value != nil && expression.Equal(value, past.Value) {
		return
	}
	if text, ok := value.(string); ok {
		value = strings.Clone(text)
	}
	past.Value, past.Since = value, origin
}
