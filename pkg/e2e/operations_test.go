package e2e_test

import (
	"fmt"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
)

func plantEvents(t *testing.T, n int64) iter.Seq[*event.Event] {
	workload, err := simulate.FindWorkload("A")
	require.NoError(t, err)
	return workload.Events(0, n)
}

func mustRun(t *testing.T, exitCode int, args ...string) string {
	t.Helper()
	outcome := e2e.Run(t, nil, args...)
	require.Equal(t, exitCode, outcome.ExitCode, "%+v", outcome)
	return outcome.Stdout + outcome.Stderr
}

func TestABackupUnderLoadHoldsAllThatWasAcknowledged(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker)
	broker.SendRaw([]byte("not an event"))
	stop := broker.Stream(plantEvents(t, 100_000), 1500)
	service.AwaitEvents(2000)
	acked, file, dir := service.Count("event/count"), filepath.Join(t.TempDir(), "a.backup"), t.TempDir()
	require.Contains(t, mustRun(t, 0, "backup", file, "--url", service.URL), "checksum is good")
	sent := stop()

	mustRun(t, 0, "restore", file, "--dir", dir)
	require.Contains(t, mustRun(t, 1, "restore", file, "--dir", dir), "holds data")
	restored := e2e.Start(t, "HISTORIAN_STORE_DIR="+dir)
	held := restored.Count("event/count")
	require.GreaterOrEqual(t, held, acked)
	restored.RequireExactly(sent[:held])
	var letters struct{ TotalCount int }
	restored.Get("deadletter/all", &letters)
	require.Equal(t, 1, letters.TotalCount)
}

func TestTheOfflineToolsFindAndRepairDamage(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT, "max_queued_messages 0")
	service := e2e.StartOn(t, broker)
	events, dir := slices.Collect(plantEvents(t, 1000)), service.StoreDir()
	broker.Send(events...)
	service.AwaitEvents(len(events))
	require.Contains(t, mustRun(t, 1, "repair", "--dir", dir), "stop the service first")
	require.Contains(t, mustRun(t, 1, "verify", "--dir", filepath.Join(dir, "typo")), "there is no store")
	service.Stop()
	require.Contains(t, mustRun(t, 0, "verify", "--dir", dir), "sound")
	require.Regexp(t, `Events +1000\n`, mustRun(t, 0, "stats", "--dir", dir))
	require.Equal(t, len(events), strings.Count(mustRun(t, 0, "dump", "--dir", dir), "\n"))
	mustRun(t, 0, "backup", filepath.Join(t.TempDir(), "stopped.backup"), "--dir", dir)

	tables, err := filepath.Glob(filepath.Join(dir, "*.ldb"))
	require.NoError(t, err)
	data, err := os.ReadFile(tables[0])
	require.NoError(t, err)
	data[len(data)/2]++
	require.NoError(t, os.WriteFile(tables[0], data, 0o600))
	require.Contains(t, mustRun(t, 1, "verify", "--dir", dir), filepath.Base(tables[0]))
	require.Contains(t, e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + dir}).Stderr, "app-historian repair --dir "+dir)
	require.Contains(t, mustRun(t, 0, "repair", "--dir", dir), "EVENTS LOST")
	mustRun(t, 0, "verify", "--dir", dir)

	// Sending everything again fills the gap, and doubles nothing.
	require.NoError(t, service.Start())
	service.AwaitBus(true)
	require.Less(t, service.Count("event/count"), len(events))
	broker.Send(events...)
	service.RequireExactly(events)
}

func TestTheStatusShowsWhatTheServiceUses(t *testing.T) {
	service := e2e.Start(t, "HISTORIAN_STORE_MINFREESPACE=1000TiB")
	require.Contains(t, string(service.Call(http.MethodGet, "/healthz", "").Expect(http.StatusServiceUnavailable).Body), "HISTORIAN_STORE_MINFREESPACE")
	var status struct {
		Disk struct {
			FreeBytes, ReserveBytes int64
			Full                    bool
		}
		Resources struct{ Goroutines, HTTPBytesIn, HTTPBytesOut int64 }
	}
	service.Get("status", &status)
	require.True(t, status.Disk.Full)
	require.EqualValues(t, int64(1000)<<40, status.Disk.ReserveBytes)
	for _, figure := range []int64{status.Disk.FreeBytes, status.Resources.Goroutines, status.Resources.HTTPBytesIn, status.Resources.HTTPBytesOut} {
		require.Positive(t, figure)
	}
	require.Contains(t, string(service.Call(http.MethodGet, "/metrics", "").Body), "historian_disk_full 1")
}

func TestAnSDCardSeesNoLogLinePerEventAndNoWriteWhenIdle(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker)
	lines := strings.Count(service.Log(), "\n")
	broker.Send(slices.Collect(plantEvents(t, 500))...)
	service.AwaitEvents(500)
	require.Less(t, strings.Count(service.Log(), "\n"), lines+10)

	type wear struct{ BytesWritten, Syncs int64 }
	var before, after struct{ Store wear }
	e2e.Await(t, func() error {
		service.Get("status", &before)
		time.Sleep(4 * time.Second)
		if service.Get("status", &after); before != after {
			return fmt.Errorf("the wear went from %v to %v", before, after)
		}
		return nil
	})
	require.Positive(t, after.Store.Syncs)
}
