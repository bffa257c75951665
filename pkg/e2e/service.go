package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Service is a running app-historian and a client of it. It keeps its port and
// its store across Stop, Kill and Start, and ends with the test.
type Service struct {
	*testserver.Server
	apitest.Client
	// Settings (NAME=value) and Args apply to the next start.
	Settings, Args []string

	cmd *exec.Cmd
}

// Start runs the service with no bus, and waits until it answers.
func Start(t testing.TB, settings ...string) *Service {
	t.Helper()
	return StartWithArgs(t, nil, settings...)
}

// StartOn runs the service on a bus, and waits until it has subscribed.
func StartOn(t testing.TB, broker *Broker, settings ...string) *Service {
	t.Helper()
	s := Start(t, append(broker.Settings(), settings...)...)
	s.AwaitBus(true)
	return s
}

// StartWithArgs is Start with a command line.
func StartWithArgs(t testing.TB, args []string, settings ...string) *Service {
	t.Helper()
	s := &Service{Settings: settings, Args: args}
	s.Server = testserver.Start(t, testserver.Spec{
		Program: Binary(t),
		Args:    func(*testserver.Server) ([]string, error) { return s.Args, nil },
		Prepare: func(server *testserver.Server, cmd *exec.Cmd) error {
			s.Server, s.cmd = server, cmd
			cmd.Env = environment(append([]string{fmt.Sprint("SERVICE_PORT=", s.Port), "HISTORIAN_STORE_DIR=" + s.StoreDir()}, s.Settings...))
			return nil
		},
		Ready: func(server *testserver.Server) error {
			response, err := http.Get("http://" + server.Addr() + api.Base + "/ping")
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return errors.New("ping gave " + response.Status)
			}
			return nil
		},
	})
	s.Client = apitest.Client{T: t, URL: "http://" + s.Addr()}
	return s
}

// StoreDir is the store's folder.
func (s *Service) StoreDir() string { return filepath.Join(s.Dir, "store") }

// ExitCode tells how the process ended, after Stop or Kill. A signal gives -1.
func (s *Service) ExitCode() int { return s.cmd.ProcessState.ExitCode() }

// PeakMemory is the most bytes that the process has had resident.
func (s *Service) PeakMemory() int64 {
	s.T.Helper()
	if runtime.GOOS != "linux" {
		s.T.Skip("peak memory is read from /proc")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(s.T, err)
	kib, err := strconv.ParseInt(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	require.NoError(s.T, err)
	return kib << 10
}

// Counters say what became of the events received since the start.
type Counters struct {
	Received, Stored, Duplicates, DeadLetters, DroppedByRule, Ignored, Refused, Returned, Shed, Pending int
}

// Status is the part of /status that most tests need.
type Status struct {
	Counters Counters
	Bus      bus.State
}

// Status fetches the status, and checks that the counters add up.
func (s *Service) Status() Status {
	s.T.Helper()
	var status Status
	s.Get("status", &status)
	c := status.Counters
	sum := c.Stored + c.Duplicates + c.DeadLetters + c.DroppedByRule + c.Ignored +
		c.Refused + c.Returned + c.Shed + c.Pending
	require.Equal(s.T, c.Received, sum, "%+v", c)
	return status
}

// AwaitBus waits until the service is, or is not, subscribed.
func (s *Service) AwaitBus(connected bool) {
	s.T.Helper()
	Await(s.T, func() error {
		if state := s.Status().Bus; state.Connected != connected {
			return fmt.Errorf("the bus is at %+v", state)
		}
		return nil
	})
}

// AwaitReceived waits until n events have been received since the start and none is pending.
func (s *Service) AwaitReceived(n int) (counters Counters) {
	s.T.Helper()
	Await(s.T, func() error {
		if counters = s.Status().Counters; counters.Received < n || counters.Pending > 0 {
			return fmt.Errorf("%d events were sent, and the counters are %+v", n, counters)
		}
		return nil
	})
	return counters
}

// Count calls a count route, such as "event/count".
func (s *Service) Count(path string) int {
	s.T.Helper()
	var reply struct{ Count int }
	s.Get(path, &reply)
	return reply.Count
}

// AwaitEvents waits until the store holds at least n events.
func (s *Service) AwaitEvents(n int) {
	s.T.Helper()
	Await(s.T, func() error {
		if stored := s.Count("event/count"); stored < n {
			return fmt.Errorf("%d of %d events are stored, and the counters are %+v", stored, n, s.Status().Counters)
		}
		return nil
	})
}

// Post sends an event over HTTP.
func (s *Service) Post(e *event.Event) apitest.Reply {
	s.T.Helper()
	return s.Call(http.MethodPost, apitest.PostPath(e), string(wire.AppendRequest(nil, e)))
}

// Events returns the JSON of every stored event, oldest first.
func (s *Service) Events() []string {
	s.T.Helper()
	var all []string
	for cursor := ""; ; {
		var page struct {
			Events []json.RawMessage
			Next   string
		}
		s.Get("event/all?order=asc&limit=-1&cursor="+url.QueryEscape(cursor), &page)
		for _, e := range page.Events {
			all = append(all, string(e))
		}
		if cursor = page.Next; cursor == "" {
			return all
		}
	}
}

// RequireExactly waits for the events, and checks that the store holds each of
// them once, unchanged, and no other.
func (s *Service) RequireExactly(sent []*event.Event) {
	s.T.Helper()
	s.AwaitEvents(len(sent))
	copies := map[string]int{}
	stored := s.Events()
	for _, e := range stored {
		copies[e]++
	}
	for _, e := range sent {
		text := wire.AppendEvent(nil, e, false)
		require.Equal(s.T, 1, copies[string(text)], "copies of %s", text)
	}
	require.Equal(s.T, len(sent), len(stored), "events stored")
}
