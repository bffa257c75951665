package store

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/edgehistorian/app-historian/pkg/store/block"
)

const (
	// cacheBytes holds the newest blocks of some 250 streams.
	cacheBytes = 8 << 20
	// largestCached keeps an image from pushing out all else.
	largestCached = cacheBytes / 8
	// entryBytes is what the cache spends on an entry beside its value.
	entryBytes = 256
)

// A cache keeps headers and decoded sections of blocks for all views, since a page across devices takes
// only a few rows from each block. Its values never change, and an entry that it drops is left to the collector.
// It is safe for concurrent use. A nil cache keeps nothing.
type cache struct {
	lock    sync.Mutex
	entries *simplelru.LRU[cacheKey, cacheEntry]
	bytes   int
}

// cacheKey names some headers of a stream's shelf, or a section of one of its blocks.
type cacheKey struct {
	// A block that is rewritten keeps its number, but has fewer readings.
	number         uint64
	readings, size int32
	section        block.CacheKey

	stream streamKey
	class  byte
	// These name a recent block of the stream, and a page of the commit log.
	firstSeq, lastSeq, logPage uint64
}

type cacheEntry struct {
	value any
	bytes int
}

func newCache() *cache {
	c := &cache{}
	// The limit is in bytes. NewLRU fails only for a count below 1.
	c.entries, _ = simplelru.NewLRU(math.MaxInt32, func(_ cacheKey, dropped cacheEntry) { c.bytes -= dropped.bytes })
	return c
}

// get returns nil for an unknown key.
func (c *cache) get(key cacheKey) any {
	if c == nil {
		return nil
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	entry, _ := c.entries.Get(key)
	return entry.value
}

func (c *cache) put(key cacheKey, value any, bytes int) {
	if c == nil || bytes > largestCached {
		return
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, cacheEntry{value, bytes + entryBytes})
	c.bytes += bytes + entryBytes
	for c.bytes > cacheBytes {
		c.entries.RemoveOldest()
	}
}

// UseCache makes the view share what it reads with others that do. Without it, a view reads all from
// LevelDB, as one that checks the store or passes through it once should. One goroutine may then use the view.
func (v *View) UseCache() {
	if v.cache == nil {
		own := *v.version
		own.cache, own.lastPage = v.db.cache, new(lastPage)
		v.version = &own
	}
}
