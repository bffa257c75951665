package metadata

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// The scenario is played on a real core-metadata by record_test.go, and replayed here.

const mixerProfile = `{
	"name": "dough-mixer",
	"deviceResources": [
		{"name": "temp", "description": "Dough temperature",
			"properties": {"valueType": "Float64", "readWrite": "R", "units": "°C", "minimum": 0, "maximum": 40}},
		{"name": "speed", "properties": {"valueType": "Int16", "readWrite": "RW", "units": "rpm"}},
		{"name": "running", "properties": {"valueType": "Bool", "readWrite": "R"}},
		{"name": "currentL1", "properties": {"valueType": "Float32", "readWrite": "R", "units": "A"}},
		{"name": "currentL2", "properties": {"valueType": "Float32", "readWrite": "R", "units": "A"}},
		{"name": "serial", "properties": {"valueType": "Uint32", "readWrite": "R"}},
		{"name": "reset", "properties": {"valueType": "Bool", "readWrite": "W"}}
	],
	"deviceCommands": [{"name": "motion", "readWrite": "R",
		"resourceOperations": [{"deviceResource": "speed"}, {"deviceResource": "running"}]}]
}`

const mixerBasics = `"profileName": "dough-mixer", "serviceName": "device-virtual",
	"adminState": "UNLOCKED", "operatingState": "UP", "protocols": {"other": {"Address": "bowl"}}`

// A step is one request to core-metadata, and what the catalog must say afterwards.
type step struct {
	name, method, path, body string
	check                    func(*testing.T, *meaning.Catalog)
}

func wrapped(kind, content string) string {
	return `[{"apiVersion": "v3", "` + kind + `": ` + content + `}]`
}

func patchMixer(name, fields string, check func(*testing.T, *meaning.Device)) step {
	body := wrapped("device", `{"name": "mixer-1", `+fields+`}`)
	return step{name, http.MethodPatch, "device", body, func(t *testing.T, c *meaning.Catalog) {
		check(t, c.Device("mixer-1"))
	}}
}

var scenario = []step{
	{"add a profile", http.MethodPost, "deviceprofile", wrapped("profile", mixerProfile),
		func(t *testing.T, c *meaning.Catalog) { require.Empty(t, c.Devices()) }},
	{"add a device", http.MethodPost, "device", wrapped("device", `{"name": "mixer-1", `+mixerBasics+`,
		"description": "Spiral mixer", "labels": ["bakery", "line 1"], "autoEvents": [
			{"sourceName": "temp", "interval": "2s"},
			{"sourceName": "motion", "interval": "500ms", "onChange": true, "onChangeThreshold": 5},
			{"sourceName": "speed", "interval": "1m"},
			{"sourceName": "currentL.", "interval": "10s"}]}`),
		func(t *testing.T, c *meaning.Catalog) {
			current := meaning.Resource{
				Type: "Float32", Units: "A", Sampling: meaning.Polled, Interval: 10 * time.Second,
			}
			require.Equal(t, &meaning.Device{
				Name: "mixer-1", Description: "Spiral mixer", Profile: "dough-mixer",
				Labels: []string{"bakery", "line 1"},
				Resources: map[string]meaning.Resource{
					"temp": {
						Type: "Float64", Units: "°C", Description: "Dough temperature",
						Minimum: new(0.0), Maximum: new(40.0),
						Sampling: meaning.Polled, Interval: 2 * time.Second,
					},
					"speed":     {Type: "Int16", Units: "rpm", Sampling: meaning.Polled, Interval: time.Minute},
					"running":   {Type: "Bool", Sampling: meaning.OnChange, Interval: 500 * time.Millisecond},
					"currentL1": current,
					"currentL2": current,
					"serial":    {Type: "Uint32"},
				},
			}, c.Device("mixer-1"))
		}},
	{"add a second", http.MethodPost, "device", wrapped("device", `{"name": "mixer 2.old", `+mixerBasics+`}`),
		func(t *testing.T, c *meaning.Catalog) {
			require.Equal(t, meaning.Unknown, c.Device("mixer 2.old").Resources["temp"].Sampling)
		}},
	patchMixer("change its auto events", `"autoEvents": [{"sourceName": "temp", "interval": "1s", "onChange": true}]`,
		func(t *testing.T, d *meaning.Device) {
			require.Equal(t, meaning.OnChange, d.Resources["temp"].Sampling)
			require.Equal(t, meaning.Unknown, d.Resources["speed"].Sampling)
		}),
	{"change the profile", http.MethodPatch, "deviceprofile/resource",
		`[{"apiVersion": "v3", "profileName": "dough-mixer",
			"resource": {"name": "temp", "description": "At the hook"}}]`,
		func(t *testing.T, c *meaning.Catalog) {
			require.Equal(t, "At the hook", c.Device("mixer-1").Resources["temp"].Description)
			require.Equal(t, "At the hook", c.Device("mixer 2.old").Resources["temp"].Description)
			require.Equal(t, meaning.OnChange, c.Device("mixer-1").Resources["temp"].Sampling)
		}},
	patchMixer("lock", `"adminState": "LOCKED"`, func(t *testing.T, d *meaning.Device) {
		require.True(t, d.Locked)
		require.Positive(t, d.GoneSince)
	}),
	patchMixer("unlock", `"adminState": "UNLOCKED"`, func(t *testing.T, d *meaning.Device) {
		require.False(t, d.IsGone())
		require.Zero(t, d.GoneSince)
		require.Len(t, d.Absences, 1)
		require.InDelta(t, stepTime, d.Absences[0].End-d.Absences[0].Start, float64(stepTime/2))
	}),
	patchMixer("go down", `"operatingState": "DOWN"`, func(t *testing.T, d *meaning.Device) {
		require.True(t, d.Down)
		require.Greater(t, d.GoneSince, d.Absences[0].End)
	}),
	{"delete the second", http.MethodDelete, "device/name/mixer%202.old", "", func(t *testing.T, c *meaning.Catalog) {
		require.True(t, c.Device("mixer 2.old").Deleted)
		require.Equal(t, "°C", c.Device("mixer 2.old").Resources["temp"].Units)
		require.False(t, c.Device("mixer-1").Deleted)
	}},
	{"delete the last", http.MethodDelete, "device/name/mixer-1", "", func(t *testing.T, c *meaning.Catalog) {
		require.True(t, c.Device("mixer-1").Deleted)
	}},
}

// stepTime is how long the recording waited for each step's system events.
const stepTime = time.Second

// recordedStep holds what core-metadata published during a step, and what it listed afterwards.
type recordedStep struct {
	Step    string                     `json:"step"`
	Ended   time.Time                  `json:"ended"`
	Events  []recordedEvent            `json:"events"`
	Replies map[string]json.RawMessage `json:"replies"`
}

type recordedEvent struct {
	Topic    string          `json:"topic"`
	Envelope json.RawMessage `json:"envelope"`
}

// replay gives each recorded step to play, and then checks the catalog, also as a restart finds it.
func replay(t *testing.T, play func(*fixture, recordedStep)) {
	for _, version := range []string{"3.1", "4.0"} {
		t.Run(version, func(t *testing.T) {
			content, err := os.ReadFile("testdata/edgex-" + version + ".jsonl")
			require.NoError(t, err)
			lines := bytes.Split(bytes.TrimSpace(content), []byte("\n"))
			require.Len(t, lines, len(scenario))
			f := newFixture(t)
			for i, s := range scenario {
				var recorded recordedStep
				require.NoError(t, json.Unmarshal(lines[i], &recorded))
				require.Equal(t, s.name, recorded.Step)
				t.Log(s.name)
				f.clock = recorded.Ended
				play(f, recorded)
				s.check(t, f.catalog)
				f.requireSaved()
			}
		})
	}
}

func TestRecordedSystemEvents(t *testing.T) {
	replay(t, func(f *fixture, recorded recordedStep) {
		require.NotEmpty(f.t, recorded.Events)
		for _, e := range recorded.Events {
			f.Receive(bus.Message{Topic: e.Topic, Payload: e.Envelope})
			f.apply(<-f.events)
		}
		require.False(f.t, f.syncWanted.Load(), "the events alone should do")
	})
}

func TestRecordedLists(t *testing.T) {
	replay(t, func(f *fixture, recorded recordedStep) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == serviceListing.path { // the scenario locks none
				f.server.ServeHTTP(w, r)
				return
			}
			_, _ = w.Write(recorded.Replies[r.URL.RequestURI()])
		}))
		defer server.Close()
		f.url = server.URL
		f.mustSync()
		f.mustSync()
		require.Empty(f.t, f.Status().Problems)
	})
}
