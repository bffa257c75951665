package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// explainField puts an error in decoding JSON, such as for "for": 30, in the user's terms instead of Go's.
func explainField(err error) error {
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("unknown field %.200s", name)
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	// The path also names the Go structs that are embedded on the way, and only those begin with a capital.
	path := strings.Split(wrong.Field, ".")
	last := path[len(path)-1]
	isEmbedded := func(name string) bool { return name != "" && 'A' <= name[0] && name[0] <= 'Z' }
	path = slices.DeleteFunc(path[:len(path)-1], isEmbedded)
	if last != "" {
		path = append(path, strings.ToLower(last[:1])+last[1:])
	}
	return fmt.Errorf("%s %s", cmp.Or(strings.Join(path, "."), "it"), demandOf(wrong))
}

func demandOf(wrong *json.UnmarshalTypeError) string {
	isNumber := strings.HasPrefix(wrong.Value, "number")
	switch wrong.Type.Kind() {
	case reflect.String:
		return "must be text, in double quotes"
	case reflect.Bool:
		return "must be true or false"
	case reflect.Slice, reflect.Array:
		return "must be a list, in square brackets"
	case reflect.Struct, reflect.Map:
		return "must be an object, in braces"
	case reflect.Float32, reflect.Float64:
		if isNumber {
			return "is out of range"
		}
		return "must be a number"
	default:
		return "must be a whole number within its range"
	}
}
