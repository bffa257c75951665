package expression

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

var errTooLarge = fmt.Errorf("the value is larger than the %d MiB that an expression can read or make", MaxInput>>20)

// valueOf gives a value that does not fit its type as text, and a binary one as nil.
func valueOf(r *event.Reading) (any, error) {
	switch {
	case r.Kind == event.Null || r.Kind == event.Binary:
		return nil, nil
	case len(r.Value) > MaxInput:
		return nil, errTooLarge
	case r.Kind == event.Object:
		return decode(jx.DecodeStr(r.Value))
	}
	elementType, isArray := strings.CutSuffix(r.Type, "Array")
	class, _ := event.ClassOf(elementType)
	if !isArray {
		return scalar(class, r.Value), nil
	}
	if class == event.Other && jx.Valid([]byte(r.Value)) {
		return decode(jx.DecodeStr(r.Value))
	}
	list := []any{}
	if !wire.EachElement(r.Value, func(element string) bool { list = append(list, scalar(class, element)); return true }) {
		return r.Value, nil
	}
	return list, nil
}

func scalarFloat(class event.Class, text string) (float64, bool) {
	switch class {
	case event.Real:
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil
	case event.Signed, event.Unsigned:
		n, err := strconv.ParseInt(text, 10, 64)
		return float64(n), err == nil && -MaxExact < n && n < MaxExact
	default:
		return 0, false
	}
}

func scalar(class event.Class, text string) any {
	if f, ok := scalarFloat(class, text); ok {
		return f
	}
	switch class {
	case event.Signed, event.Unsigned:
		if n, ok := parseInteger(text); ok {
			return n
		}
	case event.Boolean:
		if b, err := strconv.ParseBool(text); err == nil {
			return b
		}
	default:
	}
	return text
}

func decodeObject(text string) (map[string]any, error) {
	if text == "" {
		return nil, nil
	} else if len(text) > MaxInput {
		return nil, errTooLarge
	}
	value, err := decode(jx.DecodeStr(text))
	object, _ := value.(map[string]any)
	return object, err
}

func decode(d *jx.Decoder) (any, error) {
	switch d.Next() {
	case jx.String:
		return d.Str()
	case jx.Bool:
		return d.Bool()
	case jx.Number:
		text, err := d.Num()
		if n, ok := parseInteger(string(text)); ok {
			return n, err
		}
		return scalar(event.Real, string(text)), err
	case jx.Array:
		list := []any{}
		err := d.Arr(func(d *jx.Decoder) error {
			element, err := decode(d)
			list = append(list, element)
			return err
		})
		return list, err
	case jx.Object:
		object := map[string]any{}
		err := d.Obj(func(d *jx.Decoder, key string) (err error) {
			object[key], err = decode(d)
			return err
		})
		return object, err
	default:
		return nil, d.Null()
	}
}

// AppendJSON appends a result as JSON. It refuses what JSON cannot hold, and more than MaxInput bytes.
func AppendJSON(dst []byte, value any) ([]byte, error) {
	var err error
	switch v := value.(type) {
	case nil:
		dst = append(dst, "null"...)
	case bool:
		dst = strconv.AppendBool(dst, v)
	case int:
		dst = strconv.AppendInt(dst, int64(v), 10)
	case Wide:
		dst = v.n.Append(dst, 10)
	case float64:
		if dst = event.Float(v).Append(dst); math.IsNaN(v) || math.IsInf(v, 0) {
			err = fmt.Errorf("the result is %v", v)
		}
	case string:
		if dst = wire.AppendString(dst, v); !utf8.ValidString(v) {
			err = errors.New("the result is not valid UTF-8")
		}
	case []string:
		return appendList(dst, v)
	case []any:
		return appendList(dst, v)
	case map[string]any:
		dst = append(dst, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, err = AppendJSON(append(wire.AppendString(dst, key), ':'), v[key]); err != nil {
				break
			}
		}
		dst = append(dst, '}')
	default:
		err = fmt.Errorf("a %T cannot be stored", v)
	}
	if len(dst) > MaxInput {
		return nil, errTooLarge
	}
	return dst, err
}

func appendList[T any](dst []byte, list []T) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, element := range list {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = AppendJSON(dst, element); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}
