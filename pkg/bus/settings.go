package bus

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The values of Settings.Type.
const (
	MQTT          = "mqtt"
	Redis         = "redis"
	RedisStreams  = "redisstreams"
	NATSCore      = "nats-core"
	NATSJetStream = "nats-jetstream"
)

// The values of Settings.AuthMode.
const (
	AuthNone       = "none"
	AuthPassword   = "usernamepassword"
	AuthClientCert = "clientcert"
	AuthCACert     = "cacert"
)

var (
	plainProtocols = []string{"tcp", "mqtt", "redis", "nats"}
	tlsProtocols   = []string{"tls", "ssl", "tcps", "mqtts", "rediss"}
)

// Settings is EdgeX's MessageBus section, field for field, so bus.Settings(messageBusInfo) converts it.
type Settings struct {
	Disabled        bool
	Type            string
	Protocol        string
	Host            string
	Port            int
	AuthMode        string
	SecretName      string
	BaseTopicPrefix string
	// Optional holds EdgeX's keys, listed in docs/buses.md. A subscriber needs ClientId, which names
	// its session on the broker. Qos applies to publishing only.
	Optional map[string]string
}

// Topic puts the base topic before a relative one such as "events/#".
func (s Settings) Topic(relative string) string {
	return cmp.Or(strings.Trim(s.BaseTopicPrefix, "/"), "edgex") + "/" + relative
}

// Address is the broker's host and port.
func (s Settings) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// Validate names the first setting that is wrong.
func (s Settings) Validate() error {
	if s.Disabled {
		return nil
	}
	_, err := s.parse()
	return err
}

// config is Settings, checked and with its text parsed.
type config struct {
	Settings
	clientID       string
	deliverFrom    string
	useTLS         bool
	skipVerify     bool
	qos            byte
	retained       bool
	autoProvision  bool
	keepAlive      time.Duration
	connectTimeout time.Duration
}

func (s Settings) parse() (*config, error) {
	p := settingsParser{optional: s.Optional}
	s.Type = p.oneOf("Type", s.Type, MQTT, Redis, RedisStreams, NATSCore, NATSJetStream)
	s.Protocol = p.oneOf("Protocol", cmp.Or(s.Protocol, "tcp"), slices.Concat(plainProtocols, tlsProtocols)...)
	s.AuthMode = p.oneOf("AuthMode", cmp.Or(s.AuthMode, AuthNone), AuthNone, AuthPassword, AuthClientCert, AuthCACert)
	p.oneOf("Optional.Format", cmp.Or(s.Optional["Format"], "nats"), "nats", "json")
	p.oneOf("Optional.ProtocolVersion", cmp.Or(s.Optional["ProtocolVersion"], "5"), "5", "3.1.1")
	c := &config{
		Settings:       s,
		clientID:       s.Optional["ClientId"],
		deliverFrom:    p.oneOf("Optional.Deliver", cmp.Or(s.Optional["Deliver"], "all"), "all", "new", "last", "lastpersubject"),
		useTLS:         slices.Contains(tlsProtocols, s.Protocol),
		skipVerify:     p.flag("SkipCertVerify", false),
		qos:            byte(min(p.number("Qos", 0, 0, 2), 1)),
		retained:       p.flag("Retained", false),
		autoProvision:  p.flag("AutoProvision", true),
		keepAlive:      time.Duration(p.number("KeepAlive", 10, 1, 65535)) * time.Second,
		connectTimeout: time.Duration(p.number("ConnectTimeout", 5, 1, 3600)) * time.Second,
	}
	switch {
	case p.err != nil:
		return nil, p.err
	case s.Host == "":
		return nil, errors.New("MessageBus.Host is empty")
	case s.Port < 1 || s.Port > 65535:
		return nil, fmt.Errorf("MessageBus.Port is %d; it must be from 1 to 65535", s.Port)
	case s.AuthMode != AuthNone && s.SecretName == "":
		return nil, fmt.Errorf("MessageBus.SecretName is empty, and AuthMode %s needs a secret", s.AuthMode)
	case (s.AuthMode == AuthClientCert || s.AuthMode == AuthCACert) && !c.useTLS:
		return nil, fmt.Errorf("MessageBus.Protocol is %s, and AuthMode %s needs one of %s",
			s.Protocol, s.AuthMode, strings.Join(tlsProtocols, ", "))
	}
	return c, nil
}

// settingsParser keeps the first error, so that settings can be read in a row.
type settingsParser struct {
	optional map[string]string
	err      error
}

func (p *settingsParser) refuse(name, value, want string) {
	p.err = cmp.Or(p.err, fmt.Errorf("MessageBus.%s is %q; it must be %s", name, value, want))
}

func (p *settingsParser) oneOf(name, value string, allowed ...string) string {
	lower := strings.ToLower(strings.TrimSpace(value))
	if !slices.Contains(allowed, lower) {
		p.refuse(name, value, "one of "+strings.Join(allowed, ", "))
	}
	return lower
}

func (p *settingsParser) number(key string, unset, least, most int) int {
	n, err := strconv.Atoi(cmp.Or(p.optional[key], strconv.Itoa(unset)))
	if err != nil || n < least || n > most {
		p.refuse("Optional."+key, p.optional[key], fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return n
}

func (p *settingsParser) flag(key string, unset bool) bool {
	on, err := strconv.ParseBool(cmp.Or(p.optional[key], strconv.FormatBool(unset)))
	if err != nil {
		p.refuse("Optional."+key, p.optional[key], "true or false")
	}
	return on
}
