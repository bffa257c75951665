package forward

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// The values of Settings.Type.
const (
	Influx   = "influx"
	Postgres = "postgres"
	MQTT     = "mqtt"
	EdgeX    = "edgex"
)

// schemes are those that each type's URL may have.
var schemes = map[string][]string{
	Influx:   {"http", "https"},
	EdgeX:    {"http", "https"},
	Postgres: {"postgres", "postgresql"},
	MQTT:     {"mqtt", "mqtts", "tcp", "tls", "ssl"},
}

const (
	longestGateway = 128
	leastRate      = 256
	leastInterval  = 100 * time.Millisecond
)

// Shared are the settings that all forwarders have in common.
type Shared struct {
	// Gateway names this gateway in every record. If it is empty, a name is made up once and stored.
	Gateway string
	// FlushInterval is the least time between two sends of a forwarder that has caught up.
	FlushInterval time.Duration
	// SaveInterval is the most time that a cursor stays unsaved, and so what a crash resends.
	SaveInterval time.Duration
	// Timeout ends a request during which no byte has moved for this long.
	Timeout time.Duration
	// MaxRetryInterval is where the back-off stops growing.
	MaxRetryInterval time.Duration
	// BucketDelay is how long a bucket waits for stragglers.
	BucketDelay time.Duration
}

// Validate names the first setting that cannot work.
func (s Shared) Validate() error {
	switch {
	case len(s.Gateway) > longestGateway:
		return fmt.Errorf("Gateway is longer than %d bytes", longestGateway)
	case s.SaveInterval <= 0:
		return errors.New("SaveInterval must be above 0")
	case s.Timeout <= 0:
		return errors.New("Timeout must be above 0")
	case s.MaxRetryInterval <= 0:
		return errors.New("MaxRetryInterval must be above 0")
	}
	return nil
}

// Settings describe one forwarder. Only Type and URL must be set.
type Settings struct {
	Type, URL string
	// SecretName names the secret with username, password, token, cacert, clientcert and clientkey.
	SecretName string
	// Start is where a new forwarder begins: beginning or now.
	Start string
	// Devices and Resources are patterns, of which a name must match one. None means all.
	Devices, Resources []string
	// Interval, unless 0, sends Functions of buckets that long in place of readings.
	Interval  time.Duration
	Functions []string
	// MaxRate, unless 0, caps the bytes sent in a second.
	MaxRate int64
	// Compression is gzip or none, for targets that speak HTTP.
	Compression string
	// Table is PostgreSQL's, and Topic the start of each MQTT topic.
	Table, Topic string
	// ClientID, if set, is the name under which we connect to an MQTT broker.
	ClientID string
	// MaxMessageRate, unless 0, caps the MQTT messages sent in a second.
	MaxMessageRate int
}

// Validate names the first setting that cannot work. It never quotes the URL.
func (s Settings) Validate() error {
	allowed, known := schemes[s.kind()]
	if !known {
		return fmt.Errorf("Type is %q; it must be one of %s", s.Type, strings.Join(slices.Sorted(maps.Keys(schemes)), ", "))
	}
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || strings.Contains(u.Path, "@") || u.Fragment != "" || u.Path == "" && strings.Contains(u.RawQuery, "@"):
		return errors.New("URL is not valid; percent-encode any / ? # @ or % in a password, or use SecretName")
	case !slices.Contains(allowed, u.Scheme) || u.Hostname() == "":
		return fmt.Errorf("URL must start with %s:// and a host", strings.Join(allowed, ":// or "))
	case !isOneOf(s.Start, "", "beginning", "now"):
		return fmt.Errorf("Start is %q; it must be beginning or now", s.Start)
	case !isOneOf(s.Compression, "", "gzip", "none"):
		return fmt.Errorf("Compression is %q; it must be gzip or none", s.Compression)
	case s.MaxRate != 0 && s.MaxRate < leastRate:
		return fmt.Errorf("MaxRate is %d bytes a second; it must be at least %d, or 0 for no cap", s.MaxRate, leastRate)
	case s.Interval != 0 && s.Interval < leastInterval:
		return fmt.Errorf("Interval must be at least %s, or 0 for raw readings", leastInterval)
	case s.Interval == 0 && len(s.Functions) > 0:
		return errors.New("Functions needs an Interval")
	}
	_, _, err = s.functions()
	return cmp.Or(err, s.validateForType())
}

// validateForType checks the settings that only one type has.
func (s Settings) validateForType() error {
	switch {
	case s.Table != "" && s.kind() != Postgres:
		return errors.New("Table is for the type postgres only")
	case s.Topic != "" && s.kind() != MQTT:
		return errors.New("Topic is for the type mqtt only")
	case (s.ClientID != "" || s.MaxMessageRate != 0) && s.kind() != MQTT:
		return errors.New("ClientID and MaxMessageRate are for the type mqtt only")
	case s.MaxMessageRate < 0:
		return errors.New("MaxMessageRate must be above 0, or 0 for no cap")
	case s.kind() == MQTT && len(s.url().Path) > 1:
		return errors.New("URL must end after the port; Topic says where to publish")
	case strings.ContainsAny(s.Topic, "+#") || strings.ContainsFunc(s.Topic, isControl):
		return fmt.Errorf("Topic is %q; it must hold no wildcard or control character", s.Topic)
	}
	return nil
}

func isOneOf(value string, choices ...string) bool {
	return slices.Contains(choices, strings.ToLower(value))
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

func (s Settings) kind() string { return strings.ToLower(s.Type) }

func (s Settings) url() *url.URL {
	u, _ := url.Parse(s.URL) // Validate has checked it
	return u
}

// functions refuses those that depend on a bucket's neighbours, which late data would leave out of date.
func (s Settings) functions() (names []string, functions []query.Function, err error) {
	asked := s.Functions
	if len(asked) == 0 {
		asked = []string{"avg", "min", "max", "count"}
	}
	for _, name := range asked {
		name = strings.ToLower(name)
		f, err := query.ParseFunction(name, time.Second)
		alone := query.Aggregation{Functions: []query.Function{f}}
		if err != nil || alone.FollowsCourse() {
			return nil, nil, fmt.Errorf("Functions has %q; use count, skipped, min, max, sum, avg, circavg, "+
				"first, last, stddev, median or p0 to p100", name)
		}
		if !slices.Contains(names, name) {
			names, functions = append(names, name), append(functions, f)
		}
	}
	return names, functions, nil
}

// narrow takes out the readings that the filter does not admit, and reports whether any is left.
func (s Settings) narrow(e *event.Event) bool {
	if len(s.Resources) > 0 {
		e.Readings = slices.DeleteFunc(e.Readings, func(r event.Reading) bool { return !admits(s.Resources, r.Resource) })
	}
	return len(e.Readings) > 0
}

func admits(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(p string) bool { return event.Pattern(p).Matches(name) })
}
