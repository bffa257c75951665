//go:build freeze

package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// TestFreeze writes the fixture of a new format, once:
//
//	go test -tags freeze -run TestFreeze ./pkg/e2e
func TestFreeze(t *testing.T) {
	words := strings.Fields(store.Format)
	fixture, err := filepath.Abs(strings.Replace(releasedFormats, "*", words[len(words)-1], 1))
	require.NoError(t, err)
	require.NoDirExists(t, fixture, "a released format's fixture is never written again")

	dir, frozen := useService(t, filepath.Join(fixture, "archive")), filepath.Join(fixture, "store")
	model := addHardCases(t, dir, frozen)
	for _, name := range []string{"CURRENT.bak", "LOCK", "LOG", "LOG.old", "SPARE"} {
		require.NoError(t, os.RemoveAll(filepath.Join(frozen, name)))
	}
	service := startOnStore(t, func(dir string) {
		require.NoError(t, os.CopyFS(dir, os.DirFS(frozen)))
		requireEveryKindOfRecord(t, dir)
		mustRun(t, 0, "backup", filepath.Join(fixture, "backup"), "--dir", dir)
	})
	served := service.Events()
	for _, e := range model {
		require.Contains(t, served, string(wire.AppendEvent(nil, e, false)))
	}
	writeAnswers(t, service, filepath.Join(fixture, "answers.json.gz"))
}

// useService gives every part of the service something to keep, and returns the store's folder.
func useService(t *testing.T, archive string) string {
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, append(sendingTo(newReceiver(t, http.StatusNoContent)),
		"HISTORIAN_CHANNELS_OPS_URL="+newReceiver(t, http.StatusServiceUnavailable), "HISTORIAN_ALERTS_MAXLATENESS=876000h",
		"HISTORIAN_ALERTS_BUILTIN_DEADLETTERS_ENABLED=false", "HISTORIAN_FORWARDING_BUCKETDELAY=10ms",
		"HISTORIAN_RETENTION_OVERRIDES_OLD_DEVICE=expired", "HISTORIAN_RETENTION_OVERRIDES_OLD_MAXAGE=1ms", "HISTORIAN_RETENTION_INTERVAL=100ms",
		"HISTORIAN_RETENTION_ARCHIVEDIR="+archive, "HISTORIAN_RETENTION_ROLLUPS_ENABLED=true")...)
	service.Call(http.MethodPost, "alertrule", tooHot).Expect(http.StatusCreated)
	service.Call(http.MethodPost, "rule", `{"name": "no-noise", "resource": "noise", "check": "false", "onFail": "drop"}`).Expect(http.StatusCreated)
	service.Call(http.MethodPost, "rule", `{"name": "tenths", "resource": "raw", "set": {"value": "value / 10"}}`).Expect(http.StatusCreated)
	events := []*event.Event{
		frozenEvent("oven-1", "temp", "260", 0), frozenEvent("oven-1", "noise", "1", 1), frozenEvent("oven-1", "raw", "215", 2),
		frozenEvent("oven-1", "temp", "180", 3), frozenEvent("oven-2", "temp", "270", 4), frozenEvent("oven-1", "level", "NaN", 5),
	}
	for minute := range int64(expiredEvents) {
		events = append(events, frozenEvent("expired", "temp", fmt.Sprint(20+float64(minute%7)/4), minute))
	}
	broker.Send(events...)
	broker.SendRaw([]byte("not an event"))
	service.AwaitReceived(len(events) + 1)
	e2e.Await(t, func() error { return expect(expiredEvents, int(retentionOf(service).ByAge.Events)) })
	for _, name := range []string{"raw", "means"} {
		service.Call(http.MethodPost, "forwarder/name/"+name+"/pause", "").Expect(http.StatusOK)
	}
	service.Stop()
	return service.StoreDir()
}

// addHardCases adds odd events in blocks of every kind. It copies the open store while a delete is under way.
func addHardCases(t *testing.T, dir, frozen string) (model storetest.Model) {
	settings := storetest.Settings(dir)
	settings.SegmentSize = 48 << 10
	s, random := storetest.OpenWith(t, settings), storetest.NewRandom(1, 0.1)
	commit := func(events []*event.Event) {
		outcomes, err := s.Commit(events)
		require.NoError(t, err)
		model.Add(events, outcomes)
	}
	_, err := s.Commit([]*event.Event{frozenEvent("gone", "temp", "1", 0)})
	require.NoError(t, err)
	err = s.Expire(t.Context(), store.Expiry{Cutoff: func(device, _ string) store.Cutoff {
		return map[string]store.Cutoff{"gone": {Seq: s.LastSeq(), Origin: frozenStart}}[device]
	}})
	require.NoError(t, err)
	steady := workload(t, "C")
	steady.Devices = 1
	commit(slices.Collect(steady.Events(0, 600)))
	commit(random.Events(300))
	for minute := range int64(5) { // a dictionary of several pieces
		commit([]*event.Event{frozenEvent("logger", "log", strings.Repeat(fmt.Sprint("line ", minute), 3000), minute)})
	}
	require.NoError(t, s.Settle())
	for range 70 {
		commit(random.Events(1))
	}
	deletion := store.Deletion{Selection: store.Readings(event.Filter{Devices: storetest.Devices[:1], Resources: []string{"on"}, Span: event.Always})}
	model.Delete(deletion)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that the merger does not get in first
	require.NoError(t, s.Update(func(tx *store.Tx) error {
		tx.Delete(deletion)
		return nil
	}))
	require.NoError(t, s.Update(func(*store.Tx) error { return os.CopyFS(frozen, os.DirFS(dir)) }))
	return model
}

func requireEveryKindOfRecord(t *testing.T, dir string) {
	s, err := store.OpenReadOnly(dir, nil)
	require.NoError(t, err)
	defer s.Close()
	view, err := s.View(nil)
	require.NoError(t, err)
	defer view.Close()
	prefixes, tables := map[byte]bool{}, map[string]bool{}
	require.NoError(t, view.EachRecord(func(key, _ []byte) error {
		if prefixes[key[0]] = true; key[0] == 'v' {
			name, _, _ := bytes.Cut(key[1:], []byte{0})
			tables[string(name)] = true
		}
		return nil
	}))
	require.Equal(t, "degikmstvwx", string(slices.Sorted(maps.Keys(prefixes))), "if only k is missing, the merger was quick: try again")
	require.Subset(t, slices.Collect(maps.Keys(tables)), strings.Fields(`alert-history alert-journal alert-outbox alert-rules alert-watches
		bus-topics deadletters discards forwarders gateway holes logs retention rules setaside/raw store`))
}

// ofTheMoment is what the answers say of the running service, and not of its store.
var ofTheMoment = []string{"address", "error", "failures", "lagSeconds"}

func writeAnswers(t *testing.T, service *e2e.Service, path string) {
	answers := map[string]any{}
	for _, path := range []string{
		"event/all?order=asc&limit=-1", "event/count", "reading/count", "series/all?limit=-1",
		"aggregate?device=expired&interval=1m&func=count,min,max,first,last,avg", "aggregate?device=expired&interval=1h&func=count,sum",
		"aggregate?device=C-device-0&interval=1h&func=count,min,max,first,last",
		"deadletter/all", "rule/all", "alertrule/all", "alert/all", "channel/all", "forwarder/all", "forwarder/name/raw/setaside",
	} {
		answer := decodeExactly[map[string]any](t, string(service.Call(http.MethodGet, path, "").Expect(http.StatusOK).Body))
		require.NotContains(t, answer, "next", path)
		for _, list := range []string{"channels", "forwarders"} {
			items, _ := answer[list].([]any)
			for _, item := range items {
				maps.DeleteFunc(item.(map[string]any), func(name string, _ any) bool { return slices.Contains(ofTheMoment, name) })
			}
		}
		answers[path] = answer
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(zip).Encode(answers))
	require.NoError(t, zip.Close())
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}
