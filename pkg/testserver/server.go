// Package testserver starts real servers on free loopback ports, for tests and the benchmark.
// Each kind of server is one small file with a function that returns a Spec.
package testserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Host is the address that every server listens on.
const Host = "127.0.0.1"

const (
	startTimeout = time.Minute
	stopTimeout  = 10 * time.Second
)

// ErrNotInstalled says that a server's program is not on the PATH.
var ErrNotInstalled = errors.New("not installed")

// A Spec says how to run one kind of server.
type Spec struct {
	Program string
	// Args returns the command line, and may write files in s.Dir. It runs before every start.
	Args func(s *Server) ([]string, error)
	// Ready returns nil once the server answers. If it is nil, an open port is enough.
	Ready func(s *Server) error
	// Prepare, if set, may change the command before it starts: its environment or its user, say.
	Prepare func(s *Server, cmd *exec.Cmd) error
	// Stop is the signal that asks it to end, if not SIGTERM.
	Stop syscall.Signal
}

// A Server keeps its port and its folder from Launch to Close, across restarts.
type Server struct {
	Port int
	Dir  string

	spec   Spec
	path   string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Launch starts a server in a new temporary folder and waits until it answers. Tests use Start.
func Launch(spec Spec) (*Server, error) {
	path, err := exec.LookPath(spec.Program)
	if err != nil {
		return nil, fmt.Errorf("%s is %w", spec.Program, ErrNotInstalled)
	}
	s := &Server{spec: spec, path: path}
	if s.Dir, err = os.MkdirTemp("", "testserver-"); err != nil {
		return nil, err
	}
	if s.Port, err = FreePort(); err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Addr is the server's host and port.
func (s *Server) Addr() string { return net.JoinHostPort(Host, strconv.Itoa(s.Port)) }

// PID is the process id of the latest start.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// WriteFile writes a file in the server's folder and returns its path.
func (s *Server) WriteFile(name, content string) (string, error) {
	path := filepath.Join(s.Dir, name)
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// Log is all that the server has printed.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.logPath()) // no file, nothing printed
	return string(text)
}

func (s *Server) logPath() string { return filepath.Join(s.Dir, "server.log") }

// Start starts a stopped server again, on the same port and data.
func (s *Server) Start() error {
	args, err := s.spec.Args(s)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(s.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(s.path, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.Dir, log, log, dieWithParent()
	if s.spec.Prepare != nil {
		if err := s.spec.Prepare(s, cmd); err != nil {
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the log says why it ended
		close(exited)
	}()
	return s.awaitReady()
}

func (s *Server) awaitReady() error {
	for deadline := time.Now().Add(startTimeout); ; {
		err := s.ready()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s does not answer: %w\n%s", s.spec.Program, err, s.Log())
		}
		select {
		case <-s.exited:
			return fmt.Errorf("%s ended at its start:\n%s", s.spec.Program, s.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *Server) ready() error {
	if s.spec.Ready != nil {
		return s.spec.Ready(s)
	}
	conn, err := net.DialTimeout("tcp", s.Addr(), time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Stop asks the server to end, so that it saves its data, and waits until it has.
func (s *Server) Stop() {
	if s.cmd == nil {
		return
	}
	_ = s.cmd.Process.Signal(cmp.Or(s.spec.Stop, syscall.SIGTERM)) // it may have ended already
	select {
	case <-s.exited:
	case <-time.After(stopTimeout):
		s.Kill()
	}
}

// Kill ends the server at once, as a crash would.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // it may have ended already
	<-s.exited
}

// Restart is Stop and then Start.
func (s *Server) Restart() error {
	s.Stop()
	return s.Start()
}

// Close stops the server and removes its folder.
func (s *Server) Close() {
	s.Stop()
	_ = os.RemoveAll(s.Dir) // a temporary folder
}
