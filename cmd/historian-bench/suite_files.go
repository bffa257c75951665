package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

var filesSuite = suite{
	name: "files", about: "the export and import commands, on a store of -baseline readings and on one of -readings",
	workloads: "B", run: runFiles,
}

func runFiles(b *bench, large dataset) error {
	var columns []column
	for _, d := range []dataset{newDataset(large.Workload, b.baseline), large} {
		from, d, err := b.startLoaded(d)
		if err != nil {
			return err
		}
		c := column{name: humanize.Comma(d.readings())}
		for _, format := range [][2]string{{"long CSV", "--layout=long"}, {"wide CSV", "--layout=wide"}, {"JSON Lines", "--format=jsonl"}} {
			figures, err := b.roundTrip(from, d, format[0], format[1])
			if err != nil {
				return err
			}
			c.figures = append(c.figures, figures...)
		}
		used, err := from.usage()
		if err != nil {
			return err
		}
		from.server.Stop()
		c.figures = append(c.figures, mebibytes("Peak RSS of the exporting service", used.peakRSS))
		columns = append(columns, c)
	}
	b.print("Readings", columns...)
	return nil
}

// roundTrip exports the dataset, and imports it twice into an empty store.
func (b *bench) roundTrip(from *historian, d dataset, name, flag string) (figures []figure, err error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	to, err := b.startHistorian("")
	if err != nil {
		return nil, err
	}
	defer to.server.Stop()
	file := filepath.Join(dir, "export")
	for _, step := range []struct {
		name string
		args []string
	}{
		{"Export " + name, []string{"export", "--url", from.url, flag, "--out", file}},
		{"Import " + name, []string{"import", "--url", to.url, file}},
		{"Import " + name + " again", []string{"import", "--url", to.url, file}},
	} {
		began := time.Now()
		if output, err := exec.CommandContext(b.ctx, b.binary, step.args...).CombinedOutput(); err != nil { //nolint:gosec // the binary under test
			return nil, fmt.Errorf("%s: %w: %s", step.name, err, output)
		}
		figures = append(figures, figure{name: step.name + ", readings a second", value: float64(d.readings()) / time.Since(began).Seconds(), moreIsBetter: true})
	}
	if got, err := b.count(to.api + "/reading/count"); err != nil {
		return nil, err
	} else if got != d.readings() {
		return nil, fmt.Errorf("%s gave %d readings, and should give %d", name, got, d.readings())
	}
	used, err := to.usage()
	return append(figures, mebibytes("Peak RSS of the service importing "+name, used.peakRSS)), err
}
