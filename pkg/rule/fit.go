package rule

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const objectArray = "ObjectArray"

// leastFloat32 is the size below which a Float32 loses digits, and at last all of them.
const leastFloat32 = 0x1p-126

func settableType(name string) (string, error) {
	if name = strings.Trim(name, `'"`); strings.EqualFold(name, objectArray) {
		return objectArray, nil
	}
	valueType, err := common.NormalizeValueType(name)
	if err != nil || valueType == common.ValueTypeBinary {
		return "", fmt.Errorf("must be an EdgeX value type other than Binary, such as Float64, not %.120q", name)
	}
	return valueType, nil
}

// typeFor is the value type of a derived value whose rule names none.
func typeFor(value any) string {
	switch value.(type) {
	case bool:
		return common.ValueTypeBool
	case string:
		return common.ValueTypeString
	case float64, nil:
		return common.ValueTypeFloat64
	case expression.Wide:
		return common.ValueTypeInt64
	}
	return common.ValueTypeObject
}

// setValue gives r a value. A type that the rule names is kept to, by rounding if need be.
// Without one, r keeps its own, unless a number needs a wider one.
func setValue(r *event.Reading, value any, named string) (err error) {
	if named != "" {
		r.Type = named
		r.Kind, r.Value, err = format(value, named, true)
		return err
	}
	if r.Kind, r.Value, err = format(value, r.Type, false); err == nil {
		return nil
	}
	if class, _ := event.ClassOf(r.Type); class != event.Other && class != event.Boolean {
		for _, wider := range [...]string{common.ValueTypeInt64, common.ValueTypeUint64, common.ValueTypeFloat64} {
			if class == event.Real && wider != common.ValueTypeFloat64 {
				continue
			}
			if text, err := formatScalar(value, wider, false); err == nil {
				r.Type, r.Value = wider, text
				return nil
			}
		}
	}
	return err
}

func format(value any, valueType string, round bool) (kind event.Kind, text string, err error) {
	elementType, isArray := strings.CutSuffix(valueType, "Array")
	switch {
	case value == nil:
		return event.Null, "", nil
	case !isArray && valueType != common.ValueTypeObject:
		text, err = formatScalar(value, valueType, round)
		return event.Text, text, err
	case isArray && expression.Describe(value) != "a list":
		return kind, "", misfit(value, valueType)
	case elementType == common.ValueTypeObject:
		text, err = formatJSON(value)
		return event.Object, text, err
	}
	list, ok := value.([]any)
	if !ok && elementType != common.ValueTypeString { // a list of text
		return kind, "", misfit("", elementType)
	}
	elements := make([]string, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		elements[i], err = formatScalar(list[i], elementType, round)
	}
	if text = "[" + strings.Join(elements, ", ") + "]"; err == nil && elementType == common.ValueTypeString {
		text, err = formatJSON(value)
	}
	return event.Text, text, err
}

// misfitError is cheap to make, since most are met only on the way to a wider type.
type misfitError struct {
	value     any
	valueType string
}

func misfit(value any, valueType string) error { return misfitError{value, valueType} }

func (e misfitError) Error() string {
	if _, ok := expression.Float(e.value); ok {
		return fmt.Sprintf("%v does not fit valueType %s", e.value, e.valueType)
	}
	return fmt.Sprintf("%s does not fit valueType %s", expression.Describe(e.value), e.valueType)
}

func formatScalar(value any, valueType string, round bool) (string, error) {
	class, bits := event.ClassOf(valueType)
	switch v := value.(type) {
	case bool:
		if class == event.Boolean {
			return strconv.FormatBool(v), nil
		}
	case string:
		if valueType == common.ValueTypeString {
			_, err := expression.AppendJSON(nil, v)
			return v, err
		}
	default:
		if text, ok := formatNumber(value, class, bits, round); ok {
			return text, nil
		}
	}
	return "", misfit(value, valueType)
}

func formatNumber(value any, class event.Class, bits int, round bool) (text string, ok bool) {
	f, ok := expression.Float(value)
	if !ok || math.IsNaN(f) || math.IsInf(f, 0) {
		return "", false
	}
	var buffer [32]byte
	switch class {
	case event.Real:
		if bits == 32 {
			// The shortest digits that give the same Float32.
			short, err := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], f, 'e', -1, 32)), 64)
			tooSmall := f != 0 && math.Abs(f) < leastFloat32
			f, ok = short, err == nil && !math.IsInf(short, 0) && (round || !tooSmall)
		}
		if f == 0 {
			f = 0 // round(-0.2) is not to be stored as -0
		}
		return string(event.Float(f).Append(buffer[:0])), ok
	case event.Signed, event.Unsigned:
		if wide, isWide := value.(expression.Wide); isWide {
			text = wide.String()
		} else if whole := math.Round(f); math.Abs(f) < expression.MaxExact && (round || whole == f) {
			text = strconv.FormatInt(int64(whole), 10)
		} else {
			return "", false
		}
		var err error
		if class == event.Signed {
			_, err = strconv.ParseInt(text, 10, bits)
		} else {
			_, err = strconv.ParseUint(text, 10, bits)
		}
		return text, err == nil
	default:
		return "", false
	}
}

func formatJSON(value any) (string, error) {
	text, err := expression.AppendJSON(nil, value)
	if err != nil {
		return "", err
	}
	return string(text), checkDepth(string(text))
}

// checkDepth leaves a level to spare, which the JSON text takes up inside a reading's original.
func checkDepth(text string) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ']' || c == '}':
			depth--
		case c == '[' || c == '{':
			if depth++; depth == wire.MaxDepth {
				return fmt.Errorf("a value is nested deeper than the %d levels that a rule can change or make", wire.MaxDepth-1)
			}
		}
	}
	return nil
}
