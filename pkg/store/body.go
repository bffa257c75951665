package store

import (
	"errors"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// pageSize is how a large block's body is cut into records, so that a query
// reads little more than the sections it needs.
const pageSize = layout.PageSize

// Open starts reading a block, through the cache if the view uses it.
func (s snapshot) Open(ref Ref) (*block.Block, error) {
	if s.cache == nil || ref.number == 0 {
		return s.OpenUncached(ref)
	}
	body := &largeBody{s, ref}
	return block.OpenCached(ref.Header, body.read, body)
}

// OpenUncached is Open for one of many blocks that are each read once.
func (s snapshot) OpenUncached(ref Ref) (*block.Block, error) {
	return block.Open(ref.Header, s.source(ref))
}

// source reads a block's body, past the cache.
func (s snapshot) source(ref Ref) block.Source {
	if ref.number == 0 {
		return block.Bytes(ref.body)
	}
	s.cache, s.lastPage = nil, new(lastPage)
	return (&largeBody{s, ref}).read
}

// largeBody is the block.Source and the block.Cache of a large block.
type largeBody struct {
	snapshot
	ref Ref
}

// lastPage is the page that was read last. The next section often starts on it.
type lastPage struct {
	number uint64
	index  int
	data   []byte
}

func (b *largeBody) key(section block.CacheKey) cacheKey {
	return cacheKey{number: b.ref.number, readings: int32(b.ref.Readings), size: int32(b.ref.Size), section: section}
}

func (b *largeBody) Get(section block.CacheKey) any { return b.cache.get(b.key(section)) }

func (b *largeBody) Put(section block.CacheKey, value any, bytes int) {
	b.cache.put(b.key(section), value, bytes)
}

func (b *largeBody) read(offset, size int) (data []byte, err error) {
	end := offset + size
	if end > b.ref.Size {
		return nil, record.ErrMalformed
	}
	for at := offset; at < end; at = offset + len(data) {
		index, last := at/pageSize, b.lastPage
		if last.number != b.ref.number || last.index != index {
			page, err := b.page(b.ref, index)
			if err != nil {
				return nil, err
			}
			*last = lastPage{b.ref.number, index, page}
		}
		part := last.data[at%pageSize : min(len(last.data), end-index*pageSize)]
		if len(part) == size && b.cache == nil {
			return part, nil // what is cached must not keep a whole page alive
		}
		if data == nil {
			data = make([]byte, 0, size)
		}
		data = append(data, part...)
	}
	return data, nil
}

func (s snapshot) page(ref Ref, index int) ([]byte, error) {
	key := pageKey(ref.number, index)
	page, err := s.get(key)
	if errors.Is(err, ErrNotFound) || err == nil && len(page) != min(pageSize, ref.Size-index*pageSize) {
		return nil, s.db.Noted(damaged(key, errors.New("a block's page is missing or cut short")))
	}
	return page, err
}
