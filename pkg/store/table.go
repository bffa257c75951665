package store

// Tables keep small state beside the events, such as rules and cursors, so
// that one batch and one backup cover both. A table's name holds no zero byte.

// Get returns a table's value, or ErrNotFound.
func (v *version) Get(table, key string) ([]byte, error) { return v.get(tableKey(table, key)) }

// Scan visits a table's keys from one on, in order, until visit returns false.
// The value is valid during the visit, which must not wait for anything slow.
func (v *version) Scan(table, from string, visit func(key string, value []byte) bool) error {
	prefix := tableKey(table, "")
	keys := prefixed(prefix...)
	keys.Start = tableKey(table, from)
	return v.scan(keys, false, func(key, value []byte) error {
		if !visit(string(key[len(prefix):]), value) {
			return errEnough
		}
		return nil
	})
}

// Put sets a table's value.
func (t *Tx) Put(table, key string, value []byte) { t.batch.Put(tableKey(table, key), value) }

// Remove deletes a table's key.
func (t *Tx) Remove(table, key string) { t.batch.Delete(tableKey(table, key)) }

// Tables returns a view of the tables and of no stream. Close it.
func (s *Store) Tables() (*View, error) {
	v, err := s.acquire(nil)
	return &View{version: v}, err
}
