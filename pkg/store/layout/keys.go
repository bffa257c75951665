// Package layout holds the store's keys, and the values that more than one package reads or writes.
// docs/storage-format.md gives the bytes.
package layout

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The first byte of a key. LevelDB rewrites all that lies between the lowest and the highest key of a write.
// So the blocks come first and grow at their end, the commit log comes last and grows at its start,
// and only the small records between them are rewritten often.
const (
	Data      = 'd'
	Directory = 'e'
	Migration = 'f'
	Segment   = 'g'
	Index     = 'i'
	Marker    = 'k'
	Counter   = 'n'
	Stream    = 'r'
	Table     = 'v'
	Rolled    = 'w'
	Rollup    = 'x'
	Log       = 'z'
)

// PageSize is how a large block's body is cut into records, so that a query
// reads little more than the sections it needs.
const PageSize = 8 << 10

// DeviceHashSize is how much of a name's SHA-256 stands for it in a key.
const DeviceHashSize = 16

// StreamKey is the start of the device name's SHA-256, then a lane.
type StreamKey [DeviceHashSize + 4]byte

// StreamKeyOf returns the key of a device's lane.
func StreamKeyOf(device string, lane uint32) (key StreamKey) {
	hash := sha256.Sum256([]byte(device))
	copy(key[:], hash[:DeviceHashSize])
	binary.BigEndian.PutUint32(key[DeviceHashSize:], lane)
	return key
}

// Lane tells the streams of one device apart.
func (k StreamKey) Lane() uint32 { return binary.BigEndian.Uint32(k[DeviceHashSize:]) }

// LaneOf puts like events together: an event of one reading goes by its
// resource, any other by its source. Lanes that collide only share blocks, and
// one byte for sources bounds the streams that they can make.
func LaneOf(e *event.Event) uint32 {
	if len(e.Readings) == 1 {
		return fnv1a(e.Readings[0].Resource) | 1<<31
	}
	return fnv1a(e.Source) & 0xff
}

// fnv1a is hash/fnv's 32-bit FNV-1a, without its allocations.
func fnv1a(text string) uint32 {
	hash := uint32(2166136261)
	for i := range len(text) {
		hash = (hash ^ uint32(text[i])) * 16777619
	}
	return hash
}

// NumberedKey is a prefix and big-endian numbers.
func NumberedKey(prefix byte, numbers ...uint64) []byte {
	key := append(make([]byte, 0, 1+8*len(numbers)+4), prefix)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// NumberIn returns the i-th number of a NumberedKey.
func NumberIn(key []byte, i int) uint64 { return binary.BigEndian.Uint64(key[1+8*i:]) }

// PageKey names a page of a large block.
func PageKey(number uint64, page int) []byte {
	return binary.BigEndian.AppendUint32(NumberedKey(Data, number), uint32(page))
}

// LogKey names a page of the commit log. Later pages have lower keys.
func LogKey(page uint64) []byte { return NumberedKey(Log, ^page) }

// LogPageIn returns the page that a LogKey names.
func LogPageIn(key []byte) uint64 { return ^NumberIn(key, 0) }

// StreamRecordKey names a StreamRecord.
func StreamRecordKey(key StreamKey) []byte { return append([]byte{Stream}, key[:]...) }

// StreamIn returns the stream of a stream record's or an index entry's key.
func StreamIn(key []byte) StreamKey { return StreamKey(key[1:]) }

const signBit = 1 << 63

// IndexKey places a block on a shelf by its last origin and last sequence.
func IndexKey(stream StreamKey, class byte, end int64, lastSeq uint64) []byte {
	key := make([]byte, 0, 2+len(stream)+16+1)
	key = append(append(append(key, Index), stream[:]...), class)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(end)^signBit), lastSeq)
}

// SplitIndexKey returns the last origin and last sequence of an IndexKey.
func SplitIndexKey(key []byte) (end int64, lastSeq uint64) {
	key = key[len(key)-16:]
	return int64(binary.BigEndian.Uint64(key) ^ signBit), binary.BigEndian.Uint64(key[8:])
}

// TableKey names a table's value.
func TableKey(table, key string) []byte {
	return append(append(append([]byte{Table}, table...), 0), key...)
}
