package kv

import "github.com/syndtr/goleveldb/leveldb/opt"

// pageOverhead is what LevelDB adds to a page in a block of its own: the key, its lengths and the block's end.
const pageOverhead = 33

// Options returns LevelDB's options for tables of one size, whose values are mostly pages of another.
func Options(tableSize int64, pageSize int) *opt.Options {
	return &opt.Options{
		Strict:                 opt.StrictAll,
		Compression:            opt.NoCompression, // blocks are packed already
		WriteBuffer:            int(tableSize),
		BlockCacheCapacity:     2 * opt.MiB,
		CompactionTableSize:    int(tableSize),
		CompactionTotalSize:    int(tableSize) * 5 / 2, // level 1 holds ten times this
		OpenFilesCacheCapacity: 200,
		NoWriteMerge:           true,
		// LevelDB's pool doubles a buffer for a block above this size, so it is exactly that of one page's.
		// It also keeps a table's index under four times that, from where it would get a whole table's buffer.
		BlockSize: pageSize + pageOverhead,
		// LevelDB gives a removed table's number to the next one, which would then be read from
		// the old one's cached blocks.
		BlockCacheEvictRemoved: true,
		// A failed large-batch transaction keeps the write lock for good, and
		// compacting after seeks would make queries wear the flash.
		DisableLargeBatchTransaction: true,
		DisableSeeksCompaction:       true,
	}
}

// FitToMemory bounds the two write buffers, and the tables, as LevelDB allocates a table's size to write one.
// Level 0 then takes more of them, since each of its compactions rewrites the whole tail.
func FitToMemory(options *opt.Options) *opt.Options {
	const largest, largestOutput = 2 << 20, 1 << 20
	if options.WriteBuffer > largest {
		tables := opt.DefaultCompactionL0Trigger * options.WriteBuffer / largest
		options.CompactionL0Trigger = tables
		options.WriteL0SlowdownTrigger, options.WriteL0PauseTrigger = tables+4, tables+8
		options.WriteBuffer = largest
	}
	options.CompactionTableSize = min(options.CompactionTableSize, largestOutput)
	return options
}
