package pipeline

import (
	"strconv"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// valueTypeObjectArray came with EdgeX 4.0.
const valueTypeObjectArray = "ObjectArray"

// judgeValue sets the letter case of the reading's type, and returns the flag that its value earns, if any.
func judgeValue(r *event.Reading) string {
	class, bits := event.ClassOf(r.Type)
	if class == event.Other {
		name, err := common.NormalizeValueType(r.Type)
		switch {
		case err == nil:
			r.Type = name
		case strings.EqualFold(r.Type, valueTypeObjectArray):
			r.Type = valueTypeObjectArray
		default:
			return event.FlagUnknownType
		}
		class, bits = event.ClassOf(r.Type)
	}
	var fits bool
	switch {
	case r.Kind == event.Null:
		fits = true
	case class != event.Other:
		fits = r.Kind == event.Text && fitsScalar(class, bits, r.Value)
	default:
		fits = fitsOther(r)
	}
	if !fits {
		return event.FlagTypeMismatch
	}
	return ""
}

func fitsScalar(class event.Class, bits int, text string) bool {
	var err error
	switch class {
	case event.Real:
		_, err = strconv.ParseFloat(text, bits)
	case event.Signed:
		_, err = strconv.ParseInt(text, 10, bits)
	case event.Unsigned:
		_, err = strconv.ParseUint(text, 10, bits)
	default:
		_, err = strconv.ParseBool(text)
	}
	return err == nil
}

func fitsOther(r *event.Reading) bool {
	switch r.Type {
	case common.ValueTypeString:
		return r.Kind == event.Text
	case common.ValueTypeBinary:
		return r.Kind == event.Binary
	case common.ValueTypeObject:
		return r.Kind == event.Object
	case valueTypeObjectArray:
		return r.Kind == event.Object && strings.HasPrefix(r.Value, "[")
	}
	class, bits := event.ClassOf(strings.TrimSuffix(r.Type, "Array"))
	return r.Kind == event.Text && wire.EachElement(r.Value, func(element string) bool {
		return class == event.Other || fitsScalar(class, bits, element)
	})
}
