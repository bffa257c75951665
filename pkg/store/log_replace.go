package store

import "errors"

// Replace gives entries new values, by their numbers. It passes over those that are gone.
// If that takes the log past its bound, the next Append evicts.
func (l *Log) Replace(values map[uint64][]byte) error {
	return l.store.Update(func(t *Tx) error {
		return l.change(t, func(state *logState) error {
			for id, value := range values {
				old, err := t.Get(l.name, entryKey(id))
				if errors.Is(err, ErrNotFound) {
					continue
				}
				if err != nil {
					return err
				}
				t.Put(l.name, entryKey(id), value)
				state.Bytes += entrySize(value) - entrySize(old)
			}
			return nil
		})
	})
}
