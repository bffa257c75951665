// Package expression is the language of rules and alert rules: expr-lang's,
// cut down to what ends quickly and touches nothing outside its reading.
package expression

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker/nature"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The bounds on one expression, and on one evaluation of it.
const (
	MaxLength = 4096
	// MaxInput bounds the text of a value or of tags that an expression reads.
	MaxInput = 1 << 20
	maxNodes = 500
	// maxMemory counts the bytes of new text and the elements of new lists.
	maxMemory = 1 << 18
	maxTurns  = 200_000
	// maxLoopTime stops a loop whose few turns each go through a large value.
	maxLoopTime = time.Second
)

// Footprint is about the heap that a rule of one or two expressions keeps in use. Its many
// small objects are a quarter of that; the rest is the gaps that compiling leaves between them.
const Footprint = 12 << 10

// ErrLacking is returned when an expression cannot do without a previous value,
// or another reading of the event, and there is none.
var ErrLacking = errors.New("a previous value or another reading is lacking")

// Error says what is wrong with an expression's text, and where. Both numbers start at 1.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Expression is compiled and never changes, so goroutines may share it.
type Expression struct {
	// quick computes in floats. exact is several times slower, and keeps every digit of an integer.
	// decimal is slower still. Many expressions need none, and the collector pays for each, so they
	// are built on first use.
	quick, exact, decimal program
	uses                  Variable
	siblings              []string // the resources named as readings.x
	alwaysExact           bool
	// hidesProduct is set if a product may pass MaxExact without the result showing it.
	hidesProduct bool
}

type program func() (*vm.Program, error)

// Compile returns an *Error if the text is not a valid expression.
func Compile(text string) (*Expression, error) { return compile(text, nil) }

// Condition is Compile for an expression that must give true or false.
func Condition(text string) (*Expression, error) { return compile(text, true) }

// Text is Compile for an expression that must give text.
func Text(text string) (*Expression, error) { return compile(text, "") }

// compile refuses an expression that is sure to give another kind of value than like, unless that is nil.
func compile(text string, like any) (*Expression, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return nil, &Error{1, 1, "the expression is empty"}
	case len(text) > MaxLength:
		return nil, &Error{1, 1, fmt.Sprintf("the expression is longer than the limit of %d bytes", MaxLength)}
	}
	x := &Expression{
		quick:   onFirstUse(text, rewriter{}),
		exact:   onFirstUse(text, rewriter{exact: true}),
		decimal: onFirstUse(text, rewriter{exact: true, decimal: true}),
	}
	var t reflect.Type
	err := x.inspect(text)
	if err == nil {
		_, t, err = build(text, rewriter{})
	}
	if err == nil {
		_, _, err = build(text, rewriter{exact: true})
	}
	if at, ok := errors.AsType[*file.Error](err); ok {
		at = at.Bind(file.NewSource(text))
		return nil, &Error{at.Line, at.Column + 1, explain(at.Message)}
	} else if err != nil {
		return nil, &Error{1, 1, err.Error()}
	}
	if like != nil && t != nil && t != reflect.TypeOf(like) && t.Kind() != reflect.Interface {
		return nil, &Error{1, 1, "the expression must give " + Describe(like) + ", not " + Describe(reflect.Zero(t).Interface())}
	}
	return x, nil
}

func onFirstUse(text string, rewrite rewriter) program {
	return sync.OnceValues(func() (*vm.Program, error) {
		built, _, err := build(text, rewrite)
		return built, err
	})
}

// build clears the types in the program's syntax tree, which hold on to all that the compiler knew.
func build(text string, rewrite rewriter) (_ *vm.Program, result reflect.Type, _ error) {
	p, err := expr.Compile(text, slices.Concat(language(), []expr.Option{expr.Patch(rewrite)})...)
	if err != nil {
		return nil, nil, err
	}
	result = p.Node().Type()
	ast.Walk(new(p.Node()), visitor(func(node ast.Node) { node.SetNature(nature.Nature{}) }))
	return p, result, nil
}

func explain(message string) string {
	if name, ok := strings.CutPrefix(message, "unknown name "); ok {
		return fmt.Sprintf("%s is no variable or function; text goes in quotes, as in '%[1]s'", name)
	}
	return message
}

// Variables returns those that the expression names.
func (x *Expression) Variables() Variable { return x.uses }

// Uses reports whether the expression names any of the variables.
func (x *Expression) Uses(some Variable) bool { return x.uses&some != 0 }

// Eval gives nil, a bool, a string, a float64, a Wide, or an []any or map[string]any.
// Inside those two, a number may also be an int.
func (x *Expression) Eval(s *Scope) (any, error) {
	if err := s.load(x.uses); err != nil {
		return nil, err
	}
	exact := x.alwaysExact || x.uses&s.inexact != 0 || x.multipliesIntegers(s)
	first := x.quick
	if exact {
		first = x.exact
	}
	result, err := s.run(first)
	if f, ok := result.(float64); ok && !exact && math.Abs(f) >= MaxExact {
		result, err = s.run(x.exact)
	}
	if err != nil {
		return nil, x.failure(s, err)
	}
	if n, ok := result.(int); ok {
		return fromInt(int64(n)), nil
	}
	return result, nil
}

func (x *Expression) multipliesIntegers(s *Scope) bool {
	if !x.hidesProduct {
		return false
	}
	class, _ := event.ClassOf(s.reading.Type)
	return class == event.Signed || class == event.Unsigned
}

// Test evaluates a condition.
func (x *Expression) Test(s *Scope) (bool, error) {
	result, err := x.Eval(s)
	holds, ok := result.(bool)
	if err == nil && !ok {
		err = x.failure(s, fmt.Errorf("the result is %s, not true or false", Describe(result)))
	}
	return holds, err
}

// SeesNaN reports whether the reading's value is NaN, or that of another reading which the expression names.
func (x *Expression) SeesNaN(s *Scope) bool {
	if s.load(Value|x.uses&Readings) != nil {
		return false
	}
	return IsNaN(s.variables.Value) ||
		slices.ContainsFunc(x.siblings, func(name string) bool { return IsNaN(s.variables.Readings[name]) })
}

// IsNaN reports whether a value is NaN.
func IsNaN(value any) bool {
	f, ok := value.(float64)
	return ok && math.IsNaN(f)
}

func (x *Expression) failure(s *Scope, err error) error {
	if x.Uses(Past) && s.past.Value == nil || x.Uses(Passed) && s.past.Passed == nil ||
		slices.ContainsFunc(x.siblings, func(name string) bool { return s.variables.Readings[name] == nil }) {
		return ErrLacking
	}
	if at, ok := errors.AsType[*file.Error](err); ok {
		return &Error{at.Line, at.Column + 1, fmt.Sprintf("%.200s", at.Message)}
	}
	return err
}

// Describe names the kind of a result, for a message.
func Describe(value any) string {
	switch value.(type) {
	case nil:
		return "nil"
	case bool:
		return "true or false"
	case string:
		return "text"
	case float64, int, Wide:
		return "a number"
	case map[string]any:
		return "an object"
	}
	return "a list"
}
