package event

import (
	"math"
	"strconv"
)

// Class groups the value types by how their text is read.
type Class uint8

// The classes. Other is every type that holds no single number.
const (
	Other Class = iota
	Boolean
	Signed
	Unsigned
	Real
)

// ClassOf returns the class and width in bits of an EdgeX value type.
func ClassOf(valueType string) (class Class, bits int) {
	switch valueType {
	case "Float64":
		return Real, 64
	case "Float32":
		return Real, 32
	case "Bool":
		return Boolean, 1
	case "Int8":
		return Signed, 8
	case "Int16":
		return Signed, 16
	case "Int32":
		return Signed, 32
	case "Int64":
		return Signed, 64
	case "Uint8":
		return Unsigned, 8
	case "Uint16":
		return Unsigned, 16
	case "Uint32":
		return Unsigned, 32
	case "Uint64":
		return Unsigned, 64
	}
	return Other, 0
}

// Number returns the value that aggregates use, with booleans as 0 and 1.
// It reports false for a flagged, null, text, NaN or infinite value.
func (r *Reading) Number() (Number, bool) {
	if r.Kind != Text || r.Flags != "" {
		return Number{}, false
	}
	return ParseNumber(r.Type, r.Value)
}

// ParseNumber reads text as a finite number of the value type's class.
func ParseNumber(valueType, text string) (Number, bool) {
	switch class, _ := ClassOf(valueType); class {
	case Real:
		v, err := strconv.ParseFloat(text, 64)
		return Float(v), err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
	case Signed:
		v, err := strconv.ParseInt(text, 10, 64)
		return Int(v), err == nil
	case Unsigned:
		v, err := strconv.ParseUint(text, 10, 64)
		return Uint(v), err == nil
	case Boolean:
		v, err := strconv.ParseBool(text)
		if v {
			return Int(1), true
		}
		return Int(0), err == nil
	default:
		return Number{}, false
	}
}
