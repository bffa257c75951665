package config

import (
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

const redacted = "<redacted>"

var (
	secretKey  = regexp.MustCompile(`(?i)password|token$|secret$|secretdata|pemblock|seed$|key$|authorization|^headers$`)
	secretText = regexp.MustCompile(`(?i)password\s*=`)
)

// Redacted renders settings as nested maps that are safe to show: without
// secrets, and with only the scheme and host of a URL.
func Redacted(settings any) any {
	return render(reflect.Indirect(reflect.ValueOf(settings)), false)
}

func render(v reflect.Value, secret bool) any {
	switch {
	case isSection(v.Type()):
		section := map[string]any{}
		for name, child := range children(v) {
			section[name] = render(child, secret || secretKey.MatchString(name))
		}
		return section
	case v.Type() == reflect.TypeFor[time.Duration]():
		return time.Duration(v.Int()).String()
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = render(v.Index(i), secret)
		}
		return items
	case v.Kind() != reflect.String || v.IsZero():
		return v.Interface()
	case secret || secretText.MatchString(v.String()):
		return redacted
	}
	return redactURL(v.String())
}

// maySecret reports whether Redacted would hide any of the value.
func (v value) maySecret() bool {
	text := strings.TrimSpace(v.text)
	if text == "" {
		return false
	}
	plain := strings.TrimSuffix(text, "/")
	return slices.ContainsFunc(v.path, secretKey.MatchString) || secretText.MatchString(text) || redactURL(plain) != plain
}

// redactURL drops the path too, as that is where many webhooks carry their key.
func redactURL(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	u, err := url.Parse(text)
	if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return redacted
	}
	shown := u.Scheme + "://" + u.Host
	if len(u.Path) > 1 || u.RawQuery != "" {
		shown += "/" + redacted
	}
	return shown
}
