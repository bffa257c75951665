package migrate

import (
	"bytes"
	"errors"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/kv"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// inStepsOnce is inSteps for records that keep their keys. A cursor, written with each batch, holds the last key
// that is done, so each record is converted once. The stages that use it must run in the order of their prefixes.
func (m *migration) inStepsOnce(prefix byte, what string, convert func(key, value []byte) (effort int, err error)) error {
	keys := *prefixed(prefix)
	cursor, err := m.get([]byte{layout.Migration})
	if err != nil && !errors.Is(err, kv.ErrNotFound) {
		return err
	}
	if bytes.Compare(cursor, keys.Limit) >= 0 {
		return nil
	}
	if bytes.Compare(cursor, keys.Start) >= 0 {
		keys.Start = keyAfter(cursor)
	}
	return m.inSteps(keys, convert, func(last []byte) {
		m.batch.Put([]byte{layout.Migration}, last)
		sizes, err := m.db.SizeOf([]util.Range{{Start: []byte{prefix}, Limit: last}, *prefixed(prefix)})
		if err == nil {
			m.report(what, sizes[0], sizes[1])
		}
	})
}

// summariseBlocks works out the summaries in each large block's index entry anew, from its body.
// A block that cannot be read is left without, and fails the queries that need it, as it did before.
func (m *migration) summariseBlocks() error {
	var encoder block.Encoder
	var body []byte
	return m.inStepsOnce(layout.Index, "the blocks", func(key, value []byte) (int, error) {
		r := record.NewReader(value)
		number, header := r.Uint(), block.ReadHeader(&r)
		if r.Err() != nil {
			return 0, nil //nolint:nilerr // verify reports it, and repair mends it
		}
		var err error
		body, err = m.readBody(body[:0], number, header.Size)
		if err != nil && !errors.Is(err, ldb.ErrDamaged) && !errors.Is(err, kv.ErrNotFound) {
			return 0, err
		}
		isSound := err == nil && len(body) == header.Size && encoder.Summarise(header, body) == nil
		entry := header.Append(record.AppendCount(nil, number), isSound)
		if !bytes.Equal(entry, value) {
			m.batch.Put(key, entry)
			m.replaced(key)
		}
		return header.Size, nil
	})
}

func (m *migration) readBody(dst []byte, number uint64, size int) ([]byte, error) {
	for page := 0; page*layout.PageSize < size; page++ {
		data, err := m.get(layout.PageKey(number, page))
		if err != nil {
			return dst, err
		}
		dst = append(dst, data...)
	}
	return dst, nil
}
