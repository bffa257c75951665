package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// historian is the service under test, on a broker of its own.
type historian struct {
	*target
	server *testserver.Server
}

// startHistorian runs the service on the store in dir, or on a new one if dir
// is empty, and waits until it has subscribed. b.env is its environment.
func (b *bench) startHistorian(dir string) (*historian, error) {
	broker, err := b.launchBroker()
	if err != nil {
		return nil, err
	}
	return b.startOnBus(dir, bus.MQTT, broker)
}

// startOnBus is startHistorian on a broker of any type.
func (b *bench) startOnBus(dir, busType string, broker *testserver.Server) (*historian, error) {
	binary, err := filepath.Abs(b.binary)
	if err == nil && dir == "" {
		dir, err = b.folder()
	}
	if err != nil {
		return nil, err
	}
	env := b.env // a restart has the same
	server, err := b.launch(testserver.Spec{
		Program: binary,
		Args:    func(*testserver.Server) ([]string, error) { return nil, nil },
		Prepare: func(s *testserver.Server, cmd *exec.Cmd) error {
			cmd.Env = slices.Concat(env, serviceEnv(s, broker), []string{
				"MESSAGEBUS_TYPE=" + busType,
				"HISTORIAN_STORE_DIR=" + dir,
				"HISTORIAN_STORE_KEEPREADINGIDS=" + strconv.FormatBool(!b.noIDs),
			})
			return nil
		},
		Ready: b.firstAnswer,
	})
	if err != nil {
		return nil, err
	}
	h := &historian{b.coreDataTarget("app-historian", "http://"+server.Addr(), broker.Addr()), server}
	h.busType, h.dir, h.fidelity = busType, dir, fidelity{exact: true, readingIDs: !b.noIDs}
	h.pids = func() []int { return []int{server.PID()} }
	h.settle = func() error {
		return b.awaitStatus(h, "the merges to end", func(s status) bool {
			return s.Store.PendingMerges != nil && *s.Store.PendingMerges == 0
		})
	}
	h.cool = func() error {
		server.Stop()
		if err := dropFromCache(dir); err != nil {
			return err
		}
		if err := server.Start(); err != nil {
			return err
		}
		return b.awaitSubscribed(h)
	}
	return h, b.awaitSubscribed(h)
}

// withEnv adds to the environment of the services that start before undo is called.
func (b *bench) withEnv(variables ...string) (undo func()) {
	before := b.env
	b.env = slices.Concat(before, variables)
	return func() { b.env = before }
}

// serviceEnv puts an EdgeX service on its port and its broker.
func serviceEnv(service, broker *testserver.Server) []string {
	return []string{
		"EDGEX_SECURITY_SECRET_STORE=false",
		"SERVICE_HOST=" + testserver.Host, "SERVICE_PORT=" + strconv.Itoa(service.Port),
		"MESSAGEBUS_HOST=" + testserver.Host, "MESSAGEBUS_PORT=" + strconv.Itoa(broker.Port),
	}
}

// firstAnswer asks for the newest reading. It tries every millisecond for a
// while, so that a start can be timed.
func (b *bench) firstAnswer(s *testserver.Server) (err error) {
	for range 1000 {
		if err = b.getJSON("http://"+s.Addr()+"/api/v3/reading/all?limit=1", &struct{}{}); err == nil {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return err
}

// status is the part of /status that the suites wait on.
type status struct {
	Bus   struct{ Connected bool }
	Store struct{ PendingMerges *int }
}

func (b *bench) awaitSubscribed(h *historian) error {
	return b.awaitStatus(h, "the subscription", func(s status) bool { return s.Bus.Connected })
}

func (b *bench) awaitStatus(h *historian, what string, done func(status) bool) error {
	err := b.await(what, 5*time.Minute, func() (bool, error) {
		var s status
		err := b.getJSON(h.api+"/status", &s)
		return err == nil && done(s), err
	})
	if err != nil {
		log := h.server.Log()
		return fmt.Errorf("%w; the service's log ends:\n%s", err, log[max(0, len(log)-1000):])
	}
	return nil
}
