package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
)

// pipe runs a command as a read-only container does: on pipes, and with no temporary folder.
// The command must leave no file in its working folder.
func pipe(t *testing.T, dataDir, input string, args ...string) e2e.Outcome {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), e2e.Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"TMPDIR=" + filepath.Join(cmd.Dir, "none"), "HISTORIAN_STORE_DIR=" + dataDir}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	left, err := os.ReadDir(cmd.Dir)
	require.NoError(t, err)
	require.Empty(t, left)
	return e2e.Outcome{ExitCode: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

func TestImportFromAPipeWithNoTemporaryFolder(t *testing.T) {
	service := e2e.Start(t)
	nowhere := filepath.Join(t.TempDir(), "none")
	args := []string{"import", "-", "--device", "oven", "--url", service.URL}
	small := pipe(t, nowhere, "time,note\n2025-03-14T08:00:00Z,open\n", args...)
	require.Equal(t, "-: 1 readings stored, 0 already there\n", small.Stdout, small.Stderr)

	var large strings.Builder
	large.WriteString("time,note\n")
	for i := range 900 {
		fmt.Fprintf(&large, "%d,%s\n", 1_700_000_000+i, strings.Repeat("x", 10_000))
	}
	require.Contains(t, pipe(t, nowhere, large.String(), args...).Stderr, "TMPDIR")
	outcome := pipe(t, service.StoreDir(), large.String(), args...)
	require.Equal(t, "-: 900 readings stored, 0 already there\n", outcome.Stdout, outcome.Stderr)
	require.Equal(t, 901, service.Count("reading/count"))
}

func TestBackupAndRestoreThroughPipes(t *testing.T) {
	service := e2e.Start(t)
	dir := filepath.Join(t.TempDir(), "restored")
	pipe(t, dir, "time,temp\n2025-03-14T08:00:00Z,21.5\n", "import", "--device", "oven", "--url", service.URL, "-")
	running := pipe(t, dir, "", "backup", "-", "--url", service.URL)
	require.Zero(t, running.ExitCode, running.Stderr)
	require.Contains(t, running.Stderr, "its checksum is good")

	cut := pipe(t, dir, running.Stdout[:len(running.Stdout)-1], "restore", "-")
	require.Contains(t, cut.Stderr, "nothing was restored")
	require.NoDirExists(t, dir)

	service.Stop()
	stopped := pipe(t, dir, "", "backup", "--dir", service.StoreDir(), "-")
	for _, backup := range []string{running.Stdout, stopped.Stdout} {
		dir := t.TempDir()
		restored := pipe(t, dir, backup, "restore", "-")
		require.Zero(t, restored.ExitCode, restored.Stderr)
		require.Contains(t, pipe(t, dir, "", "dump").Stdout, `"value":"21.5"`)
	}
}
