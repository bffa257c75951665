// Package e2e tests the built binary against real servers. Its harness builds
// the binary once, and starts, kills and restarts it:
//
//	broker := e2e.StartBroker(t, bus.MQTT)
//	service := e2e.StartOn(t, broker, "HISTORIAN_STORE_MAXSERIES=100")
//	broker.Send(events...)
//	service.AwaitEvents(len(events))
//
// A package that uses the harness calls Main from its TestMain.
package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience is how long the harness waits for what should take a moment.
const patience = time.Minute

var buildDir string

// Main runs the tests and removes the binary.
func Main(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(buildDir) // a temporary folder
}

// Root is the repository's top folder.
var Root = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

var build = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	// go test caches a result until a file that the test process itself saw changes.
	for _, dir := range []string{"cmd", "pkg", "res"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(string, fs.DirEntry, error) error { return nil }); err != nil {
			return "", err
		}
	}
	if buildDir, err = os.MkdirTemp("", "e2e-"); err != nil {
		return "", err
	}
	path := filepath.Join(buildDir, "app-historian")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/app-historian")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the binary: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of app-historian, built on first use.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

// environment keeps the developer's own settings away from the binary. Of two
// values for one name, the later counts.
func environment(settings []string) []string {
	return append([]string{"EDGEX_SECURITY_SECRET_STORE=false", "SERVICE_HOST=127.0.0.1", "MESSAGEBUS_DISABLED=true"}, settings...)
}

// Outcome is how a command ended.
type Outcome struct {
	ExitCode       int
	Stdout, Stderr string
}

// Run runs the binary to its end in an empty folder. Settings are NAME=value.
func Run(t testing.TB, settings []string, args ...string) Outcome {
	t.Helper()
	path := Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.TempDir(), environment(settings), &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	require.NoError(t, ctx.Err(), "the command did not end:\n%s%s", &stdout, &stderr)
	return Outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Await polls until check returns nil, and fails the test with its last error
// if it never does. Unlike require.Eventually, check may itself fail the test.
func Await(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		require.True(t, time.Now().Before(deadline), "waited in vain: %v", err)
		time.Sleep(20 * time.Millisecond)
	}
}
