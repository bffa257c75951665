package channel

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
)

// The types of channel.
const (
	Webhook = "webhook"
	Email   = "email"
	EdgeX   = "edgex"
)

var schemes = map[string][]string{Webhook: {"https", "http"}, EdgeX: {"http", "https"}, Email: {"smtp", "smtps"}}

// Settings describe one channel.
type Settings struct {
	Type string
	URL  string
	// SecretName names the credentials. Empty means none.
	SecretName string
	// Timeout bounds one try. 0 is 15 seconds.
	Timeout time.Duration

	// From and To are an email's addresses. To is separated by commas, as in a mail's header.
	From, To string
	// Plaintext lets mail, and its password, travel without TLS.
	Plaintext bool

	// Category is what subscriptions in support-notifications choose by. Empty is "historian".
	Category string
}

func (s Settings) timeout() time.Duration { return cmp.Or(s.Timeout, 15*time.Second) }

// Validate names the first setting that cannot work. It never quotes the URL, which may hold a key.
func (s Settings) Validate() error {
	kind := strings.ToLower(s.Type)
	allowed, known := schemes[kind]
	if !known {
		return fmt.Errorf("Type is %q; it must be webhook, email or edgex", s.Type)
	}
	switch u, err := url.Parse(s.URL); {
	case err != nil || u.Hostname() == "" || !slices.Contains(allowed, u.Scheme):
		return fmt.Errorf("URL must be an address such as %s://host:port or %s://host:port", allowed[0], allowed[1])
	case u.User != nil:
		return errors.New("URL must hold no user or password; put them in a secret, and name it in SecretName")
	case kind == Email && u.RawQuery != "":
		return errors.New("URL takes no parameters; the addresses go in From and To")
	case s.Plaintext && u.Scheme != "smtp":
		return errors.New("Plaintext goes only with an smtp:// URL")
	}
	if common.Validate(notification(s.Category, Message{Severity: "normal", Text: "-"})) != nil {
		return fmt.Errorf("Category is %q; EdgeX allows only letters, digits and -_~:;=", s.Category)
	}
	if kind != Email {
		return nil
	}
	if _, err := mail.ParseAddress(s.From); err != nil {
		return fmt.Errorf("From is %q; it must be one mail address", s.From)
	}
	if to, err := mail.ParseAddressList(s.To); err != nil || len(to) == 0 {
		return fmt.Errorf("To is %q; it must be mail addresses, separated by commas", s.To)
	}
	return nil
}
