package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// notSettings are variables with our prefix that belong to the client commands,
// or that Kubernetes sets beside a service named "historian".
var notSettings = regexp.MustCompile(`^HISTORIAN_(URL|TOKEN|PORT(_.*)?|SERVICE_.*)$`)

// environmentLayer picks the variables that name a setting. An empty one counts
// as unset, since Compose turns a missing variable into that.
func environmentLayer(schema reflect.Type, environ []string) (layer, error) {
	l := layer{}
	for _, variable := range environ {
		name, text, _ := strings.Cut(variable, "=")
		if text == "" || name != strings.ToUpper(name) {
			continue
		}
		words := strings.Split(envName(name), "_")
		path, found := resolve(schema, words)
		switch {
		case found:
			l.add(value{path, text, "the variable " + name})
		case len(words) > 1 && strings.EqualFold(words[0], ownSection) && !notSettings.MatchString(name):
			return nil, fmt.Errorf("the variable %s names no setting: %w", name, checkPath(schema, words))
		}
	}
	return l, nil
}

// resolve finds the path that a variable's words spell. A map entry's name may
// be several words, and is given in lower case.
func resolve(t reflect.Type, words []string) ([]string, bool) {
	if len(words) == 0 || !isSection(t) {
		return nil, len(words) == 0 && !isSection(t)
	}
	if t.Kind() == reflect.Struct {
		f, found := field(t, words[0])
		if !found {
			return nil, false
		}
		rest, found := resolve(f.Type, words[1:])
		return append([]string{f.Name}, rest...), found
	}
	for n := 1; n <= len(words); n++ {
		if rest, found := resolve(t.Elem(), words[n:]); found {
			return append([]string{strings.ToLower(strings.Join(words[:n], "_"))}, rest...), true
		}
	}
	return nil, false
}
