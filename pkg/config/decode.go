package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// decode builds validated settings from merged layers. It passes over unknown keys.
func decode[T any](l layer) (*T, error) {
	settings := new(T)
	root := reflect.ValueOf(settings).Elem()
	for _, v := range l.sorted() {
		if checkPath(root.Type(), v.path) != nil {
			continue
		}
		if err := set(root, v.path, v.text); err != nil {
			return nil, fmt.Errorf("%s (from %s): %w", v.name(), v.source, err)
		}
	}
	return settings, validate(root, nil)
}

// fields lists the settings of a struct, with those of embedded structs as its own.
func fields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.Anonymous || !f.IsExported() || f.Type.Kind() == reflect.Func || f.Type.Kind() == reflect.Pointer
	})
}

func field(t reflect.Type, name string) (reflect.StructField, bool) {
	for _, f := range fields(t) {
		if strings.EqualFold(f.Name, name) {
			return f, true
		}
	}
	return reflect.StructField{}, false
}

func isSection(t reflect.Type) bool { return t.Kind() == reflect.Struct || t.Kind() == reflect.Map }

// checkPath says why the path names no setting, and what it could have named.
func checkPath(t reflect.Type, path []string) error {
	for i, name := range path {
		parent := strings.Join(path[:i], ".")
		switch t.Kind() {
		case reflect.Map:
			t = t.Elem()
		case reflect.Struct:
			f, found := field(t, name)
			if !found {
				return choices(t, parent)
			}
			t = f.Type
		default:
			return fmt.Errorf("%s takes a value, not keys", parent)
		}
	}
	if isSection(t) {
		return choices(t, strings.Join(path, "."))
	}
	return nil
}

func choices(t reflect.Type, section string) error {
	if t.Kind() == reflect.Map {
		return fmt.Errorf("%s holds named entries", section)
	}
	var names []string
	for _, f := range fields(t) {
		names = append(names, f.Name)
	}
	if section == "" {
		section = "the top level"
	}
	return fmt.Errorf("%s has %s", section, strings.Join(names, ", "))
}

// set follows a path that checkPath has accepted.
func set(target reflect.Value, path []string, text string) error {
	switch target.Kind() {
	case reflect.Struct:
		f, _ := field(target.Type(), path[0])
		return set(target.FieldByIndex(f.Index), path[1:], text)
	case reflect.Map:
		if target.IsNil() {
			target.Set(reflect.MakeMap(target.Type()))
		}
		key, entry := reflect.ValueOf(path[0]), reflect.New(target.Type().Elem()).Elem()
		if existing := target.MapIndex(key); existing.IsValid() {
			entry.Set(existing)
		}
		err := set(entry, path[1:], text)
		target.SetMapIndex(key, entry)
		return err
	default:
		parsed, err := parse(target.Type(), strings.TrimSpace(text))
		if err == nil {
			target.Set(reflect.ValueOf(parsed).Convert(target.Type()))
		}
		return err
	}
}

func parse(t reflect.Type, text string) (parsed any, err error) {
	var want string
	switch kind := t.Kind(); {
	case text == "":
		return reflect.Zero(t).Interface(), nil
	case t == reflect.TypeFor[time.Duration]():
		return ParseDuration(text)
	case kind == reflect.Int64:
		return parseSize(text)
	case kind == reflect.String:
		return text, nil
	case kind == reflect.Slice:
		return splitList(text), nil
	case kind == reflect.Bool:
		want = "true or false"
		parsed, err = strconv.ParseBool(text)
	case kind == reflect.Float64:
		want = "a number"
		parsed, err = strconv.ParseFloat(text, 64)
	case kind >= reflect.Uint && kind <= reflect.Uint64:
		want = "a whole number in range"
		parsed, err = strconv.ParseUint(text, 10, t.Bits())
	default:
		want = "a whole number in range"
		parsed, err = strconv.ParseInt(text, 10, t.Bits())
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not %s", text, want)
	}
	return parsed, nil
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// children yields what a section holds, by name.
func children(section reflect.Value) map[string]reflect.Value {
	named := map[string]reflect.Value{}
	switch section.Kind() {
	case reflect.Struct:
		for _, f := range fields(section.Type()) {
			named[f.Name] = section.FieldByIndex(f.Index)
		}
	case reflect.Map:
		for key, entry := range section.Seq2() {
			named[key.String()] = entry
		}
	}
	return named
}

type validator interface{ Validate() error }

// validate calls every Validate method, a section's after those of its parts have passed.
func validate(section reflect.Value, path []string) error {
	var faults []error
	for name, child := range children(section) {
		if err := validate(child, append(slices.Clip(path), name)); err != nil {
			faults = append(faults, err)
		}
	}
	if len(faults) > 0 {
		slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
		return errors.Join(faults...)
	}
	checked, ok := section.Interface().(validator)
	if !ok {
		return nil
	}
	err := checked.Validate()
	if err == nil || len(path) == 0 || strings.HasPrefix(err.Error(), strings.Join(path, ".")+".") {
		return err
	}
	// A message that starts with a field's name reads on from the path.
	separator := ": "
	if first, _, _ := strings.Cut(err.Error(), " "); children(section)[strings.TrimSuffix(first, ":")].IsValid() {
		separator = "."
	}
	return fmt.Errorf("%s%s%w", strings.Join(path, "."), separator, err)
}
