package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// params reads a request's parameters. It keeps the first fault in err, as a
// 400, so a handler reads all that it needs and then checks once. An empty
// parameter counts as absent.
type params struct {
	url.Values
	asked []string
	err   error
}

func paramsOf(r *http.Request) *params {
	// Request.URL.Query skips a pair that it dislikes, which would widen a
	// filter. Semicolons are common in OPC UA names.
	values, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	p := &params{Values: values}
	if err != nil {
		p.fail("the query string is not percent-encoded: %v", err)
	}
	return p
}

// Get returns a parameter's first value.
func (p *params) Get(name string) string {
	if values := p.all(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

func (p *params) all(name string) []string {
	if len(p.Values) > 0 && !slices.Contains(p.asked, name) {
		p.asked = append(p.asked, name)
	}
	return p.Values[name]
}

func (p *params) fail(format string, args ...any) {
	if p.err == nil {
		p.err = badRequest(format, args...)
	}
}

// int reads a whole number from least to most.
func (p *params) int(name string, absent, least, most int64) int64 {
	text := p.Get(name)
	if text == "" {
		return absent
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n < least || n > most {
		p.fail("%s must be a whole number from %d to %d, not %q", name, least, most, text)
		return absent
	}
	return n
}

// bool reads a switch that is off when absent.
func (p *params) bool(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(p.Get(name), "false"))
	if err != nil {
		p.fail("%s must be true or false, not %q", name, p.Get(name))
	}
	return on
}

// choice reads one of the options, in any case, and returns it as the option
// is written. It returns "" when the parameter is absent.
func (p *params) choice(name string, options ...string) string {
	text := p.Get(name)
	for _, option := range options {
		if strings.EqualFold(text, option) {
			return option
		}
	}
	if text != "" {
		p.fail("%s must be one of %s, not %q", name, strings.Join(options, ", "), text)
	}
	return ""
}

// check returns the first fault. It refuses a parameter that has not been asked for, since a mistyped one
// would give a wrong result that looks right. Routes that follow core-data or InfluxDB, which ignore it, read err instead.
func (p *params) check() error {
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		if !slices.Contains(p.asked, name) {
			return badRequest("%q is not a parameter of this route, which takes %s", name, cmp.Or(strings.Join(p.asked, ", "), "none"))
		}
	}
	return p.err
}

// names refuses an empty name: an unset shell variable must not mean "all".
func (p *params) names(name string) []string {
	for _, value := range p.all(name) {
		if value == "" {
			p.fail("%s is empty; leave it out to mean all", name)
		}
	}
	return p.Values[name]
}

func (p *params) span(start, end int64) event.Span {
	if start > end {
		p.fail("start (%d) is after end (%d)", start, end)
	}
	return event.Span{Start: start, End: end}
}

func (p *params) time(name string, absent int64, now time.Time) int64 {
	if p.Get(name) == "" {
		return absent
	}
	at, err := parseTime(p.Get(name), now)
	if err != nil {
		p.fail("%s: %v", name, err)
	}
	return at
}

// localLayouts are the ways to write a date, or a time without a zone.
var localLayouts = [...]string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateTime}

// parseTime reads Unix nanoseconds, an RFC 3339 time, a date or a time in the zone
// of now, "now", or a time relative to now such as "-1h", "now-7d" or "+30m".
func parseTime(text string, now time.Time) (int64, error) {
	// A "+" typed into a URL arrives as a space.
	plain := strings.ReplaceAll(text, " ", "+")
	if nanoseconds, err := strconv.ParseInt(plain, 10, 64); err == nil {
		return nanoseconds, nil
	}
	if at, err := time.Parse(time.RFC3339Nano, plain); err == nil {
		return originOf(at), nil
	}
	for _, layout := range localLayouts {
		if wall, err := time.Parse(layout, text); err == nil {
			return query.FirstShowing(now.Location(), originOf(wall)), nil
		}
	}
	if plain == "now" {
		return originOf(now), nil
	}
	if shift := strings.TrimPrefix(plain, "now"); strings.IndexAny(shift, "+-") == 0 {
		if d, err := config.ParseDuration(shift[1:]); err == nil {
			if shift[0] == '-' {
				d = -d
			}
			return originOf(now.Add(d)), nil
		}
	}
	return 0, fmt.Errorf("%q is not a time: use Unix nanoseconds, a date (2025-03-01), RFC 3339 (2025-03-01T08:00:00Z) or a relative time (-1h, -7d)", text)
}

// originOf gives the nearest origin, so that the year 9999 means "no end".
func originOf(at time.Time) int64 {
	return int64(at.Sub(time.Unix(0, 0))) // Sub saturates, and UnixNano does not
}
