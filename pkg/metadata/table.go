package metadata

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	deviceTable  = "metadata-devices"
	profileTable = "metadata-profiles"
	serviceTable = "metadata-locked-services"
	// rowsPerWrite bounds the memory that a write takes, and the time that ingest waits for it.
	rowsPerWrite = 500
)

type row struct{ table, name string }

// storedDevice has the auto events in place of the resources, which follow from them and the profile.
type storedDevice struct {
	meaning.Device
	AutoEvents []autoEvent `json:"autoEvents,omitempty"`
}

// load reads on past a row that is damaged.
func (inv *inventory) load() error {
	view, err := inv.store.Tables()
	if err != nil {
		return err
	}
	defer view.Close()
	profileErr := loadTable(view, profileTable, func(name string, p profile) { inv.profiles[name] = &p })
	deviceErr := loadTable(view, deviceTable, func(name string, stored storedDevice) {
		stored.Name = name
		inv.publish(stored.Device, inv.schedule(stored.Profile, stored.AutoEvents))
	})
	serviceErr := loadTable(view, serviceTable, func(name string, locked bool) { inv.lockedServices[name] = locked })
	return errors.Join(profileErr, deviceErr, serviceErr)
}

func loadTable[T any](view *store.View, table string, take func(name string, value T)) error {
	var rowErr error
	scanErr := view.Scan(table, "", func(name string, text []byte) bool {
		var value T
		if err := json.Unmarshal(text, &value); err != nil {
			rowErr = fmt.Errorf("%q in %s: %w", name, table, err)
		} else {
			take(name, value)
		}
		return true
	})
	return errors.Join(scanErr, rowErr)
}

func (inv *inventory) hasUnsaved() bool { return len(inv.unsaved) > 0 }

func (inv *inventory) save() error {
	for rows := range slices.Chunk(slices.Collect(maps.Keys(inv.unsaved)), rowsPerWrite) {
		if err := inv.store.Update(func(tx *store.Tx) error { return inv.write(tx, rows) }); err != nil {
			return err
		}
		for _, saved := range rows {
			delete(inv.unsaved, saved)
		}
	}
	inv.unsaved = map[row]bool{} // a map keeps its largest size
	return nil
}

func (inv *inventory) write(tx *store.Tx, rows []row) error {
	for _, r := range rows {
		value, exists := inv.valueOf(r)
		if !exists {
			tx.Remove(r.table, r.name)
			continue
		}
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		tx.Put(r.table, r.name, text)
	}
	return nil
}

func (inv *inventory) valueOf(r row) (value any, exists bool) {
	switch r.table {
	case profileTable:
		value, exists = inv.profiles[r.name]
		return value, exists
	case serviceTable:
		return true, inv.lockedServices[r.name]
	}
	known, exists := inv.devices[r.name]
	if !exists {
		return nil, false
	}
	stored := storedDevice{Device: *known.Device, AutoEvents: known.schedule.autoEvents}
	stored.Resources = nil
	return stored, true
}
