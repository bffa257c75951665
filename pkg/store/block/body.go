package block

import "unsafe"

// A Cache keeps decoded pieces of one block for all who read it. Nobody changes them. It may forget any at any time.
type Cache interface {
	// Get returns nil for an unknown key.
	Get(key CacheKey) any
	Put(key CacheKey, value any, bytes int)
}

// CacheKey names what was decoded from a stretch of a block's body.
type CacheKey struct{ kind, offset, size int32 }

// What a Cache holds.
const (
	cachedRows = iota
	cachedColumns
	cachedWords
	cachedUUIDs
)

const (
	// uuidWindow is the longest read of UUIDs that is cached. A list's next page will need those around it.
	uuidWindow = 2 << 10
	// mostUnpacked is the text that a reader keeps unpacked from one call to the next.
	mostUnpacked = 32 << 10
)

// body is one reader's way to the sections of a block.
type body struct {
	read  Source
	cache Cache // may be nil

	unpacked      map[*piece][]string
	unpackedBytes int
}

// fromCache returns what decode makes of a section. decode also says how much memory that holds.
func fromCache[T any](b *body, kind int32, s section, decode func() (*T, int, error)) (*T, error) {
	key := CacheKey{kind, int32(s.offset), int32(s.size)}
	if b.cache != nil {
		if value, ok := b.cache.Get(key).(*T); ok {
			return value, nil
		}
	}
	value, bytes, err := decode()
	if err == nil && b.cache != nil {
		b.cache.Put(key, value, bytes)
	}
	return value, err
}

// readUUIDs reads a part of the UUIDs that lie in all.
func (b *body) readUUIDs(all, part section) ([]byte, error) {
	if part.size == 0 {
		return nil, nil
	}
	if b.cache == nil || part.size > uuidWindow {
		return b.read(part.offset, part.size)
	}
	var uuids []byte
	for at := part.offset; at < part.end(); at = part.offset + len(uuids) {
		start := at / uuidWindow * uuidWindow
		window := section{start, min(uuidWindow, all.end()-start)}
		data, err := fromCache(b, cachedUUIDs, window, func() (*[]byte, int, error) {
			data, err := b.read(window.offset, window.size)
			return &data, window.size, err
		})
		if err != nil {
			return nil, err
		}
		found := (*data)[at-window.offset : min(window.size, part.end()-window.offset)]
		if len(found) == part.size {
			return found, nil
		}
		uuids = append(uuids, found...)
	}
	return uuids, nil
}

// vectors lists all that was parsed from a section, and so shares its memory.
type vectors struct {
	ints  []*ints
	texts []*texts
}

// shrink frees a section that holds much text, by copying the rest out of it. The text is read
// again, a piece at a time, when it is needed. shrink returns the memory that the vectors still hold.
func (v *vectors) shrink(s section) (bytes int) {
	long := false
	for _, t := range v.texts {
		if t.varied != nil {
			v.ints = append(v.ints, &t.varied.lengths, &t.varied.indexes)
			bytes += int(unsafe.Sizeof(*t.varied)) + len(t.varied.pieces)*int(unsafe.Sizeof(piece{}))
			long = long || len(t.varied.pieces) > 1
		}
	}
	for _, n := range v.ints {
		bytes += 4 * len(n.starts)
	}
	if !long {
		return bytes + s.size
	}
	for _, n := range v.ints {
		bytes += n.detach()
	}
	for _, t := range v.texts {
		bytes += t.detach()
	}
	return bytes
}

// Footprint estimates the memory that a header holds.
func (h *Header) Footprint() int {
	bytes := int(unsafe.Sizeof(*h)) + len(h.Device)
	for i := range h.Columns {
		c := &h.Columns[i]
		bytes += int(unsafe.Sizeof(*c)) + len(c.Resource) + len(c.Type) + len(c.Units) + len(c.summary) + 16
	}
	return bytes
}
