package rule

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// transform is a compiled Transform. An expression that is nil sets nothing.
type transform struct {
	field                          string
	value, units, resource, origin *expression.Expression
	valueType                      string
	tagNames                       []string
	tags                           []*expression.Expression
}

// apply sets the fields of to, which is a copy of the scope's reading or a new one.
// After an error, to is half done.
func (t *transform) apply(scope *expression.Scope, to *event.Reading) error {
	var field string
	var err error
	if t.value != nil {
		field, err = "value", t.setValue(scope, to)
	}
	if t.units != nil && err == nil {
		field, err = "units", setName(scope, t.units, &to.Units)
	}
	if t.resource != nil && err == nil {
		if field, err = "resource", setName(scope, t.resource, &to.Resource); err == nil && strings.TrimSpace(to.Resource) == "" {
			err = errors.New("the name is empty")
		}
	}
	if t.origin != nil && err == nil {
		field, err = "origin", t.setOrigin(scope, to)
	}
	if t.tags != nil && err == nil {
		field, err = "tags", t.setTags(scope, to)
	}
	if err != nil {
		return fmt.Errorf("%s.%s: %w", t.field, field, err)
	}
	return nil
}

func (t *transform) setValue(scope *expression.Scope, to *event.Reading) error {
	if to.Kind == event.Binary {
		return errors.New("a binary value cannot be changed")
	}
	value, err := t.value.EvalDecimal(scope)
	if err != nil {
		return err
	}
	if to.Type == "" && t.field == "derive" {
		to.Type = typeFor(value)
	} else if t.valueType == "" || t.valueType == to.Type {
		// A value that stays the same keeps its text.
		if old, err := scope.Value(); err == nil && expression.Equal(old, value) {
			return nil
		}
	}
	if to.Kind == event.Object {
		if err := checkDepth(to.Value); err != nil {
			return err
		}
	}
	if t.field == "set" && to.Flags != "" {
		to.Flags = withoutFlags(to.Flags, func(flag string) bool { return flag == event.FlagTypeMismatch || flag == event.FlagUnknownType })
	}
	return setValue(to, value, t.valueType)
}

func withoutFlags(flags string, remove func(string) bool) string {
	return strings.Join(slices.DeleteFunc(strings.Split(flags, ","), remove), ",")
}

func setName(scope *expression.Scope, x *expression.Expression, name *string) error {
	value, err := x.Eval(scope)
	text, ok := value.(string)
	switch {
	case err != nil:
		return err
	case !ok:
		return fmt.Errorf("the result is %s, not text", expression.Describe(value))
	case len(text) > wire.MaxName || !utf8.ValidString(text):
		return fmt.Errorf("the result is not valid UTF-8 of at most %d bytes", wire.MaxName)
	}
	*name = text
	return nil
}

func (t *transform) setOrigin(scope *expression.Scope, to *event.Reading) error {
	value, err := t.origin.Eval(scope)
	if err != nil {
		return err
	}
	// Unlike a value, a time may do without its last digits, as when it comes from seconds with a fraction.
	text := expression.Describe(value)
	switch number := value.(type) {
	case float64:
		text = strconv.FormatFloat(number, 'f', 0, 64)
	case expression.Wide:
		text = number.String()
	}
	if to.Origin, err = strconv.ParseInt(text, 10, 64); err != nil || to.Origin <= 0 {
		return fmt.Errorf("%.40s is no time in nanoseconds after 1970", text)
	}
	return nil
}

// setTags leaves the text and order of the other tags alone. A nil takes a tag away.
func (t *transform) setTags(scope *expression.Scope, to *event.Reading) error {
	values := make(map[string]string, len(t.tags))
	for i, x := range t.tags {
		value, err := x.EvalDecimal(scope)
		if err == nil {
			values[t.tagNames[i]], err = formatJSON(value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.tagNames[i], err)
		}
	}
	var tags []byte
	add := func(name, value string) {
		if set, ours := values[name]; ours {
			if value, values[name] = set, "null"; set == "null" {
				return
			}
		}
		tags = append(append(wire.AppendString(append(tags, ','), name), ':'), value...)
	}
	if to.Tags != "" {
		err := jx.DecodeStr(to.Tags).Obj(func(d *jx.Decoder, name string) error {
			value, err := d.Raw()
			add(name, string(value))
			return err
		})
		if err = errors.Join(err, checkDepth(to.Tags)); err != nil {
			return err
		}
	}
	for _, name := range t.tagNames {
		add(name, "")
	}
	if to.Tags = ""; tags != nil {
		to.Tags = "{" + string(tags[1:]) + "}"
	}
	return checkDepth(to.Tags)
}

// appendOriginal appends the members of before that after has changed, under their names in
// EdgeX's JSON, to those that before.Original has. It appends nothing if none has changed.
func appendOriginal(dst []byte, before, after *event.Reading) []byte {
	start := len(dst)
	if before.Original != "" {
		dst = append(dst, before.Original[:len(before.Original)-1]...)
	}
	kept := len(dst)
	switch {
	case before.Value == after.Value && before.Kind == after.Kind:
	case before.Kind == event.Null:
		dst = append(dst, `,"value":null`...)
	case before.Kind == event.Object:
		dst = append(append(dst, `,"objectValue":`...), before.Value...)
	default:
		dst = wire.AppendString(append(dst, `,"value":`...), before.Value)
	}
	if before.Type != after.Type {
		dst = wire.AppendString(append(dst, `,"valueType":`...), before.Type)
	}
	if before.Units != after.Units {
		dst = wire.AppendString(append(dst, `,"units":`...), before.Units)
	}
	if before.Resource != after.Resource {
		dst = wire.AppendString(append(dst, `,"resourceName":`...), before.Resource)
	}
	if before.Origin != after.Origin {
		dst = strconv.AppendInt(append(dst, `,"origin":`...), before.Origin, 10)
	}
	if before.Tags != after.Tags {
		if dst = append(append(dst, `,"tags":`...), before.Tags...); before.Tags == "" {
			dst = append(dst, "{}"...)
		}
	}
	if len(dst) == kept {
		return dst[:start]
	}
	dst[start] = '{'
	return append(dst, '}')
}

// Undo returns a stored reading as it was before the rules, and the rule that derived it, if one did.
func Undo(r event.Reading) (_ event.Reading, derivedBy string) {
	r.Flags = withoutFlags(r.Flags, func(flag string) bool {
		return strings.HasPrefix(flag, FailedPrefix) || strings.HasPrefix(flag, ErrorPrefix)
	})
	var was struct {
		Value, ObjectValue, Tags       json.RawMessage
		ValueType, Units, ResourceName *string
		Origin                         *int64
		DerivedBy                      string
	}
	was.ValueType, was.Units, was.ResourceName, was.Origin = &r.Type, &r.Units, &r.Resource, &r.Origin
	// An original that a sender made up may hold anything. What is not understood stays as stored.
	_ = json.Unmarshal([]byte(r.Original), &was)
	switch {
	case was.ObjectValue != nil:
		r.Kind, r.Value = event.Object, string(was.ObjectValue)
	case string(was.Value) == "null":
		r.Kind, r.Value = event.Null, ""
	case json.Unmarshal(was.Value, &r.Value) == nil:
		r.Kind = event.Text
	}
	if strings.HasPrefix(string(was.Tags), "{") {
		r.Tags = string(was.Tags)
	}
	r.Original = ""
	return r, was.DerivedBy
}
