package ldb

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/table"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A LevelDB table is checksummed blocks of changes, an empty block, an index
// block and a footer. Its own reader needs the last three, which a truncation
// takes first. This one finds the blocks by their checksums.
const (
	tableMagic   = "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
	footerSize   = 48
	blockTrailer = 5
	// A change's key ends in its sequence number, shifted, and its kind.
	keyTrailer      = 8
	highestSequence = 1<<56 - 1
)

// change is a put or a delete as LevelDB keeps it.
type change struct{ key, value []byte }

func (c change) sequence() uint64 { return trailerOf(c.key) >> 8 }

func trailerOf(key []byte) uint64 { return binary.LittleEndian.Uint64(key[len(key)-keyTrailer:]) }

// changeOrder is the order of a table: by key, then newest first.
type changeOrder struct{}

func (changeOrder) Compare(a, b []byte) int {
	return cmp.Or(bytes.Compare(a[:len(a)-keyTrailer], b[:len(b)-keyTrailer]), cmp.Compare(trailerOf(b), trailerOf(a)))
}
func (changeOrder) Name() string                    { return "changes" }
func (changeOrder) Separator(_, _, _ []byte) []byte { return nil }
func (changeOrder) Successor(_, _ []byte) []byte    { return nil }

// tableContent is what can be read of a table.
type tableContent struct {
	changes []change
	// unreadable are the stretches that fail their checksum; the first starts at firstFault.
	unreadable [][]byte
	firstFault int
	// gaps holds, for each of those stretches, how many changes come before it.
	gaps []int
}

type extent struct{ start, end int }

// restartsAt returns where the list of offsets that closes a block would start, if one ends at end.
func restartsAt(data []byte, end int) (start int, ok bool) {
	count := int64(binary.LittleEndian.Uint32(data[end-4:]))
	at := int64(end) - 4 - 4*count
	return int(at), count > 0 && at >= 0 && binary.LittleEndian.Uint32(data[at:]) == 0
}

// findBlocks returns the blocks whose checksum holds, without their trailers.
func findBlocks(data []byte) (blocks []extent) {
	const guesses = 8
	var running util.CRC // of data[start:summed]
	var starts []int     // where a block may start if the one at start is damaged
	for start, summed, end := 0, 0, 8; end+blockTrailer <= len(data); end++ {
		if data[end] != 0 {
			continue
		}
		restarts, ok := restartsAt(data, end)
		if !ok || restarts < start {
			continue
		}
		want, from := binary.LittleEndian.Uint32(data[end+1:]), -1
		if running, summed = running.Update(data[summed:end+1]), end+1; running.Value() == want {
			from = start
		}
		for _, guess := range starts {
			if from < 0 && guess <= restarts && util.NewCRC(data[guess:end+1]).Value() == want {
				from = guess
			}
		}
		if from < 0 {
			starts = append(starts[max(0, len(starts)-guesses):], end+blockTrailer)
			continue
		}
		blocks = append(blocks, extent{from, end})
		start = end + blockTrailer
		running, summed, starts = 0, start, nil
	}
	return blocks
}

func readTable(data []byte) (t tableContent) {
	blocks, done := findBlocks(data), 0
	skipTo := func(end int) {
		if t.unreadable == nil {
			t.firstFault = done
		}
		t.unreadable = append(t.unreadable, data[done:end])
		t.gaps = append(t.gaps, len(t.changes))
	}
	inData := true
	for _, b := range blocks {
		if b.start > done {
			skipTo(b.start)
		}
		done, inData = b.end+blockTrailer, inData && t.add(data[b.start:b.end])
	}
	var handles []byte
	for _, b := range blocks[max(0, len(blocks)-2):] {
		handles = record.AppendCount(record.AppendCount(handles, b.start), b.end-b.start)
	}
	if footer := data[done:]; len(footer) != footerSize || !bytes.HasPrefix(footer, handles) || !bytes.HasSuffix(footer, []byte(tableMagic)) {
		skipTo(len(data))
	}
	return t
}

// add takes in a block's changes. It reports false for the blocks that follow the data.
func (t *tableContent) add(block []byte) bool {
	end, _ := restartsAt(block, len(block))
	var key []byte
	for r := record.NewReader(block[:end]); len(r.Rest()) > 0; {
		shared, fresh, size := r.Count(len(key)), r.Count(end), r.Count(end)
		key = append(key[:shared:shared], r.Take(fresh)...)
		c := change{key, r.Take(size)}
		if r.Err() != nil || len(key) <= keyTrailer || c.sequence() == highestSequence ||
			len(t.changes) > 0 && (changeOrder{}).Compare(t.changes[len(t.changes)-1].key, key) >= 0 {
			return false
		}
		t.changes = append(t.changes, c)
	}
	return end > 0
}

// encodeTable takes changes that are in order.
func encodeTable(changes []change) ([]byte, error) {
	var file bytes.Buffer
	w := table.NewWriter(&file, &opt.Options{Comparer: changeOrder{}, Compression: opt.NoCompression}, nil, 0)
	for _, c := range changes {
		if err := w.Append(c.key, c.value); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return file.Bytes(), err
}
