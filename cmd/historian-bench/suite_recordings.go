package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

var recordingsSuite = suite{
	name: "recordings", about: "disk bytes a reading beside InfluxDB, for the CSV files in -recordings", run: runRecordings,
}

// idBytes is what a random UUID takes in any store that keeps it.
const idBytes = 16

func runRecordings(b *bench, _ dataset) error {
	files, err := filepath.Glob(filepath.Join(b.csvFolder, "*.csv"))
	if err != nil || b.csvFolder == "" || files == nil {
		return fmt.Errorf("-recordings must name a folder of CSV files, and is %q", b.csvFolder)
	}
	events, err := readRecordings(files)
	if err != nil {
		return err
	}
	var readings int64
	for _, e := range events {
		readings += int64(len(e.Readings))
	}
	ours, err := b.replay(events, readings)
	if err != nil {
		return err
	}
	theirs, err := b.replayToInflux(events, readings)
	if err != nil {
		return err
	}
	ids := int64(len(events))
	if !b.noIDs {
		ids += readings
	}
	sizes := func(whole, ids int64) []figure {
		return []figure{
			{name: "Disk bytes a reading", value: float64(whole) / float64(readings)},
			{name: "The same, less 16 bytes an id", value: float64(whole-ids*idBytes) / float64(readings)},
		}
	}
	b.print(fmt.Sprintf("%s readings in %s", humanize.Comma(readings), english.Plural(len(files), "file", "")),
		column{"app-historian", sizes(ours, ids)}, column{"InfluxDB", sizes(theirs, 0)})
	return nil
}

func readRecordings(files []string) (events []*event.Event, err error) {
	for _, file := range files {
		recorded, err := simulate.ReadRecording(file)
		if err != nil {
			return nil, err
		}
		for _, dto := range recorded {
			document, err := wire.MarshalDTO(dto)
			if err != nil {
				return nil, err
			}
			e, err := wire.Decode(document)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			events = append(events, e)
		}
	}
	return events, nil
}

// replay sends the events over the bus, and returns the size of the service's folder once no merge is pending.
func (b *bench) replay(events []*event.Event, readings int64) (int64, error) {
	h, err := b.startHistorian("")
	if err != nil {
		return 0, err
	}
	f, err := b.newFeed(h.target)
	if err != nil {
		return 0, err
	}
	for some := range slices.Chunk(events, burst) {
		if err := f.publisher.SendAll(b.ctx, some); err != nil {
			return 0, err
		}
	}
	f.sent = int64(len(events))
	if err := errors.Join(f.awaitBacklog(0), h.settle()); err != nil {
		return 0, err
	}
	if stored, err := b.count(h.api + "/reading/count"); err != nil || stored != readings {
		return 0, errors.Join(err, fmt.Errorf("app-historian holds %d of %d readings", stored, readings))
	}
	return b.settledSize(h.dir)
}

// replayToInflux returns the least that InfluxDB can hold the events in: the one TSM file of a
// single, fully compacted shard, without its log and its index of series.
func (b *bench) replayToInflux(events []*event.Event, readings int64) (size int64, err error) {
	spec := testserver.InfluxDB("")
	spec.Prepare = func(_ *testserver.Server, cmd *exec.Cmd) error {
		cmd.Env = append(os.Environ(), "INFLUXDB_DATA_CACHE_SNAPSHOT_WRITE_COLD_DURATION=2s", "INFLUXDB_DATA_COMPACT_FULL_WRITE_COLD_DURATION=3s")
		return nil
	}
	influx, err := b.launch(spec)
	if err != nil {
		return 0, err
	}
	ask := func(statement string, reply any) error {
		return influx.CallJSON(http.MethodPost, "/query?db=edgex&epoch=s&q="+url.QueryEscape(statement), "", nil, reply)
	}
	// Shards start at multiples of their length from the year 1, so this one runs from 1994 to 2094.
	if err := ask("CREATE DATABASE edgex WITH SHARD DURATION 5200w", nil); err != nil {
		return 0, err
	}
	for some := range slices.Chunk(events, writeReadings/10) {
		var lines []byte
		for _, e := range some {
			lines = appendLines(lines, e)
		}
		if err := influx.CallJSON(http.MethodPost, "/write?db=edgex", "", string(lines), nil); err != nil {
			return 0, err
		}
	}
	var counts struct {
		Results []struct {
			Series []struct{ Values [1][2]int64 }
		}
	}
	var stored int64
	err = ask("SELECT count(value::float) FROM /./; SELECT count(value::string) FROM /./", &counts) // the first takes in integers
	for _, result := range counts.Results {
		for _, s := range result.Series {
			stored += s.Values[0][1]
		}
	}
	if err != nil || stored != readings {
		return 0, errors.Join(err, fmt.Errorf("InfluxDB holds %d of %d readings", stored, readings))
	}
	err = b.await("InfluxDB to compact into one file", 10*time.Minute, func() (bool, error) {
		logged, err := folderSize(filepath.Join(influx.Dir, "wal"))
		tables, _ := filepath.Glob(filepath.Join(influx.Dir, "data/edgex/*/*/*.tsm*"))
		if err != nil || logged > 0 || len(tables) != 1 || filepath.Ext(tables[0]) != ".tsm" {
			return false, err
		}
		size, err = folderSize(tables[0])
		return size > 0, err
	})
	return size, err
}
