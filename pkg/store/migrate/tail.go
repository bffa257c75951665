package migrate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/kv"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// smallBlock is a record of format 1's tail. Its key is `t`, the stream, the last origin and the
// last sequence. Its value is a header without summaries, and then the body.
type smallBlock struct {
	key []byte
	*block.Header
	body []byte
}

func readSmallBlock(key, value []byte) (smallBlock, error) {
	r := record.NewReader(bytes.Clone(value))
	b := smallBlock{key: bytes.Clone(key), Header: block.ReadHeader(&r)}
	if r.Err() != nil {
		return smallBlock{key: b.key}, r.Err()
	}
	b.body = r.Take(b.Size)
	return b, r.Err()
}

// drop gives up an unreadable block, if this is a repair.
func (m *migration) drop(b smallBlock, cause error) error {
	if err := m.unreadable(b.key, cause); err != nil {
		return err
	}
	m.batch.Delete(b.key)
	if b.Header != nil {
		m.Lose(b.Header)
	}
	return nil
}

// moveTail writes the small blocks to the commit log. It starts from the last stream, so that no small
// block lies between the keys of a batch, where LevelDB would need room to write it anew.
func (m *migration) moveTail() error {
	var done, all int64
	err := m.scan(prefixed(oldTail), false, func(key, _ []byte) error {
		_, lastSeq := layout.SplitIndexKey(key)               // the two keys end alike
		m.counters.LastSeq = max(m.counters.LastSeq, lastSeq) // which matters if the counters are lost
		all++
		return nil
	})
	if err != nil {
		return err
	}
	var pages commitlog.Writer
	for keys := prefixed(oldTail); done < all; {
		var stream []byte // the start of its keys
		var blocks []smallBlock
		err := m.scan(keys, true, func(key, value []byte) error {
			if stream == nil {
				stream = bytes.Clone(key[:1+len(layout.StreamKey{})])
			} else if !bytes.HasPrefix(key, stream) {
				return kv.ErrEnough
			}
			done++
			m.replaced(key)
			b, err := readSmallBlock(key, value)
			if err != nil {
				return m.drop(b, err)
			}
			blocks = append(blocks, b)
			return nil
		})
		if err == nil {
			err = m.moveBlocks(&pages, blocks)
		}
		if err != nil {
			return err
		}
		keys.Limit = stream
		m.report("the recent events", done, all)
	}
	m.endPage(&pages)
	return m.endStage()
}

// moveBlocks writes the small blocks of one stream in commit order.
func (m *migration) moveBlocks(pages *commitlog.Writer, blocks []smallBlock) error {
	slices.SortFunc(blocks, func(a, b smallBlock) int {
		return cmp.Or(cmp.Compare(a.FirstSeq, b.FirstSeq), cmp.Compare(b.LastSeq, a.LastSeq))
	})
	var movedSeq uint64
	for _, b := range blocks {
		m.batch.Delete(b.key)
		m.replaced(b.key)
		if b.FirstSeq <= movedSeq {
			continue // damage has brought it back, and a longer block holds its events
		}
		events, err := b.events()
		if err != nil {
			if err := m.drop(b, err); err != nil {
				return err
			}
			continue
		}
		movedSeq = b.LastSeq
		for len(events) > 0 {
			entry, _, err := pages.Add(layout.StreamIn(b.key).Lane(), events, m.counters.LastSeq)
			if err != nil {
				return err
			}
			events = events[entry.Events:]
			if pages.IsFull() {
				m.endPage(pages)
			}
		}
		if m.isStepFull() {
			m.endPage(pages)
			if err := m.endStep(); err != nil {
				return err
			}
		}
	}
	return nil
}

// events are in commit order.
func (b smallBlock) events() ([]*event.Event, error) {
	opened, err := block.Open(b.Header, block.Bytes(b.body))
	if err != nil {
		return nil, err
	}
	decoded, err := opened.Decode(0, b.Events, block.Parts{})
	events := make([]*event.Event, len(decoded))
	for i := range decoded {
		events[i] = &decoded[i]
	}
	slices.SortFunc(events, func(x, y *event.Event) int { return cmp.Compare(x.Seq, y.Seq) })
	return events, err
}

func (m *migration) endPage(pages *commitlog.Writer) {
	page := pages.Take()
	if len(page) > 0 {
		m.batch.Put(layout.LogKey(m.counters.LogEnd), page)
		m.counters.LogEnd++
	}
}

// Check reads the records of format 1 that a migration cannot do without, and returns the first that is unreadable.
func Check(db *kv.DB) error {
	m := migration{db: db}
	if err := m.readCounters(); err != nil {
		return err
	}
	return m.scan(&util.Range{Start: []byte{oldStream}, Limit: []byte{oldTail + 1}}, false, func(key, value []byte) (err error) {
		if key[0] == oldTail {
			var b smallBlock
			if b, err = readSmallBlock(key, value); err == nil {
				_, err = b.events()
			}
		} else {
			r := record.NewReader(value)
			readOldStream(&r)
			err = r.Err()
		}
		if err != nil {
			return m.unreadable(key, err)
		}
		return nil
	})
}
