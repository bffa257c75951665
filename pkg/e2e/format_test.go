package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// Each folder that matches holds what a released format left on a user's disk: a store as a power cut
// found it, its backup and its archive. Beside them are the answers that it gave. They never change.
const releasedFormats = "testdata/format-*"

// frozenSettings keep the forwarders and the channel known, with nowhere to send to.
var frozenSettings = []string{
	noDiskAlert, "HISTORIAN_ALERTS_BUILTIN_FORWARDERBEHIND_ENABLED=false", "HISTORIAN_RETENTION_ROLLUPS_MINUTEAGE=0",
	"HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_FORWARDERS_RAW_TYPE=influx",
	"HISTORIAN_FORWARDERS_MEANS_TYPE=influx", "HISTORIAN_FORWARDERS_MEANS_INTERVAL=1m",
}

func sendingTo(url string) []string {
	return append(slices.Clone(frozenSettings),
		"HISTORIAN_CHANNELS_OPS_URL="+url+"/hook", "HISTORIAN_FORWARDERS_RAW_URL="+url, "HISTORIAN_FORWARDERS_MEANS_URL="+url)
}

// startOnStore runs the service on what fill puts in its empty folder.
func startOnStore(t *testing.T, fill func(dir string), settings ...string) *e2e.Service {
	service := e2e.Start(t, sendingTo(newReceiver(t, http.StatusServiceUnavailable))...)
	service.Stop()
	require.NoError(t, os.RemoveAll(service.StoreDir()))
	fill(service.StoreDir())
	service.Settings = append(service.Settings, settings...)
	require.NoError(t, service.Start())
	return service
}

func TestReleasedFormatsOpenWhole(t *testing.T) {
	t.Parallel()
	formats, err := filepath.Glob(releasedFormats)
	require.NoError(t, err)
	require.NotEmpty(t, formats)
	for _, format := range formats {
		format, err := filepath.Abs(format)
		require.NoError(t, err)
		answers := decodeExactly[map[string]any](t, gunzip(t, filepath.Join(format, "answers.json.gz")))
		requireAnswers := func(t *testing.T, service *e2e.Service) {
			for path, want := range answers {
				got := decodeExactly[any](t, string(service.Call(http.MethodGet, path, "").Expect(http.StatusOK).Body))
				require.NoError(t, holds(got, want), path)
			}
		}

		t.Run(filepath.Base(format)+" store", func(t *testing.T) {
			service := startOnStore(t, func(dir string) {
				require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(format, "store"))))
				mustRun(t, 0, "verify", "--dir", dir)
			})
			requireAnswers(t, service)

			// It still knows a redelivery, stored or dropped, and its own archive, and takes more.
			service.Post(frozenEvent("oven-1", "temp", "260", 0)).Expect(http.StatusConflict)
			service.Post(frozenEvent("oven-1", "noise", "1", 1)).Expect(http.StatusConflict)
			service.Post(frozenEvent("oven-1", "temp", "20", 99)).Expect(http.StatusCreated)
			archives, err := filepath.Glob(filepath.Join(format, "archive", "*"))
			require.NoError(t, err)
			outcome := e2e.Run(t, []string{"HISTORIAN_URL=" + service.URL}, append([]string{"import"}, archives...)...)
			require.Zero(t, outcome.ExitCode, outcome.Stderr)
			require.Equal(t, expiredEvents, service.Count("event/count/device/name/expired"))
			service.Stop()
			mustRun(t, 0, "verify", "--dir", service.StoreDir())
		})
		t.Run(filepath.Base(format)+" store, encrypted at the first start", func(t *testing.T) {
			keyFile := storetest.KeyFile(t, "store")
			service := startOnStore(t, func(dir string) {
				require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(format, "store"))))
				require.NotEmpty(t, filesHolding(t, dir, "oven-1"))
			}, "HISTORIAN_STORE_KEYFILE="+keyFile)
			requireAnswers(t, service)
			require.Empty(t, filesHolding(t, service.StoreDir(), "oven-1"))
			service.Stop()
			mustRun(t, 0, "verify", "--dir", service.StoreDir(), "--key-file", keyFile)
		})
		t.Run(filepath.Base(format)+" backup", func(t *testing.T) {
			requireAnswers(t, startOnStore(t, func(dir string) { mustRun(t, 0, "restore", filepath.Join(format, "backup"), "--dir", dir) }))
		})
	}
}

// expiredEvents is how many events a fixture holds only in its rollups and its archive.
const expiredEvents = 150

const frozenStart = 1_700_000_000e9

// frozenEvent is the same whenever it is made.
func frozenEvent(device, resource, value string, minute int64) *event.Event {
	origin := frozenStart + minute*60e9
	return &event.Event{
		ID: fmt.Sprintf("00000000-0000-4000-8000-%012d", minute), Device: device, Profile: "p", Source: resource, Origin: origin,
		Readings: []event.Reading{{Origin: origin, Resource: resource, Type: "Float64", Value: value}},
	}
}

// newReceiver returns the address of a server that gives one answer to everything.
func newReceiver(t *testing.T, status int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(server.Close)
	return server.URL
}

func decodeExactly[T any](t *testing.T, text string) (value T) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

// holds allows got nothing but more members in its objects.
func holds(got, want any) error {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for name := range want {
			member, ok := object[name]
			if err := cmp.Or(expect(true, ok), holds(member, want[name])); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return expect(true, object != nil)
	case []any:
		list, _ := got.([]any)
		for i := range min(len(list), len(want)) {
			if err := holds(list[i], want[i]); err != nil {
				return fmt.Errorf("%d: %w", i, err)
			}
		}
		return expect(len(want), len(list))
	}
	return expect(want, got)
}
