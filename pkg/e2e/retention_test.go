package e2e_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func retentionOf(service *e2e.Service) retention.Status {
	var status struct{ Retention retention.Status }
	service.Get("/api/v3/status", &status)
	return status.Retention
}

func TestOverridesComeFromTheEnvironmentAndTheStatusShowsWhatWent(t *testing.T) {
	t.Parallel()
	events := someEvents(t, 3)
	for _, e := range events {
		e.Origin = time.Now().Add(-time.Hour).UnixNano()
		for i := range e.Readings {
			e.Readings[i].Origin = e.Origin
		}
	}
	service := e2e.Start(t, "HISTORIAN_RETENTION_MAXAGE=300ms", "HISTORIAN_RETENTION_INTERVAL=50ms",
		"HISTORIAN_RETENTION_OVERRIDES_KEPT_DEVICE="+events[0].Device, "HISTORIAN_RETENTION_OVERRIDES_KEPT_MAXAGE=0")
	for _, e := range events {
		service.Post(e).Expect(http.StatusCreated)
	}
	e2e.Await(t, func() error {
		if removed := retentionOf(service).ByAge; removed.Events != 2 {
			return fmt.Errorf("removed so far: %+v", removed)
		}
		return nil
	})
	require.Equal(t, 1, service.Count("/api/v3/event/count"))
	require.Equal(t, 1, service.Count("/api/v3/event/count/device/name/"+events[0].Device))
	require.Contains(t, string(service.Call(http.MethodGet, "/metrics", "").Body), `historian_retention_removed_events_total{reason="age"} 2`)
}

func TestKillsInTheMiddleOfAPurge(t *testing.T) {
	t.Parallel()
	service, archive := e2e.Start(t), t.TempDir()
	service.Stop()
	plan := workload(t, "B").EndingAt(time.Now().Add(-time.Hour), 60_000)
	events := slices.Collect(plan.Events(0, 60_000))
	s := storetest.OpenWith(t, storetest.Settings(service.StoreDir()))
	for group := range slices.Chunk(events, 10_000) {
		_, err := s.Commit(group)
		require.NoError(t, err)
	}
	require.NoError(t, s.Close())

	service.Settings = append(service.Settings, "HISTORIAN_RETENTION_MAXAGE=1ms", "HISTORIAN_RETENTION_INTERVAL=10ms",
		"HISTORIAN_RETENTION_ARCHIVEDIR="+archive, "HISTORIAN_RETENTION_ROLLUPS_ENABLED=true")
	for left := len(events); left > 0; service.Kill() {
		require.NoError(t, service.Start())
		require.LessOrEqual(t, service.Count("/api/v3/event/count"), left, "what went stays gone")
		e2e.Await(t, func() error {
			now := service.Count("/api/v3/event/count")
			if now == left {
				return fmt.Errorf("%d events are left", now)
			}
			left = now
			return nil
		})
	}
	require.NoError(t, service.Start())
	require.Zero(t, service.Count("/api/v3/reading/count"))
	service.Stop()

	var want, got []string
	for _, e := range events {
		want = append(want, string(wire.AppendEvent(nil, e, false)))
	}
	names, err := filepath.Glob(filepath.Join(archive, "*"))
	require.NoError(t, err)
	for _, name := range names {
		require.True(t, strings.HasSuffix(name, ".jsonl.gz"), name)
		got = append(got, strings.Split(strings.TrimSpace(gunzip(t, name)), "\n")...)
	}
	slices.Sort(want)
	slices.Sort(got)
	require.True(t, slices.Equal(want, got), "%d lines are archived, of %d", len(got), len(want))
	require.EqualValues(t, len(events)*plan.Readings, rolledUp(t, storetest.OpenWith(t, storetest.Settings(service.StoreDir()))))
}

func gunzip(t *testing.T, path string) string {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	text, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	return string(text)
}

func rolledUp(t *testing.T, s *store.Store) (readings int64) {
	view, err := s.Tables()
	require.NoError(t, err)
	defer view.Close()
	list, err := view.RolledSeries(event.Filter{Span: event.Always})
	require.NoError(t, err)
	for _, series := range list {
		readings += series.Count
	}
	return readings
}

func TestDeletingReadings(t *testing.T) {
	t.Parallel()
	service, plan := e2e.Start(t), workload(t, "B")
	first, second, other := plan.Event(0), plan.Event(plan.Round()), plan.Event(1)
	for _, e := range []*event.Event{first, second, other} {
		service.Post(e).Expect(http.StatusCreated)
	}
	remove := func(query string, status int) string {
		return service.Call(http.MethodDelete, "/api/v3/reading?"+query, "").Expect(status).Message()
	}
	device := "device=" + first.Device
	for query, want := range map[string]string{
		"": "device is required", "device=": "device is required", device + "&resource=": "resource is empty", device + "&end=": "end must have one value",
		device + "&resourceName=x": `"resourceName" is not a parameter of this route`, device + "&start=2&end=1": "is after end", device + "&end=yesterday": "is not a time",
	} {
		require.Contains(t, remove(query, http.StatusBadRequest), want)
	}
	require.Equal(t, 30, service.Count("/api/v3/reading/count"))

	remove(device+"&resource="+first.Readings[0].Resource+"&resource="+first.Readings[1].Resource, http.StatusOK)
	require.Equal(t, 26, service.Count("/api/v3/reading/count"))
	remove(fmt.Sprintf("%s&start=%d", device, second.Origin), http.StatusOK)
	require.Equal(t, 18, service.Count("/api/v3/reading/count"))
	service.Kill()
	require.NoError(t, service.Start())
	require.Equal(t, 2, service.Count("/api/v3/event/count"))
	remove(device, http.StatusOK)
	service.RequireExactly([]*event.Event{other})
}

func TestOnlyTheStoresOwnReadingsAreTakenOutOfRollups(t *testing.T) {
	t.Parallel()
	archive, export := t.TempDir(), filepath.Join(t.TempDir(), "other.jsonl")
	service := e2e.Start(t, "HISTORIAN_RETENTION_MAXAGE=1ms", "HISTORIAN_RETENTION_INTERVAL=10ms",
		"HISTORIAN_RETENTION_ARCHIVEDIR="+archive, "HISTORIAN_RETENTION_ROLLUPS_ENABLED=true")
	own := workload(t, "A").EndingAt(time.Now().Add(-time.Hour), 1).Event(0)
	service.Post(own).Expect(http.StatusCreated)
	e2e.Await(t, func() error { return expect(1, int(retentionOf(service).ArchiveFiles)) })
	service.Stop()
	service.Settings = nil

	// imports returns the command's outcome, and then the readings that are raw and rolled up.
	imports := func(args ...string) (e2e.Outcome, []int) {
		require.NoError(t, service.Start())
		outcome := e2e.Run(t, []string{"HISTORIAN_URL=" + service.URL}, append([]string{"import"}, args...)...)
		service.Stop()
		s, err := store.OpenReadOnly(service.StoreDir(), nil)
		require.NoError(t, err)
		defer s.Close()
		return outcome, []int{int(s.Stats().Readings), int(rolledUp(t, s))}
	}
	alike := *own
	alike.ID = "5d1f0c52-7a0e-4b53-9c1d-2f6e8a4b7c90"
	require.NoError(t, os.WriteFile(export, wire.AppendEvent(nil, &alike, false), 0o600))
	outcome, counts := imports(export)
	require.Contains(t, outcome.Stderr, "--treat-as foreign")
	require.Equal(t, []int{0, 1}, counts)
	outcome, counts = imports(export, "--treat-as", "foreign")
	require.Equal(t, []int{1, 1}, counts, outcome.Stderr)

	names, err := filepath.Glob(filepath.Join(archive, "*.gz"))
	require.NoError(t, err)
	outcome, counts = imports(names...)
	require.Equal(t, []int{2, 0}, counts, outcome.Stderr)
}
