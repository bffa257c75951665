package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// writeReadings is the size of one write to a time-series database.
const writeReadings = 20_000

// loadVictoria starts VictoriaMetrics, gives it the dataset, and waits until it has compacted that.
func (b *bench) loadVictoria(d dataset) (dialect, error) {
	spec := func(dir string) testserver.Spec { return testserver.VictoriaMetrics(dir, "-influxSkipSingleField") }
	url, err := b.loadDatabase(d, "victoria", spec, func(server *testserver.Server) error {
		return cmp.Or(writeLines(d, server),
			server.CallJSON(http.MethodGet, "/internal/force_flush", "", nil, nil),
			server.CallJSON(http.MethodGet, "/internal/force_merge", "", nil, nil))
	})
	return victoriaDialect(url), err
}

// loadInflux does the same with InfluxDB.
func (b *bench) loadInflux(d dataset) (dialect, error) {
	url, err := b.loadDatabase(d, "influx", testserver.InfluxDB, func(server *testserver.Server) error {
		if err := server.CallJSON(http.MethodPost, "/query?q=CREATE+DATABASE+edgex", "", nil, nil); err != nil {
			return err
		}
		return writeLines(d, server)
	})
	return influxDialect("InfluxDB", url), err
}

// loadDatabase starts a database, and calls fill unless -stores has kept what that wrote.
func (b *bench) loadDatabase(
	d dataset, name string, spec func(dir string) testserver.Spec, fill func(*testserver.Server) error,
) (url string, err error) {
	dir, err := b.storeFolder(d, name)
	if err != nil {
		return "", err
	}
	server, err := b.launch(spec(filepath.Join(dir, "data")))
	if err != nil {
		return "", err
	}
	loaded := filepath.Join(dir, "loaded")
	if _, err := os.Stat(loaded); err != nil {
		if err := fill(server); err != nil {
			return "", err
		}
	}
	return "http://" + server.Addr(), cmp.Or(b.awaitIdle(server.PID()), os.WriteFile(loaded, nil, 0o600))
}

func writeLines(d dataset, server *testserver.Server) error {
	for first, step := int64(0), max(1, writeReadings/d.weight()); first < d.events(); first += step {
		var lines []byte
		for e := range d.Events(first, min(first+step, d.events())) {
			lines = appendLines(lines, e)
		}
		if err := server.CallJSON(http.MethodPost, "/write?db=edgex", "", string(lines), nil); err != nil {
			return err
		}
	}
	return nil
}

var nameEscapes = strings.NewReplacer(",", `\,`, " ", `\ `)

// appendLines writes an event's readings in line protocol, with a measurement for each resource.
func appendLines(lines []byte, e *event.Event) []byte {
	for _, r := range e.Readings {
		switch class, _ := event.ClassOf(r.Type); class {
		case event.Signed, event.Unsigned:
			r.Value += "i"
		case event.Other:
			r.Value = strconv.Quote(r.Value)
		}
		lines = fmt.Appendf(lines, "%s,device=%s value=%s %d\n", nameEscapes.Replace(r.Resource), nameEscapes.Replace(e.Device), r.Value, r.Origin)
	}
	return lines
}

// awaitIdle waits until the processes have used next to no CPU for some seconds.
func (b *bench) awaitIdle(pids ...int) error {
	const quiet, nextToNone = 3 * time.Second, 100 * time.Millisecond
	var busy time.Time
	var used time.Duration
	return b.await("the databases to compact", 10*time.Minute, func() (bool, error) {
		now, err := measureProcesses(pids)
		if busy.IsZero() || now.cpu-used > nextToNone {
			busy, used = time.Now(), now.cpu
		}
		return time.Since(busy) > quiet, err
	})
}
