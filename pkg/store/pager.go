package store

import (
	"errors"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/block"
)

const (
	// pageSize is how a large block's body is cut into records, so that a query
	// reads little more than the sections it needs.
	pageSize = 8 << 10
	// windowSize is what a short read is widened to, as the next one is likely to be near it.
	windowSize = 2 << 10
)

var errPageMissing = errors.New("a block's page is missing or cut short")

// pager reads a block's body.
type pager struct {
	snapshot
	ref Ref
	// windows are the last short reads. There are two, since events' and readings' ids are read in turn.
	windows [2]window
}

type window struct {
	offset int
	data   []byte
}

func (p *pager) footprint() int {
	return len(p.ref.body) + cap(p.windows[0].data) + cap(p.windows[1].data)
}

// read is a block.Source.
func (p *pager) read(offset, size int) (data []byte, err error) {
	if p.ref.number == 0 || size == 0 {
		return block.Bytes(p.ref.body)(min(offset, len(p.ref.body)), size)
	} else if size > windowSize {
		return p.fetch(offset, offset+size)
	}
	for _, w := range p.windows {
		if w.offset <= offset && offset+size <= w.offset+len(w.data) {
			return w.data[offset-w.offset:][:size], nil
		}
	}
	w := window{offset: offset / windowSize * windowSize}
	end := max(offset+size, min((offset+size+windowSize-1)/windowSize*windowSize, p.ref.Size))
	if w.data, err = p.fetch(w.offset, end); err != nil {
		return nil, err
	}
	p.windows = [2]window{w, p.windows[0]}
	return w.data[offset-w.offset:][:size], nil
}

// fetch copies [start, end) out of the pages. A Get would copy each page whole.
func (p *pager) fetch(start, end int) ([]byte, error) {
	data, index := make([]byte, 0, end-start), start/pageSize
	keys := &util.Range{Start: pageKey(p.ref.number, index), Limit: pageKey(p.ref.number, (end-1)/pageSize+1)}
	err := p.scan(keys, false, func(key, page []byte) error {
		at := index * pageSize
		if pageIn(key) != index || len(page) != min(pageSize, p.ref.Size-at) {
			return errEnough
		}
		data, index = append(data, page[min(max(start-at, 0), len(page)):min(end-at, len(page))]...), index+1
		if len(data) == end-start {
			return errEnough
		}
		return nil
	})
	if err == nil && len(data) < end-start {
		err = p.db.noted(damaged(pageKey(p.ref.number, index), errPageMissing))
	}
	return data, err
}
