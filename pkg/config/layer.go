// Package config resolves settings from their layers and follows changes in
// Consul or Core Keeper. The layers, weakest first:
//
//	built-in defaults, the stack's common configuration, the service's file,
//	the service's keys in the provider, the environment, flags
//
// The settings type is the schema: a struct of structs, maps with text keys,
// text, numbers, booleans, []string (comma-separated), time.Duration and int64
// (a size in bytes). Any part of it may have a Validate() error method.
package config

import (
	"maps"
	"slices"
	"strings"
)

// A value is one setting as a source spells it.
type value struct {
	path   []string
	text   string
	source string // where to go to change it
}

func (v value) name() string { return strings.Join(v.path, ".") }

// A layer holds values by their environment name, so that case does not matter.
type layer map[string]value

func envName(path ...string) string {
	return strings.ToUpper(separators.Replace(strings.Join(path, "_")))
}

// SameName reports whether two names are one to the environment, as "My-Cloud" and "my_cloud" are.
func SameName(a, b string) bool { return envName(a) == envName(b) }

var separators = strings.NewReplacer("-", "_", ".", "_")

func (l layer) add(v value) { l[envName(v.path...)] = v }

// sorted gives a stable order, in which errors are found and changes logged.
func (l layer) sorted() []value {
	values := make([]value, 0, len(l))
	for _, key := range slices.Sorted(maps.Keys(l)) {
		values = append(values, l[key])
	}
	return values
}

// within reports whether the value is one of the dotted paths or lies below one.
func (v value) within(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		prefix := strings.Split(path, ".")
		return len(prefix) <= len(v.path) && slices.EqualFunc(prefix, v.path[:len(prefix)], strings.EqualFold)
	})
}

// section returns what lies below a top-level key, without that key.
func (l layer) section(key string) layer {
	below := layer{}
	for _, v := range l {
		if len(v.path) > 1 && v.within(key) {
			v.path = v.path[1:]
			below.add(v)
		}
	}
	return below
}

// merge lets later layers win, while a name keeps the spelling that it first
// had: HISTORIAN_FORWARDERS_MY_CLOUD_URL sets the URL of a file's "My-Cloud".
func merge(layers ...layer) layer {
	merged := layer{}
	spelling := map[string]string{}
	for _, l := range layers {
		for _, v := range l.sorted() {
			v.path = slices.Clone(v.path)
			for i := range v.path {
				key := strings.Repeat("/", i) + envName(v.path[:i+1]...)
				if _, known := spelling[key]; !known {
					spelling[key] = v.path[i]
				}
				v.path[i] = spelling[key]
			}
			merged.add(v)
		}
	}
	return merged
}

// changes lists the values that were added, changed or removed.
func changes(before, after layer) []value {
	changed := layer{}
	for key, v := range merge(before, after) {
		old, was := before[key]
		current, is := after[key]
		if was != is || old.text != current.text {
			changed[key] = v
		}
	}
	return changed.sorted()
}
