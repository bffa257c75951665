package forward

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/pause"
)

// traffic counts the bytes on a forwarder's connections, those of TLS and HTTP included.
type traffic struct{ out, in atomic.Int64 }

// link is the way to a target: its credentials, the cap and the count of bytes.
type link struct {
	Settings
	name, gateway string
	timeout       time.Duration
	secrets       bus.Secrets
	traffic       *traffic
	limiter       *rate.Limiter // nil if there is no cap

	mu     sync.Mutex
	hidden []string // what no message may show, longest first
}

// harmless are the parameters of a URL that an error may show.
var harmless = []string{"db", "rp", "org", "bucket", "precision", "consistency", "sslmode", "u", "user"}

func newLink(name string, shared Shared, settings Settings, secrets bus.Secrets, t *traffic) *link {
	l := &link{Settings: settings, name: name, gateway: shared.Gateway, timeout: shared.Timeout, secrets: secrets, traffic: t}
	if settings.MaxRate > 0 {
		l.limiter = rate.NewLimiter(rate.Limit(settings.MaxRate), int(min(settings.MaxRate/8, 64<<10)))
	}
	u := settings.url()
	password, hasPassword := u.User.Password()
	if l.hide(settings.URL, password); !hasPassword && l.isHTTP() {
		l.hide(u.User.Username())
	}
	if path := strings.TrimSuffix(strings.TrimSuffix(u.Path, "/write"), "/api/v2"); len(path) > 1 && l.isHTTP() {
		l.hide(path, strings.TrimSuffix(strings.TrimSuffix(u.EscapedPath(), "/write"), "/api/v2"))
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if key, value, _ := strings.Cut(pair, "="); !slices.Contains(harmless, key) {
			plain, _ := url.QueryUnescape(value) // if not, it can show only as it is
			l.hide(value, plain)
		}
	}
	return l
}

func (l *link) isHTTP() bool { return l.kind() == Influx || l.kind() == EdgeX }

func (l *link) hide(texts ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, text := range texts {
		if text != "" && !slices.Contains(l.hidden, text) {
			l.hidden = append(l.hidden, text, url.QueryEscape(text))
		}
	}
	slices.SortFunc(l.hidden, func(a, b string) int { return len(b) - len(a) })
}

// tell makes a message fit to show. A target may repeat our request in its answer.
func (l *link) tell(message string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, text := range l.hidden {
		message = strings.ReplaceAll(message, text, "<redacted>")
	}
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(message), " "))
}

// address is the part of the URL that is safe to show.
func (l *link) address() string { return l.url().Scheme + "://" + l.url().Host }

// credentials returns the secret, with the URL's username and password where it has none.
func (l *link) credentials() (map[string]string, error) {
	user := l.url().User
	password, _ := user.Password()
	found := map[string]string{"username": user.Username(), "password": password}
	if l.SecretName == "" {
		return found, nil
	}
	secret, err := l.secrets(l.SecretName)
	if err != nil {
		return nil, fmt.Errorf("read the secret %q: %w", l.SecretName, err)
	}
	for key, value := range secret {
		found[key] = cmp.Or(value, found[key])
	}
	found["token"] = strings.TrimSpace(found["token"])
	l.hide(found["password"], found["token"])
	return found, nil
}

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: l.timeout, KeepAlive: -1}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return l.meter(conn), nil
}

func (l *link) meter(conn net.Conn) net.Conn { return meteredConn{conn, l} }

type meteredConn struct {
	net.Conn
	link *link
}

func (c meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.link.traffic.in.Add(int64(n))
	return n, err
}

// Write goes in pieces, so that the cap holds within a request and progress shows.
func (c meteredConn) Write(p []byte) (written int, err error) {
	for limiter := c.link.limiter; written < len(p) && err == nil; {
		n := min(len(p)-written, 64<<10)
		if limiter != nil {
			n = min(n, limiter.Burst())
			time.Sleep(limiter.ReserveN(time.Now(), n).Delay())
		}
		n, err = c.Conn.Write(p[written : written+n])
		written += n
		c.link.traffic.out.Add(int64(n))
	}
	return written, err
}

// do sends a request, and gives it up once no byte has moved for the timeout. A slow link is no failure.
func (l *link) do(ctx context.Context, send request) ([]rejection, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		moved := func() int64 { return l.traffic.in.Load() + l.traffic.out.Load() }
		for last, since := moved(), time.Now(); pause.For(ctx, l.timeout/8); {
			if now := moved(); now != last {
				last, since = now, time.Now()
			} else if time.Since(since) >= l.timeout {
				cancel(fmt.Errorf("no answer in %s", l.timeout))
			}
		}
	}()
	rejections, err := send(ctx)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return rejections, nil
}
