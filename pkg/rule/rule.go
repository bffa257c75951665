// Package rule checks and transforms readings on their way to the store, by an
// ordered list of rules that the store keeps.
package rule

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

// Rule is a rule as users write it. Its parts apply in the order of the fields.
type Rule struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Enabled is true when left out.
	Enabled *bool `json:"enabled,omitempty"`

	Device   event.Pattern `json:"device,omitempty"`
	Profile  event.Pattern `json:"profile,omitempty"`
	Resource event.Pattern `json:"resource,omitempty"`
	When     string        `json:"when,omitempty"`

	Schema json.RawMessage `json:"schema,omitempty"`
	Check  string          `json:"check,omitempty"`
	OnFail Action          `json:"onFail,omitempty"`

	Set    *Transform `json:"set,omitempty"`
	Derive *Transform `json:"derive,omitempty"`
}

// Transform holds an expression for each field that it sets. ValueType alone is a plain name.
type Transform struct {
	Value     string            `json:"value,omitempty"`
	ValueType string            `json:"valueType,omitempty"`
	Units     string            `json:"units,omitempty"`
	Resource  string            `json:"resource,omitempty"`
	Origin    string            `json:"origin,omitempty"`
	Tags      map[string]string `json:"tags,omitempty"`
}

// Action is what happens to a reading that fails a check.
type Action string

// The actions.
const (
	Flag       Action = "flag"
	Drop       Action = "drop"
	DeadLetter Action = "deadletter"
)

// A rule's name follows one of these in the flag that it sets.
const (
	FailedPrefix = "rule:"
	ErrorPrefix  = "rule-error:"
)

// derivedPrefix begins the original of a derived reading.
const derivedPrefix = `{"derivedBy":"`

const (
	maxName = 100
	maxTags = 32
)

// InvalidError says why a rule is refused. For an expression, Err is an *expression.Error.
type InvalidError struct {
	Field string // such as set.value
	Err   error
}

func (e *InvalidError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *InvalidError) Unwrap() error { return e.Err }

func invalid(field, format string, args ...any) error {
	return &InvalidError{field, fmt.Errorf(format, args...)}
}

// withDefaults fills in what was left out.
func (r Rule) withDefaults() Rule {
	r.Enabled = new(r.Enabled == nil || *r.Enabled)
	if string(r.Schema) == "null" {
		r.Schema = nil
	}
	if r.Check != "" || r.Schema != nil {
		r.OnFail = cmp.Or(r.OnFail, Flag)
	}
	return r
}

// accepted returns a rule that a user has sent, as it is to be stored. Any error is an *InvalidError.
func (r Rule) accepted() (Rule, error) {
	r = r.withDefaults()
	if field, err := event.TrimPatterns(&r.Device, &r.Profile, &r.Resource); err != nil {
		return r, &InvalidError{field, err}
	}
	_, err := compile(r)
	return r, err
}

// compiled is a rule that is ready to run. It never changes.
type compiled struct {
	Rule
	// text is the same for two rules that do the same while enabled.
	text        string
	when, check *expression.Expression
	schema      *schema
	set, derive *transform
	uses        expression.Variable
	// broken is why a stored rule no longer compiles. Every reading that it matches is an error.
	broken error

	failedFlag, errorFlag, derivedMark string
	checkFailure                       error
}

// behaviour is the text of all that decides what the rule does.
func (r Rule) behaviour() string {
	r.Enabled, r.Description = nil, ""
	text, _ := json.Marshal(r) // fails only on a schema that is not JSON, which compile refuses
	return string(text)
}

// compile returns a broken rule along with any error, which is an *InvalidError.
func compile(r Rule) (*compiled, error) {
	c := &compiled{Rule: r, text: r.behaviour(), failedFlag: FailedPrefix + r.Name, errorFlag: ErrorPrefix + r.Name}
	c.derivedMark = derivedPrefix + r.Name + `"}`
	c.checkFailure = fmt.Errorf("%.200s does not hold", r.Check)
	c.fail(r.checkShape())
	c.when = c.expression("when", r.When, expression.Condition)
	c.check = c.expression("check", r.Check, expression.Condition)
	c.set, c.derive = c.transform("set", r.Set), c.transform("derive", r.Derive)
	if r.Schema != nil {
		var err error
		c.schema, err = compileSchema(r.Schema)
		c.fail(err)
	}
	return c, c.broken
}

func (c *compiled) fail(err error) { c.broken = cmp.Or(c.broken, err) }

// remembers reports whether the rule needs its series' past.
func (c *compiled) remembers() bool { return c.uses&(expression.Past|expression.Passed) != 0 }

// spansEvent reports whether the rule needs the rules before it to be done with all the event's readings.
func (c *compiled) spansEvent() bool { return c.derive != nil || c.uses&expression.Readings != 0 }

func (r Rule) checkShape() error {
	checks := r.Check != "" || r.Schema != nil
	switch {
	case !isName(r.Name):
		return invalid("name", "must be up to %d letters, digits, spaces and - _ . : and begin with a letter or digit, not %.120q", maxName, r.Name)
	case !checks && r.Set == nil && r.Derive == nil:
		return invalid("check", "a rule needs a check, a schema, set or derive")
	case !checks && r.OnFail != "":
		return invalid("onFail", "has no meaning without a check or a schema")
	case checks && !slices.Contains([]Action{Flag, Drop, DeadLetter}, r.OnFail):
		return invalid("onFail", "must be flag, drop or deadletter, not %.120q", r.OnFail)
	case r.Derive != nil && (checks || r.Set != nil):
		return invalid("derive", "goes in a rule of its own, without check, schema or set")
	case r.Derive != nil && (r.Derive.Resource == "" || r.Derive.Value == ""):
		return invalid("derive", "needs a resource and a value")
	}
	return nil
}

func isName(name string) bool {
	for i, c := range name {
		if !unicode.IsLetter(c) && !unicode.IsDigit(c) && (i == 0 || !unicode.IsMark(c) && !strings.ContainsRune("-_.: ", c)) {
			return false
		}
	}
	return name != "" && len([]rune(name)) <= maxName && !strings.HasSuffix(name, " ")
}

func (c *compiled) expression(field, text string, compile func(string) (*expression.Expression, error)) *expression.Expression {
	if text == "" {
		return nil
	}
	x, err := compile(text)
	if err != nil {
		c.fail(&InvalidError{field, err})
		return nil
	}
	c.uses |= x.Variables()
	return x
}

func (c *compiled) transform(field string, from *Transform) *transform {
	if from == nil {
		return nil
	}
	t := &transform{field: field, tagNames: slices.Sorted(maps.Keys(from.Tags))}
	value := from.Value
	if from.ValueType != "" {
		var err error
		if t.valueType, err = settableType(from.ValueType); err != nil {
			c.fail(&InvalidError{field + ".valueType", err})
		}
		value = cmp.Or(value, "value")
	}
	t.value = c.expression(field+".value", value, expression.Compile)
	t.units = c.expression(field+".units", from.Units, expression.Text)
	t.resource = c.expression(field+".resource", from.Resource, expression.Text)
	t.origin = c.expression(field+".origin", from.Origin, expression.Compile)
	for _, name := range t.tagNames[:min(len(t.tagNames), maxTags)] {
		t.tags = append(t.tags, c.expression(field+".tags."+name, cmp.Or(from.Tags[name], " "), expression.Compile))
	}
	if len(t.tagNames) > maxTags {
		c.fail(invalid(field+".tags", "holds more than the limit of %d tags", maxTags))
	} else if value+from.Units+from.Resource+from.Origin == "" && len(t.tags) == 0 {
		c.fail(&InvalidError{field, errors.New("sets nothing")})
	}
	return t
}
