// Package openapi holds the description of the HTTP interface.
//
// Each YAML file here is a part of one document. Their maps are merged, so a
// file brings its own paths and components, and may add a property to another
// file's schema, such as a section of Status.
package openapi

import (
	"embed"
	"encoding/json"
	"fmt"

	"gopkg.in/yaml.v3"
)

//go:embed *.yaml
var parts embed.FS

// Document returns the whole OpenAPI 3.0 document, as JSON.
func Document() ([]byte, error) {
	files, err := parts.ReadDir(".")
	if err != nil {
		return nil, err
	}
	whole := map[string]any{}
	for _, file := range files {
		if err := mergeFile(whole, file.Name()); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	return json.Marshal(whole)
}

func mergeFile(whole map[string]any, name string) error {
	text, err := parts.ReadFile(name)
	if err != nil {
		return err
	}
	var part map[string]any
	if err := yaml.Unmarshal(text, &part); err != nil {
		return err
	}
	return merge(whole, part)
}

func merge(whole, part map[string]any) error {
	for key, value := range part {
		existing, taken := whole[key]
		if !taken {
			whole[key] = value
			continue
		}
		into, isMap := existing.(map[string]any)
		from, isMapToo := value.(map[string]any)
		if !isMap || !isMapToo {
			return fmt.Errorf("%s is also defined in another file", key)
		}
		if err := merge(into, from); err != nil {
			return fmt.Errorf("%s/%w", key, err)
		}
	}
	return nil
}
