package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
)

func TestImportAndExportCommands(t *testing.T) {
	t.Parallel()
	first, second, dir := e2e.Start(t), e2e.Start(t), t.TempDir()
	run := func(s *e2e.Service, code int, args ...string) e2e.Outcome {
		outcome := e2e.Run(t, []string{"HISTORIAN_URL=" + s.Client.URL}, args...)
		require.Equal(t, code, outcome.ExitCode, outcome.Stderr)
		return outcome
	}
	table, packed := filepath.Join(dir, "oven.csv"), filepath.Join(dir, "all.jsonl.gz")
	require.NoError(t, os.WriteFile(table, []byte("Date;temp, top\n01/02/2025;21,5\n01/03/2025;-3\n"), 0o600))

	require.Contains(t, run(first, 1, "import", table).Stderr, "--date-order")
	require.Zero(t, first.Count("reading/count"))
	require.Contains(t, run(first, 0, "import", table, "--date-order", "dmy", "--timezone", "Europe/Berlin").Stdout, "2 readings stored")

	require.Contains(t, run(first, 0, "export", "--out", packed).Stderr, "Exported 2 rows")
	run(second, 0, "import", packed)
	require.Equal(t, first.Events(), second.Events())
	require.Contains(t, run(second, 0, "import", first.Client.URL).Stdout, "0 readings stored, 2 already there")
	require.Equal(t, "time,deviceName,\"temp, top\"\n2025-01-31T23:00:00Z,oven,21.5\n2025-02-28T23:00:00Z,oven,-3\n",
		run(second, 0, "export", "--layout", "wide", "--resource", "temp, top").Stdout)
}
