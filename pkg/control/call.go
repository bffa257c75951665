package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/client"
)

const maxReplyBytes = 8 << 20

// once reuses no connection, or net/http could send a command again.
var once = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: client.NoRedirect,
}

// errNoAnswer is a call that got no HTTP status back.
var errNoAnswer = errors.New("gave no answer")

// caller makes calls that share one address, one token and one timeout.
type caller struct {
	service client.Service
	timeout time.Duration
}

func (c *Client) coreCommand(ctx context.Context) (caller, error) {
	if !c.IsOn() {
		return caller{}, ErrOff
	}
	core, err := c.callerOf(ctx, c.services.Command)
	if errors.Is(err, client.ErrNoAddress) {
		return core, fmt.Errorf("%w cannot be found without a registry; set HISTORIAN_CONTROL_URL", ErrFailed)
	}
	if err != nil {
		return core, fmt.Errorf("%w cannot be called: %w", ErrFailed, err)
	}
	return core, nil
}

func (c *Client) callerOf(ctx context.Context, peer *client.Peer) (caller, error) {
	timeout := c.services.Settings().Timeout
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	address, err := peer.URL(ctx)
	if err != nil {
		return caller{}, err
	}
	service := client.Service{URL: address, HTTP: once}
	if peer.Token != nil {
		service.Token, err = peer.Token()
	}
	if err != nil {
		return caller{}, fmt.Errorf("the secret store gave no JWT: %w", err)
	}
	return caller{service, timeout}, nil
}

func devicePath(device string) string {
	return common.ApiDeviceRoute + "/name/" + url.PathEscape(device)
}

func commandPath(device, command string) string {
	return devicePath(device) + "/" + url.PathEscape(command)
}

// refusal is an answer that is no success.
type refusal struct{ *client.RefusalError }

func (r refusal) Error() string { return fmt.Sprintf("answered %d: %s", r.Status, r.Message) }

// call's errors read as the rest of a sentence that starts with the service's name.
func (c caller) call(ctx context.Context, method, path string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := c.service.Call(ctx, method, path, body)
	if refused, ok := errors.AsType[*client.RefusalError](err); ok {
		return refusal{refused}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w within %s", errNoAnswer, c.timeout)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	err = json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxReplyBytes)).Decode(reply)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("gave an answer that cannot be read: %w", err)
	}
	return nil
}

// get asks core-command.
func (c caller) get(ctx context.Context, path string, reply any) error {
	if err := c.call(ctx, http.MethodGet, path, nil, reply); err != nil {
		return fmt.Errorf("%w %w", ErrFailed, err)
	}
	return nil
}

// set calls one device, once, and tells what is known of the outcome.
func (c caller) set(ctx context.Context, device, command string, values []byte) (State, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	err := c.call(ctx, http.MethodPut, commandPath(device, command), values, &struct{}{})
	if err == nil {
		return Done, nil
	}
	refused, isRefused := errors.AsType[refusal](err)
	if !connected.Load() || isRefused && refused.isFinal() {
		return Failed, fmt.Errorf("%w %w", ErrFailed, err)
	}
	if isRefused && refused.Status == http.StatusServiceUnavailable {
		err = fmt.Errorf("had no answer from the device service, and %w", err)
	}
	return Unknown, fmt.Errorf("the device may have acted: %w %w", ErrFailed, err)
}

// lostAnswer is in the error of a driver that has sent a command and heard nothing back,
// and in what client.Service makes of a page that is not EdgeX's.
var lostAnswer = regexp.MustCompile(
	`(?i)\btime(d |-)?out\b|deadline|no (response|answer|reply|reason was given)|\bEOF\b|reset by peer`)

// isFinal reports whether the answer says that the command has failed. core-command answers 503 when its own time
// runs out, or its connection to the device service breaks, and the device may still take the value.
func (r refusal) isFinal() bool {
	if r.Status == http.StatusInternalServerError {
		return !lostAnswer.MatchString(r.Message)
	}
	return r.Status < http.StatusInternalServerError && r.Status != http.StatusRequestTimeout
}
