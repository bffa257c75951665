package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// commitReadings is the size of a commit when a store is loaded directly.
const commitReadings = 50_000

// startLoaded runs the service on a store that holds the dataset. A store kept
// in -stores may have grown past it, so the dataset returned is what it holds.
func (b *bench) startLoaded(d dataset) (*historian, dataset, error) {
	dir, err := b.storeFolder(d, fmt.Sprintf("ids-%t", !b.noIDs))
	if err == nil {
		d, err = b.load(dir, d)
	}
	if err != nil {
		return nil, d, err
	}
	h, err := b.startHistorian(dir)
	if err == nil {
		err = b.checkCounts(h.target, d)
	}
	return h, d, err
}

// smallAndLarge prints a column for -baseline readings and one for -readings.
func (b *bench) smallAndLarge(large dataset, measure func(dataset) ([]figure, error)) error {
	var columns []column
	for _, d := range []dataset{newDataset(large.Workload, b.baseline), large} {
		figures, err := measure(d)
		if err != nil {
			return err
		}
		columns = append(columns, column{humanize.Comma(d.readings()), figures})
	}
	b.print("Readings", columns...)
	return nil
}

// loadAnew returns a folder of its own with a store of the dataset, for a suite that changes it.
func (b *bench) loadAnew(d dataset) (dir string, err error) {
	if dir, err = b.folder(); err == nil {
		_, err = b.load(dir, d)
	}
	return dir, err
}

// storeFolder is a new folder or, with -stores, the one kept for the dataset under that name.
func (b *bench) storeFolder(d dataset, name string) (string, error) {
	if b.stores == "" {
		return b.folder()
	}
	return filepath.Abs(filepath.Join(b.stores, fmt.Sprintf("%s-%d-%s", d.Name, d.readings(), name)))
}

// load commits what the store lacks of the dataset, with no broker and no
// service between, and leaves it merged.
func (b *bench) load(dir string, d dataset) (_ dataset, err error) {
	settings := storetest.Settings(dir)
	settings.KeepReadingIDs = !b.noIDs
	s, err := store.Open(settings, logger.NewClient("historian-bench", "WARN"))
	if err != nil {
		return d, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	held := s.Stats().Events
	d.rounds = max(d.rounds, (held+d.Round()-1)/d.Round())
	step := max(1, commitReadings/d.weight())
	for ; held < d.events() && b.ctx.Err() == nil; held += step {
		if _, err := s.Commit(slices.Collect(d.Events(held, min(held+step, d.events())))); err != nil {
			return d, err
		}
	}
	return d, errors.Join(b.ctx.Err(), s.Settle())
}
