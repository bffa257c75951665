package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
)

func TestImportAndExportCommands(t *testing.T) {
	t.Parallel()
	first, second, dir := e2e.Start(t), e2e.Start(t), t.TempDir()
	run := func(s *e2e.Service, code int, args ...string) e2e.Outcome {
		outcome := e2e.Run(t, []string{"HISTORIAN_URL=" + s.URL}, args...)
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

func TestATableWhoseReadingsAreInRollupsIsNotCountedTwice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		set, treatAs string
		sum          int
	}{
		"as sent":      {`"units": "'C'"`, "restored", 42},
		"scaled":       {`"value": "value * 10"`, "repeated", 420},
		"moved, named": {`"resource": "'heat'", "origin": "origin - 7200e9"`, "repeated", 42},
	} {
		t.Run(name, func(t *testing.T) {
			service := e2e.Start(t, "HISTORIAN_RETENTION_MAXAGE=1ms", "HISTORIAN_RETENTION_INTERVAL=10ms", "HISTORIAN_RETENTION_ROLLUPS_ENABLED=true")
			service.Call(http.MethodPost, "rule", `{"name": "r", "set": {`+c.set+`}}`).Expect(http.StatusCreated)
			table, at := filepath.Join(t.TempDir(), "oven.csv"), time.Now().Add(-time.Hour).Unix()
			require.NoError(t, os.WriteFile(table, fmt.Appendf(nil, "time,temp\n%d,20\n%d,22\n", at, at+1), 0o600))
			imports := func(flags ...string) e2e.Outcome {
				return e2e.Run(t, []string{"HISTORIAN_URL=" + service.URL}, append([]string{"import", table}, flags...)...)
			}
			require.Contains(t, imports().Stdout, "2 readings stored")
			e2e.Await(t, func() error { return expect(0, service.Count("reading/count")) })

			require.Regexp(t, "--treat-as repeated .* --treat-as new", imports().Stderr)
			require.Contains(t, imports("--treat-as", c.treatAs).Stdout, "2 readings stored")
			var answer struct{ Series []struct{ Count, Sum []int } }
			service.Get("aggregate?func=count,sum", &answer)
			require.Equal(t, []struct{ Count, Sum []int }{{[]int{2}, []int{c.sum}}}, answer.Series)
		})
	}
}
