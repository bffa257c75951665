package rule

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

const (
	maxSchemaBytes = 64 << 10
	// maxSchemaParts counts subschemas, each as often as references lead to it.
	maxSchemaParts = 1000
	// maxSchemaWork bounds a schema's parts times a value's bytes.
	maxSchemaWork = 16 << 20
)

var (
	jsonTypes = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	drafts    = []string{"", "https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#"}
)

// schema is a JSON Schema that refers to nothing outside itself, and not to itself either.
type schema struct {
	root     jsonschema.Schema
	resolved *jsonschema.Resolved
	parts    int
}

func compileSchema(text []byte) (*schema, error) {
	if len(text) > maxSchemaBytes {
		return nil, invalid("schema", "is larger than the limit of %d KiB", maxSchemaBytes>>10)
	}
	s := &schema{}
	if err := json.Unmarshal(text, &s.root); err != nil {
		return nil, &InvalidError{"schema", err}
	}
	if !slices.Contains(drafts, s.root.Schema) {
		return nil, invalid("schema.$schema", "must be left out, or one of %s", strings.Join(drafts[1:], " and "))
	}
	err := s.inspect(&s.root, "schema")
	if err != nil {
		return nil, err
	}
	if s.resolved, err = s.root.Resolve(nil); err != nil {
		return nil, &InvalidError{"schema", err}
	}
	return s, nil
}

// inspect refuses what would let every value pass unnoticed, such as a misspelt keyword, and what has no bound.
func (s *schema) inspect(part *jsonschema.Schema, path string) error {
	if s.parts++; s.parts > maxSchemaParts {
		return invalid("schema", "refers to itself, or has more than the limit of %d parts", maxSchemaParts)
	}
	for _, keyword := range slices.Sorted(maps.Keys(part.Extra)) {
		if !strings.HasPrefix(keyword, "x-") {
			return invalid(path+"."+keyword, "is no keyword of JSON Schema")
		}
	}
	for _, name := range slices.Concat(part.Types, strings.Fields(part.Type)) {
		if !slices.Contains(jsonTypes, name) {
			return invalid(path+".type", "must be one of %s, not %q", strings.Join(jsonTypes, ", "), name)
		}
	}
	if part.DynamicRef != "" || part.ID != "" && part != &s.root {
		return invalid(path, "$dynamicRef, and $id inside a schema, are not offered")
	}
	if part.Ref != "" {
		target := s.root.Defs[strings.TrimPrefix(part.Ref, "#/$defs/")]
		if target == nil {
			target = s.root.Definitions[strings.TrimPrefix(part.Ref, "#/definitions/")]
		}
		if target == nil || !strings.HasPrefix(part.Ref, "#/") || strings.Count(part.Ref, "/") != 2 || strings.ContainsAny(part.Ref, "%~") {
			return invalid(path+".$ref", "must name a part of this schema, as #/$defs/name, not %.120q", part.Ref)
		}
		if err := s.inspect(target, "schema"+strings.ReplaceAll(part.Ref[1:], "/", ".")); err != nil {
			return err
		}
	}
	children := subschemas(part)
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if children[name] == nil {
			return invalid(path+"."+name, "is null")
		}
		if err := s.inspect(children[name], path+"."+name); err != nil {
			return err
		}
	}
	return nil
}

func subschemas(part *jsonschema.Schema) map[string]*jsonschema.Schema {
	children := map[string]*jsonschema.Schema{}
	for field, value := range reflect.ValueOf(part).Elem().Fields() {
		if !field.IsExported() || value.IsZero() {
			continue
		}
		keyword, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if keyword == "-" {
			keyword = strings.ToLower(field.Name[:1]) + field.Name[1:]
		}
		switch v := value.Interface().(type) {
		case *jsonschema.Schema:
			children[keyword] = v
		case []*jsonschema.Schema:
			for i, child := range v {
				children[fmt.Sprint(keyword, ".", i)] = child
			}
		case map[string]*jsonschema.Schema:
			for name, child := range v {
				children[keyword+"."+name] = child
			}
		}
	}
	return children
}

// judge returns why the value does not fit, if it does not, or else why it cannot tell.
func (s *schema) judge(r *event.Reading, scope *expression.Scope) (misfit string, err error) {
	if limit := min(expression.MaxInput, maxSchemaWork/s.parts); len(r.Value) > limit {
		return "", fmt.Errorf("the value is larger than the %d bytes that this schema can check", limit)
	}
	var value any
	if r.Kind == event.Object || strings.HasSuffix(r.Type, "Array") && json.Valid([]byte(r.Value)) {
		err = json.Unmarshal([]byte(r.Value), &value)
	} else if value, err = scope.Value(); err == nil {
		if f, ok := expression.Float(value); ok {
			value = f
		}
		_, err = expression.AppendJSON(nil, value)
	}
	if err != nil {
		return "", err
	}
	if err := s.resolved.Validate(value); err != nil {
		return fmt.Sprintf("%.300s", err), nil
	}
	return "", nil
}
