// Package control reads and sets devices through EdgeX's core-command.
// A set is a job: it has an id, runs whether or not its caller waits, and is on record before each call.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"golang.org/x/sync/errgroup"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// parallel is how many devices of a selection are called at once.
const parallel = 4

// Errors that callers tell apart.
var (
	ErrOff = errors.New("control is off; set HISTORIAN_CONTROL_ENABLED=true to find core-command in the registry, " +
		"or HISTORIAN_CONTROL_URL to its address")
	// ErrFailed wraps what went wrong in or on the way to core-command.
	ErrFailed     = errors.New("core-command")
	ErrIncomplete = errors.New("nothing was set")
	ErrNotFound   = errors.New("there is no such job")
	ErrConflict   = errors.New("the id cannot be used")
	ErrBusy       = fmt.Errorf("%d sets are running already; wait for one, or cancel it", mostRunning)
)

// Settings say whether control is on, and where core-command is.
type Settings struct {
	// Enabled switches control on. So does a URL, without which the registry is asked.
	Enabled bool
	URL     string
	// Timeout bounds the call for one device.
	Timeout time.Duration
}

// Validate names the first setting that is wrong.
func (s Settings) Validate() error {
	if s.Timeout <= 0 {
		return errors.New("Timeout must be above 0")
	}
	return client.ValidatePeerURL(s.URL, "http://edgex-core-command:59882")
}

// Services are what control needs of the other parts.
type Services struct {
	// Settings gives the settings as they are now.
	Settings func() Settings
	// Command is core-command. Metadata is core-metadata, which is asked only about hidden commands.
	Command, Metadata *client.Peer
	Store             *store.Store
	Log               logger.LoggingClient
}

// Client reads and sets devices. It is safe for concurrent use.
type Client struct {
	services Services
	history  *history

	calls      context.Context // ends those under way
	abortCalls context.CancelFunc
	jobs       sync.WaitGroup

	mu      sync.Mutex    // guards the fields below it, and those of the running jobs
	changed *sync.Cond    // a device of a running job has another state
	running []*runningJob // oldest first
	latest  *runningJob   // the last that was admitted, while it runs
	// forestalled are the ids that were cancelled before their set came.
	forestalled []string
	closed      bool
}

// New reads the record of earlier jobs. It takes none of them up again.
func New(services Services) *Client {
	c := &Client{services: services, history: loadHistory(services.Store)}
	c.calls, c.abortCalls = context.WithCancel(context.Background())
	c.changed = sync.NewCond(&c.mu)
	return c
}

// IsOn reports whether devices may be called.
func (c *Client) IsOn() bool {
	settings := c.services.Settings()
	return settings.Enabled || settings.URL != ""
}

// Device is a device and what it can be told.
type Device struct {
	Name     string    `json:"deviceName"`
	Profile  string    `json:"profileName"`
	Commands []Command `json:"coreCommands,omitempty"`
}

// Command is as core-command lists it.
type Command struct {
	Name       string `json:"name"`
	Get        bool   `json:"get"`
	Set        bool   `json:"set"`
	Parameters []struct {
		Resource string `json:"resourceName"`
		Type     string `json:"valueType"`
	} `json:"parameters,omitempty"`
}

// State is how far a command has come on one device.
type State string

// The states. Only a running job has the first two.
const (
	Waiting  State = "waiting"
	Calling  State = "calling"
	Done     State = "done"
	Failed   State = "failed"
	Unknown  State = "unknown" // it was sent, and the device may have acted
	NotTried State = "not-tried"
)

// Result is what became of a command on one device.
type Result struct {
	Device string `json:"deviceName"`
	State  State  `json:"state"`
	// OK says that State is Done.
	OK      bool   `json:"ok"`
	Message string `json:"message,omitempty"`
	// Called is when the device was called for a set, in Unix nanoseconds.
	Called   int64             `json:"called,omitempty"`
	Readings []json.RawMessage `json:"readings,omitempty"`
}

// longestMessage bounds what a result keeps of an error.
const longestMessage = 400

// end gives the result its last state. cause may be nil.
func (r *Result) end(state State, cause error) {
	r.State, r.OK = state, state == Done
	if cause != nil {
		r.Message = fmt.Sprintf("%.*s", longestMessage, cause.Error())
	}
}

// Devices returns a page of the devices, and how many there are. core-command 4
// counts the devices that have no profile, but leaves them out, so a page may be short.
func (c *Client) Devices(ctx context.Context, offset int64, limit int) ([]Device, int64, error) {
	core, err := c.coreCommand(ctx)
	if err != nil {
		return nil, 0, err
	}
	var reply struct {
		TotalCount         int64
		DeviceCoreCommands []Device
	}
	err = core.get(ctx, fmt.Sprintf("%s?offset=%d&limit=%d", common.ApiAllDeviceRoute, offset, limit), &reply)
	return append([]Device{}, reply.DeviceCoreCommands...), reply.TotalCount, err
}

// Read asks each device for a command's readings, which are not put on the bus.
func (c *Client) Read(ctx context.Context, devices []string, command string) ([]Result, error) {
	core, err := c.coreCommand(ctx)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(devices))
	forEach(devices, func(i int, device string) {
		var reply struct {
			Event struct{ Readings []json.RawMessage }
		}
		err := core.get(ctx, commandPath(device, command), &reply)
		results[i] = Result{Device: device, Readings: reply.Event.Readings}
		if err != nil {
			results[i].end(Failed, err)
		} else {
			results[i].end(Done, nil)
		}
	})
	return results, nil
}

// forEach starts the devices' work in order, a few at once, and waits for all of it.
func forEach(devices []string, work func(i int, device string)) {
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, device := range devices {
		group.Go(func() error {
			work(i, device)
			return nil
		})
	}
	_ = group.Wait() // none fails
}
