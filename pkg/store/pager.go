package store

import (
	"errors"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

const (
	// pageSize is how a large block's body is cut into records, so that a query
	// reads little more than the sections it needs.
	pageSize = 8 << 10
	// windowSize is what a short read is widened to, as the next one is likely to be near it.
	// A lean snapshot's is narrower, as it holds two for each of many streams.
	windowSize, leanWindowSize = 2 << 10, 256
)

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
	switch {
	case offset+size <= len(p.ref.body):
		return p.ref.body[offset : offset+size], nil
	case offset+size > p.ref.Size:
		return nil, record.ErrMalformed
	case size == 0 || size > windowSize:
		return p.fetch(offset, offset+size)
	}
	for _, w := range p.windows {
		if w.offset <= offset && offset+size <= w.offset+len(w.data) {
			return w.data[offset-w.offset:][:size], nil
		}
	}
	width := windowSize
	if p.lean {
		width = leanWindowSize
	}
	w := window{offset: offset / width * width}
	end := min((offset+size+width-1)/width*width, p.ref.Size)
	if w.data, err = p.fetch(w.offset, end); err != nil {
		return nil, err
	}
	p.windows = [2]window{w, p.windows[0]}
	return w.data[offset-w.offset:][:size], nil
}

// fetch copies [start, end) out of the pages, so that what is kept of a block pins no more than it needs.
func (p *pager) fetch(start, end int) ([]byte, error) {
	data := make([]byte, 0, end-start)
	if p.ref.number == 0 {
		key := p.ref.shelfKey()
		value, err := p.getAgain(key)
		if errors.Is(err, ErrNotFound) || err == nil && len(value) < p.ref.Size {
			err = p.db.Noted(damaged(key, errors.New("a small block is missing or cut short")))
		}
		if err != nil {
			return nil, err
		}
		return append(data, value[len(value)-p.ref.Size:][start:end]...), nil
	}
	for at := start; at < end; at = start + len(data) {
		index := at / pageSize
		page, err := p.page(p.ref, index)
		if err != nil {
			return nil, err
		}
		data = append(data, page[at%pageSize:min(len(page), end-index*pageSize)]...)
	}
	return data, nil
}

func (s snapshot) page(ref Ref, index int) ([]byte, error) {
	key := pageKey(ref.number, index)
	page, err := s.getAgain(key)
	if errors.Is(err, ErrNotFound) || err == nil && len(page) != min(pageSize, ref.Size-index*pageSize) {
		return nil, s.db.Noted(damaged(key, errors.New("a block's page is missing or cut short")))
	}
	return page, err
}
