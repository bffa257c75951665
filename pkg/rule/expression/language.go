package expression

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// The library's functions that stay. Of the others, some read the time zone files, and some
// (map, reduce) build values that are small in memory but take for ever to compare.
var builtins = []string{
	"abs", "ceil", "floor", "round", "min", "max", "mean", "median",
	"all", "any", "none", "one", "count", "filter", "find", "sum", "len", "first", "last", "keys",
	"trim", "trimPrefix", "trimSuffix", "upper", "lower", "split", "replace", "indexOf", "hasPrefix", "hasSuffix",
}

// language is built on first use, so that a service with no rules does not pay for it.
var language = sync.OnceValue(func() []expr.Option {
	// Given the struct and not the pointer that it runs on, the library finds fields by their place.
	options := []expr.Option{expr.Env(variables{}), expr.MaxNodes(maxNodes), expr.DisableAllBuiltins()}
	for _, name := range builtins {
		options = append(options, expr.EnableBuiltin(name))
	}
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "ln": math.Log, "log10": math.Log10, "sin": math.Sin, "cos": math.Cos,
	} {
		options = append(options, expr.Function(name, func(args ...any) (any, error) {
			x, err := toFloat(args[0])
			return f(x), err
		}, new(func(any) float64)))
	}
	for name, f := range map[string]func(z, x, y *big.Int) *big.Int{
		"bitand": (*big.Int).And, "bitor": (*big.Int).Or, "bitxor": (*big.Int).Xor,
		"bitshl": func(z, x, y *big.Int) *big.Int { return z.Lsh(x, shift(y)) },
		"bitshr": func(z, x, y *big.Int) *big.Int { return z.Rsh(x, shift(y)) },
	} {
		options = append(options, expr.Function(name, func(args ...any) (any, error) {
			x, y := integer(args[0]), integer(args[1])
			if x == nil || y == nil {
				return nil, fmt.Errorf("%s takes whole numbers", name)
			}
			return fromBig(f(new(big.Int), x, y)), nil
		}, new(func(any, any) any)))
	}
	return append(options,
		expr.Function("float", func(args ...any) (any, error) { return parseFloat(args[0]) }, new(func(any) float64)),
		expr.Function("int", func(args ...any) (any, error) { return truncate(args[0]) }, new(func(any) any)),
		expr.Function("string", func(args ...any) (any, error) { return toText(args[0]) }, new(func(any) string)),
		expr.Function("$operate", func(args ...any) (any, error) { return operate(args[0].(string), args[1], args[2]) }),
		expr.Function("$decimal", func(args ...any) (any, error) {
			return operateOnDecimals(args[0].(string), args[1], args[2])
		}),
		expr.Function("$shape", func(args ...any) (any, error) { return shape(args[0].(string), args[1]) }),
		expr.Function("$extreme", func(args ...any) (any, error) { return extreme(args[0].(string), args[1:]) }),
		expr.Function("$turn", func(args ...any) (any, error) { return args[1], args[0].(*variables).turn() }),
	)
})

func shift(by *big.Int) uint { return uint(min(by.Uint64(), maxBits)) }

func parseFloat(value any) (float64, error) {
	switch v := value.(type) {
	case string:
		return strconv.ParseFloat(strings.TrimSpace(v), 64)
	case bool:
		if v {
			return 1, nil
		}
		return 0, nil
	}
	return toFloat(value)
}

func truncate(value any) (any, error) {
	switch v := value.(type) {
	case Wide:
		return v, nil
	case string:
		if n, ok := parseInteger(strings.TrimSpace(v)); ok {
			return n, nil
		}
	}
	f, err := parseFloat(value)
	return math.Trunc(f), err
}

func toText(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	text, err := AppendJSON(nil, value)
	return string(text), err
}

func (v *variables) turn() error {
	if v.turns++; v.turns == 1 {
		v.began = time.Now()
	}
	if v.turns > maxTurns || time.Since(v.began) > maxLoopTime {
		return fmt.Errorf("the loops take more than the limit of %d turns or %s", maxTurns, maxLoopTime)
	}
	return nil
}

type visitor func(node ast.Node)

func (v visitor) Visit(node *ast.Node) { v(*node) }

// inspect notes what the text uses, and refuses what the language leaves out.
func (x *Expression) inspect(text string) error {
	tree, err := parser.Parse(text)
	if err != nil {
		return err
	}
	var refusals []error
	refuse := func(node ast.Node, message string) {
		refusals = append(refusals, &file.Error{Location: node.Location(), Message: message})
	}
	ast.Walk(&tree.Node, visitor(func(node ast.Node) {
		switch n := node.(type) {
		case *ast.IdentifierNode:
			if x.uses |= variableNames[n.Value]; strings.HasPrefix(n.Value, "$") {
				refuse(n, "unknown name "+n.Value)
			}
		case *ast.IntegerNode, *ast.FloatNode:
			x.noteConstant(n)
		case *ast.MemberNode:
			of, _ := n.Node.(*ast.IdentifierNode)
			if name, ok := n.Property.(*ast.StringNode); ok && of != nil && of.Value == "readings" {
				x.siblings = append(x.siblings, name.Value)
			}
		case *ast.CallNode:
			name, ok := n.Callee.(*ast.IdentifierNode)
			if !ok || variableNames[name.Value] != 0 {
				refuse(n, "only functions can be called")
			}
			x.alwaysExact = x.alwaysExact || ok && name.Value == "int"
		case *ast.BuiltinNode:
			x.alwaysExact = x.alwaysExact || n.Name == "int" || strings.HasPrefix(n.Name, "bit")
			if slices.Contains([]string{"map", "reduce", "groupBy", "sortBy"}, n.Name) {
				refuse(n, "unknown name "+n.Name)
			}
		case *ast.VariableDeclaratorNode:
			refuse(n, "let is not offered")
		case *ast.BinaryNode:
			x.noteOperator(n.Operator, node == tree.Node)
			if _, fixed := n.Right.(*ast.StringNode); n.Operator == "matches" && !fixed {
				refuse(n, "matches takes its pattern in quotes")
			} else if n.Operator == ".." {
				refuse(n, "ranges are not offered; write 0 <= value <= 100")
			}
		}
	}))
	x.alwaysExact = x.alwaysExact || x.Uses(instants|varTags|varEventTags|Readings)
	return errors.Join(refusals...)
}

// noteConstant finds those that a sum could take past MaxExact.
func (x *Expression) noteConstant(node ast.Node) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		x.alwaysExact = x.alwaysExact || int64(n.Value) >= large
	case *ast.FloatNode:
		x.alwaysExact = x.alwaysExact || large <= n.Value && n.Value < MaxExact
	}
}

// noteOperator finds those that can lose an integer's digits and yet give a small result.
func (x *Expression) noteOperator(operator string, outermost bool) {
	x.alwaysExact = x.alwaysExact || operator == "%"
	x.hidesProduct = x.hidesProduct || !outermost && slices.Contains([]string{"*", "**", "^"}, operator)
}

// rewriter counts the turns of loops, and takes arithmetic away from the library
// where that would wrap around or lose digits.
type rewriter struct{ exact, decimal bool }

func (r rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.PredicateNode:
		n.Node = call(n.Node, "$turn", &ast.IdentifierNode{Value: "$env"}, n.Node)
	case *ast.UnaryNode:
		if r.exact && n.Operator == "-" {
			*node = call(n, "$operate", &ast.StringNode{Value: "*"}, &ast.IntegerNode{Value: -1}, n.Node)
		}
	case *ast.BuiltinNode:
		name := &ast.StringNode{Value: n.Name}
		if r.exact && shapers[n.Name] != nil && len(n.Arguments) == 1 {
			*node = call(n, "$shape", name, n.Arguments[0])
		} else if r.exact && (n.Name == "min" || n.Name == "max") && len(n.Arguments) > 1 {
			*node = call(n, "$extreme", append([]ast.Node{name}, n.Arguments...)...)
		}
	case *ast.BinaryNode:
		_, known := operators[n.Operator]
		if r.decimal && decimalOperators[n.Operator] != nil {
			*node = call(n, "$decimal", &ast.StringNode{Value: n.Operator}, n.Left, n.Right)
		} else if n.Operator == "%" || r.exact && (known || n.Operator == "in") {
			*node = call(n, "$operate", &ast.StringNode{Value: n.Operator}, n.Left, n.Right)
		} else if literal, ok := n.Left.(*ast.IntegerNode); ok && n.Operator == "*" {
			ast.Patch(&n.Left, &ast.FloatNode{Value: float64(literal.Value)})
		}
	}
}

func call(at ast.Node, name string, arguments ...ast.Node) ast.Node {
	node := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
	node.SetLocation(at.Location())
	return node
}
