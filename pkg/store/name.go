package store

import (
	"crypto/rand"
	"errors"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const ownTable, nameKey = "store", "name"

// ArchiveOf and the store's name make the gzip comment of an archive.
const ArchiveOf = "app-historian archive of store "

// Name returns what tells this store from others, and makes it up the first time. A backup keeps it.
func (t *Tx) Name() (string, error) {
	name, err := t.Get(ownTable, nameKey)
	if errors.Is(err, ErrNotFound) {
		name, err = []byte(rand.Text()), nil
		t.Put(ownTable, nameKey, name)
	}
	return string(name), err
}

// FindRolledUp returns the first of the events, and its reading, that a rollup may count, or nil.
// Rollups keep no ids, so it may as well be another gateway's that only looks alike. A restored reading must
// fit by time and value; any other by time, as rules may have changed it then in another way than now.
// from names the store that the events come from: those of this one are beyond doubt, and give nil.
// events is called only if there are rollups.
func (s *Store) FindRolledUp(
	events func() []*event.Event, restored bool, from string,
) (*event.Event, *event.Reading, error) {
	v, err := s.acquire(nil)
	if err != nil {
		return nil, nil, err
	}
	defer v.release()
	name, err := v.Get(ownTable, nameKey)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	if err != nil || v.rollupBytes == 0 || from != "" && from == string(name) {
		return nil, nil, err
	}
	trial, edits := &Tx{version: *v}, rollupEdits{}
	fits := (*rollupEdit).spans
	if restored {
		fits = (*rollupEdit).takeBack
	}
	for _, e := range events() {
		for i := range e.Readings {
			edit, err := edits.of(trial, e.Device, e.Readings[i].Resource)
			if err != nil {
				return nil, nil, err
			}
			if found, err := fits(edit, &e.Readings[i]); found || err != nil {
				return e, &e.Readings[i], err
			}
		}
	}
	return nil, nil, nil
}
