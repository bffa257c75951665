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

	"golang.org/x/sync/errgroup"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// writeReadings is the size of one write to a time-series database.
const writeReadings = 20_000

// loadDatabases starts VictoriaMetrics and InfluxDB, gives both the dataset, and waits until they have compacted it.
func (b *bench) loadDatabases(d dataset) ([]dialect, error) {
	dir, err := b.storeFolder(d, "peers")
	if err != nil {
		return nil, err
	}
	victoria, err := b.launch(testserver.VictoriaMetrics(filepath.Join(dir, "victoria"), "-influxSkipSingleField"))
	if err != nil {
		return nil, err
	}
	influx, err := b.launch(testserver.InfluxDB(filepath.Join(dir, "influx")))
	if err != nil {
		return nil, err
	}
	loaded := filepath.Join(dir, "loaded")
	if _, err := os.Stat(loaded); err != nil {
		if err := writeDatabases(d, victoria, influx); err != nil {
			return nil, err
		}
	}
	dialects := []dialect{victoriaDialect("http://" + victoria.Addr()), influxDialect("InfluxDB", "http://"+influx.Addr())}
	return dialects, cmp.Or(b.awaitIdle(victoria.PID(), influx.PID()), os.WriteFile(loaded, nil, 0o600))
}

func writeDatabases(d dataset, victoria, influx *testserver.Server) error {
	if err := influx.CallJSON(http.MethodPost, "/query?q=CREATE+DATABASE+edgex", "", nil, nil); err != nil {
		return err
	}
	for first, step := int64(0), max(1, writeReadings/d.weight()); first < d.events(); first += step {
		var lines []byte
		for e := range d.Events(first, min(first+step, d.events())) {
			lines = appendLines(lines, e)
		}
		var writes errgroup.Group
		for _, server := range []*testserver.Server{victoria, influx} {
			writes.Go(func() error {
				return server.CallJSON(http.MethodPost, "/write?db=edgex", "", string(lines), nil)
			})
		}
		if err := writes.Wait(); err != nil {
			return err
		}
	}
	for _, path := range []string{"/internal/force_flush", "/internal/force_merge"} {
		if err := victoria.CallJSON(http.MethodGet, path, "", nil, nil); err != nil {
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
