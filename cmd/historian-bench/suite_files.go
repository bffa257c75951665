package main

import (
	"fmt"
	"io"
	"path/filepath"
)

var filesSuite = suite{
	name: "files", about: "the export and import commands, on a store of -baseline readings and on one of -readings",
	workloads: "B", run: runFiles,
}

func runFiles(b *bench, large dataset) error {
	return b.smallAndLarge(large, func(d dataset) (all []figure, err error) {
		from, d, err := b.startLoaded(d)
		if err != nil {
			return nil, err
		}
		defer from.server.Stop()
		for _, format := range [][2]string{{"long CSV", "--layout=long"}, {"wide CSV", "--layout=wide"}, {"JSON Lines", "--format=jsonl"}} {
			figures, err := b.roundTrip(from, d, format[0], format[1])
			if err != nil {
				return nil, err
			}
			all = append(all, figures...)
		}
		used, err := from.usage()
		return append(all, mebibytes("Peak RSS of the exporting service", used.peakRSS)), err
	})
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
		took, _, err := b.command(io.Discard, step.args...)
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{name: step.name + ", readings a second", value: float64(d.readings()) / took.Seconds(), moreIsBetter: true})
	}
	if got, err := b.count(to.api + "/reading/count"); err != nil {
		return nil, err
	} else if got != d.readings() {
		return nil, fmt.Errorf("%s gave %d readings, and should give %d", name, got, d.readings())
	}
	used, err := to.usage()
	return append(figures, mebibytes("Peak RSS of the service importing "+name, used.peakRSS)), err
}
