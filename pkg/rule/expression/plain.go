package expression

import (
	"math"
	"math/bits"

	"github.com/expr-lang/expr/ast"
)

// Most conditions only compare a few numbers. These plain ones run as closures, which cost a
// fraction of the library's machine. Any other condition, and any value but a float64, is left to it.

// plainVariables are those that can be a float64.
const plainVariables = Value | UnchangedFor | varPrevious | varElapsed | varLastPassed | varSincePassed

// numbers holds each of plainVariables at its slot.
type numbers [8]float64

func (v Variable) slot() int { return bits.TrailingZeros32(uint32(v)) }

type (
	plainCondition func(*numbers) bool
	plainNumber    func(*numbers) float64
)

// conditionOf takes the tree that the library has checked and simplified. It returns nil unless that is plain.
func conditionOf(node ast.Node) plainCondition {
	if n, ok := node.(*ast.UnaryNode); ok && (n.Operator == "!" || n.Operator == "not") {
		if a := conditionOf(n.Node); a != nil {
			return func(v *numbers) bool { return !a(v) }
		}
	}
	n, ok := node.(*ast.BinaryNode)
	if !ok {
		return nil
	}
	if a, b := conditionOf(n.Left), conditionOf(n.Right); a != nil && b != nil {
		switch n.Operator {
		case "&&", "and":
			return func(v *numbers) bool { return a(v) && b(v) }
		case "||", "or":
			return func(v *numbers) bool { return a(v) || b(v) }
		}
	}
	return comparisonOf(n)
}

func comparisonOf(n *ast.BinaryNode) plainCondition {
	a, b := operandsOf(n)
	if a == nil {
		return nil
	}
	return map[string]plainCondition{
		"<":  func(v *numbers) bool { return a(v) < b(v) },
		"<=": func(v *numbers) bool { return a(v) <= b(v) },
		">":  func(v *numbers) bool { return a(v) > b(v) },
		">=": func(v *numbers) bool { return a(v) >= b(v) },
		"==": func(v *numbers) bool { return a(v) == b(v) },
		"!=": func(v *numbers) bool { return a(v) != b(v) },
	}[n.Operator]
}

// operandsOf returns both or neither. It declines two integers, which the library does not take as floats.
func operandsOf(n *ast.BinaryNode) (a, b plainNumber) {
	operand := func(node, other ast.Node) plainNumber {
		literal, ok := node.(*ast.IntegerNode)
		if _, both := other.(*ast.IntegerNode); ok && !both {
			return constant(float64(literal.Value))
		}
		return numberOf(node)
	}
	if a, b = operand(n.Left, n.Right), operand(n.Right, n.Left); a == nil || b == nil {
		return nil, nil
	}
	return a, b
}

func constant(f float64) plainNumber { return func(*numbers) float64 { return f } }

func numberOf(node ast.Node) plainNumber {
	switch n := node.(type) {
	case *ast.FloatNode:
		return constant(n.Value)
	case *ast.IdentifierNode:
		if name := variableNames[n.Value]; name&plainVariables != 0 {
			slot := name.slot()
			return func(v *numbers) float64 { return v[slot] }
		}
	case *ast.UnaryNode:
		if a := numberOf(n.Node); a != nil && n.Operator == "-" {
			return func(v *numbers) float64 { return -a(v) }
		}
	case *ast.BuiltinNode:
		if shape := shapers[n.Name]; shape != nil {
			if a := numberOf(n.Arguments[0]); a != nil {
				return func(v *numbers) float64 { return shape(a(v)) }
			}
		}
	case *ast.BinaryNode:
		if a, b := operandsOf(n); a != nil {
			return map[string]plainNumber{
				"+": func(v *numbers) float64 { return a(v) + b(v) },
				"-": func(v *numbers) float64 { return a(v) - b(v) },
				"*": func(v *numbers) float64 { return a(v) * b(v) },
				"/": func(v *numbers) float64 { return a(v) / b(v) },
			}[n.Operator]
		}
	}
	return nil
}

// loadNumbers reports whether each of the variables is a float64, and not large.
func (s *Scope) loadNumbers(wanted Variable) bool {
	for missing := wanted &^ s.numbered; missing != 0; missing &= missing - 1 {
		next := missing & -missing
		f, ok := s.number(next)
		if !ok || math.Abs(f) >= large {
			return false
		}
		s.numbers[next.slot()] = f
		s.numbered |= next
	}
	return true
}

func (s *Scope) number(name Variable) (f float64, ok bool) {
	var value any
	switch v := &s.variables; {
	case name == Value && s.loaded&Value == 0:
		return floatOf(s.reading)
	case name == varPrevious:
		value = s.past.Value
	case s.load(name) != nil:
	case name == Value:
		value = v.Value
	case name == UnchangedFor:
		value = v.UnchangedFor
	case name == varElapsed:
		value = v.Elapsed
	case name == varLastPassed:
		value = v.LastPassed
	case name == varSincePassed:
		value = v.SincePassed
	}
	f, ok = value.(float64)
	return f, ok
}
