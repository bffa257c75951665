// Package control reads and sets devices through EdgeX's core-command.
package control

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/client"
)

const (
	// parallel is how many devices of a selection are called at once.
	parallel      = 4
	maxReplyBytes = 8 << 20
)

var (
	// ErrOff means that no address is set.
	ErrOff = errors.New("control is off; set HISTORIAN_CONTROL_URL to the address of core-command")
	// ErrFailed wraps what went wrong in or on the way to core-command.
	ErrFailed = errors.New("core-command")
)

// Settings say where core-command is.
type Settings struct {
	// URL is empty while control is off.
	URL string
	// Timeout bounds the call for one device.
	Timeout time.Duration
}

// Validate names the first setting that is wrong.
func (s Settings) Validate() error {
	if s.Timeout <= 0 {
		return errors.New("Timeout must be above 0")
	}
	u, err := url.Parse(s.URL)
	if s.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "") {
		return errors.New("URL must look like http://edgex-core-command:59882")
	}
	return nil
}

// Client calls core-command.
type Client struct {
	// Settings gives the settings as they are now.
	Settings func() Settings
	// Token gives the service's own JWT, or "" outside secure mode.
	Token func() (string, error)
}

// Device is a device and what it can be told.
type Device struct {
	Name     string `json:"deviceName"`
	Profile  string `json:"profileName"`
	Commands []struct {
		Name       string `json:"name"`
		Get        bool   `json:"get"`
		Set        bool   `json:"set"`
		Parameters []struct {
			Resource string `json:"resourceName"`
			Type     string `json:"valueType"`
		} `json:"parameters,omitempty"`
	} `json:"coreCommands,omitempty"`
}

// Result is what became of a command on one device.
type Result struct {
	Device   string            `json:"deviceName"`
	OK       bool              `json:"ok"`
	Message  string            `json:"message,omitempty"`
	Readings []json.RawMessage `json:"readings,omitempty"`
}

// Devices returns a page of the devices, and how many there are.
func (c *Client) Devices(ctx context.Context, offset int64, limit int) ([]Device, int64, error) {
	call, err := c.caller()
	if err != nil {
		return nil, 0, err
	}
	var reply struct {
		TotalCount         int64
		DeviceCoreCommands []Device
	}
	err = call(ctx, http.MethodGet, fmt.Sprintf("%s?offset=%d&limit=%d", common.ApiAllDeviceRoute, offset, limit), nil, &reply)
	return append([]Device{}, reply.DeviceCoreCommands...), reply.TotalCount, err
}

// Read asks each device for a command's readings, which are not put on the bus.
func (c *Client) Read(ctx context.Context, devices []string, command string) ([]Result, error) {
	return c.issue(ctx, http.MethodGet, devices, command, nil)
}

// Set gives each device the values, by resource. It never tries twice.
func (c *Client) Set(ctx context.Context, devices []string, command string, values map[string]json.RawMessage) ([]Result, error) {
	body, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	return c.issue(ctx, http.MethodPut, devices, command, body)
}

func (c *Client) issue(ctx context.Context, method string, devices []string, command string, body []byte) ([]Result, error) {
	call, err := c.caller()
	if err != nil {
		return nil, err
	}
	results, turns := make([]Result, len(devices)), make(chan struct{}, parallel)
	var calls sync.WaitGroup
	for i, device := range devices {
		turns <- struct{}{}
		calls.Go(func() {
			defer func() { <-turns }()
			var reply struct {
				Event struct{ Readings []json.RawMessage }
			}
			path := common.ApiDeviceRoute + "/name/" + url.PathEscape(device) + "/" + url.PathEscape(command)
			err := call(ctx, method, path, body, &reply)
			if results[i] = (Result{Device: device, OK: err == nil, Readings: reply.Event.Readings}); err != nil {
				results[i].Message = err.Error()
			}
		})
	}
	calls.Wait()
	return results, nil
}

type caller func(ctx context.Context, method, path string, body []byte, reply any) error

// once reuses no connection, or net/http could send a command again.
var once = http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: client.NoRedirect,
}

// caller makes calls that share one token and one state of the settings.
func (c *Client) caller() (caller, error) {
	settings := c.Settings()
	if settings.URL == "" {
		return nil, ErrOff
	}
	token, err := c.Token()
	if err != nil {
		return nil, fmt.Errorf("%w needs a JWT, and the secret store gave none: %w", ErrFailed, err)
	}
	base := strings.TrimSuffix(strings.TrimRight(settings.URL, "/"), common.ApiBase)
	return func(ctx context.Context, method, path string, body []byte, reply any) error {
		ctx, cancel := context.WithTimeout(ctx, settings.Timeout)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", common.ContentTypeJSON)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := once.Do(request)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("%w gave no answer within %s; the device may still act", ErrFailed, settings.Timeout)
		case err != nil:
			return fmt.Errorf("%w gave no answer: %w", ErrFailed, errors.Unwrap(err))
		}
		defer response.Body.Close()
		return decode(response, reply)
	}, nil
}

func decode(response *http.Response, reply any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if response.StatusCode/100 != 2 {
		var refusal struct{ Message string }
		_ = decoder.Decode(&refusal) // the status will do
		return fmt.Errorf("%w answered %d: %s", ErrFailed, response.StatusCode, cmp.Or(refusal.Message, http.StatusText(response.StatusCode)))
	}
	if err := decoder.Decode(reply); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w gave an answer that cannot be read: %w", ErrFailed, err)
	}
	return nil
}
