package main

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestMain(m *testing.M) {
	runAsBridge()
	e2e.Main(m)
}

var furtherPrograms = map[string]string{
	"bridge": "victoria-metrics", "forward": "victoria-metrics", "history": "victoria-metrics influxd", "console": "chromium",
	"meters": "victoria-metrics",
	"buses":  "redis-server nats-server", "targets": "victoria-metrics influxd postgres",
}

// Each suite checks the service's answers itself, so a small run is a test of both.
func TestSuitesRunSmall(t *testing.T) {
	for args, want := range map[string]string{
		"ingest -workloads B -qos 1 -no-ids":          "Deep offset",
		"shapes -workloads origins,images,backwards":  "Disk bytes a reading",
		"post -posters 8":                             "5,000 readings from 8 senders",
		"busy -rate 500":                              "during ingest",
		"growth -baseline 1k":                         "1,000",
		"startup -rate 500 -crashes 1":                "Start to first answer",
		"wear -rate 200 -duration 500ms":              "MiB a day",
		"history":                                     "Latest of every series",
		"meters -readings 10k":                        "p95",
		"lists -workloads C -routes reading/start":    "not warm",
		"steady -workloads A -crashes 1 -duration 1s": "The last hour of one series",
		"rules":                             "100 rules and 100 alert rules",
		"files -baseline 1k":                "Import wide CSV",
		"console -workloads fast":           "A trend of 5,000 readings",
		"browse -workloads B":               "A chart",
		"forward -baseline 1k -duration 1s": "Following a history of",
		"buses -workloads B":                "nats-jetstream",
		"targets -readings 2k -baseline 1k": "PostgreSQL, aggregates",
		"commands -baseline 1k":             "repair",
		"changes -workloads C -baseline 1k": "Replay",
		"bridge -workloads B":               "SDK and VictoriaMetrics",
	} {
		t.Run(strings.Fields(args)[0], func(t *testing.T) {
			t.Parallel()
			suite := strings.Fields(args)[0]
			for _, program := range strings.Fields("mosquitto " + furtherPrograms[suite]) {
				testserver.Need(t, program)
			}
			if suite == "console" {
				e2e.NeedConsole(t)
			}
			var out strings.Builder
			common := []string{"-binary", e2e.Binary(t), "-dir", t.TempDir(), "-readings", "5k", "-repeats", "1"}
			require.NoError(t, run(t.Context(), append(common, strings.Fields(args)...), &out))
			require.Contains(t, out.String(), want)
		})
	}
}

func TestRecordingsAreComparedWithInfluxDB(t *testing.T) {
	t.Parallel()
	testserver.Need(t, "mosquitto")
	testserver.Need(t, "influxd")
	dir, table := t.TempDir(), "time,Wind speed,count,state\n2020-01-01 00:00:00,2,1,on\n2020-01-01 00:01:00,2.5,NA,off\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mast.csv"), []byte(table), 0o600))
	var out strings.Builder
	require.NoError(t, run(t.Context(), []string{"-binary", e2e.Binary(t), "-dir", t.TempDir(), "-recordings", dir, "recordings"}, &out))
	require.Contains(t, out.String(), "5 readings in 1 file")
}

func TestPeerIsComparedAndLeftEmpty(t *testing.T) {
	testserver.Need(t, "mosquitto")
	owner := &bench{ctx: t.Context(), options: options{binary: e2e.Binary(t), dir: t.TempDir()}}
	defer owner.cleanUp()
	peer, err := owner.startHistorian("")
	require.NoError(t, err)
	args := []string{"-binary", owner.binary, "-dir", owner.dir, "-readings", "1k", "-repeats", "1", "-workloads", "hourly",
		"-peer-url", peer.url, "-peer-broker", peer.broker, "-peer-pids", strconv.Itoa(peer.server.PID())}
	var out strings.Builder
	require.NoError(t, run(t.Context(), args, &out))
	require.Contains(t, out.String(), "ratio")

	d := small(t, "A")
	require.NoError(t, owner.publish(peer.target, d))
	require.ErrorContains(t, run(t.Context(), args, &out), "holds 120 events")
	require.NoError(t, owner.checkCounts(peer.target, d))
}

func TestVariantsAreCompared(t *testing.T) {
	t.Parallel()
	testserver.Need(t, "mosquitto")
	binary := e2e.Binary(t)
	args := []string{"-binary", binary, "-other-binary", binary, "-encrypted", "-dir", t.TempDir(),
		"-readings", "1k", "-workloads", "A", "-routes", "none"}
	var out strings.Builder
	require.NoError(t, run(t.Context(), args, &out))
	require.Regexp(t, `encrypted \| +ratio \| +`+filepath.Base(binary)+` \| +ratio`, out.String())
	require.NotContains(t, out.String(), "Deep offset")
}

func TestBadCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		"sprint":                       `no suite is named "sprint"`,
		"-workloads A,Z":               `no workload is named "Z"`,
		"recordings":                   "-recordings must name a folder",
		"ingest -qos 2":                "-qos is 2",
		"-peer-url http://127.0.0.1:1": "go together",
	} {
		require.ErrorContains(t, run(t.Context(), strings.Fields(args), io.Discard), want)
	}
}
