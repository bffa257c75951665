package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Limits on a settings file, which aliases could otherwise blow up.
const (
	maxDepth = 16
	maxNodes = 100_000
)

// yamlLayer keeps each value as it was typed, so a password such as 007 stays whole.
func yamlLayer(content []byte, name string) (layer, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err := cmp.Or(decoder.Decode(&document), decoder.Decode(&second)); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s: line %d: more than one document; join them", name, second.Line)
	}
	reader := yamlReader{name: name, values: layer{}}
	for _, root := range document.Content {
		if err := reader.read(root, nil); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return reader.values, nil
}

type yamlReader struct {
	name   string
	values layer
	nodes  int
}

func (r *yamlReader) read(node *yaml.Node, path []string) error {
	if r.nodes++; r.nodes > maxNodes || len(path) > maxDepth {
		return fmt.Errorf("more than %d keys, or nested deeper than %d", maxNodes, maxDepth)
	}
	switch {
	case node.Kind == yaml.AliasNode:
		return r.read(node.Alias, path)
	case node.Tag == "!!null":
		return nil
	case node.Kind == yaml.MappingNode:
		var entries map[string]yaml.Node
		if err := node.Decode(&entries); err != nil {
			return err
		}
		for key, entry := range entries {
			if err := r.read(&entry, append(slices.Clip(path), key)); err != nil {
				return err
			}
		}
		return nil
	case len(path) == 0:
		return fmt.Errorf("line %d: expected keys, such as \"Historian:\"", node.Line)
	}

	v := value{path, node.Value, fmt.Sprintf("%s, line %d", r.name, node.Line)}
	if node.Kind == yaml.SequenceNode {
		var items []string
		if node.Decode(&items) != nil {
			return fmt.Errorf("line %d: the list %s may hold only plain values; named entries go in a map", node.Line, v.name())
		}
		v.text = strings.Join(items, ",")
	}
	if twin, twice := r.values[envName(path...)]; twice {
		return fmt.Errorf("line %d: %s is also set as %s", node.Line, v.name(), twin.name())
	}
	r.values.add(v)
	return nil
}
