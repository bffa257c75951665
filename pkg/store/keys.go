package store

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The first byte of a key. Block data comes first and only ever grows at its
// end, so that compacting the busy keys behind it leaves old data alone.
const (
	prefixData      = 'd'
	prefixDirectory = 'e'
	prefixSegment   = 'g'
	prefixIndex     = 'i'
	prefixMarker    = 'k'
	prefixMeta      = 'm'
	prefixStream    = 's'
	prefixTail      = 't'
	prefixTable     = 'v'
	prefixRolled    = 'w'
	prefixRollup    = 'x'
)

// streamKey is the start of the device name's SHA-256, then a lane.
type streamKey [deviceHashSize + 4]byte

const deviceHashSize = 16

// streamKeyOf puts like events together: an event of one reading goes by its
// resource, any other by its source. Lanes that collide only share blocks, and
// one byte for sources bounds the streams that they can make.
func streamKeyOf(device string, lane uint32) (key streamKey) {
	hash := sha256.Sum256([]byte(device))
	copy(key[:], hash[:deviceHashSize])
	binary.BigEndian.PutUint32(key[deviceHashSize:], lane)
	return key
}

func (k streamKey) lane() uint32 { return binary.BigEndian.Uint32(k[deviceHashSize:]) }

func laneOf(e *event.Event) uint32 {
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

func numberedKey(prefix byte, numbers ...uint64) []byte {
	key := append(make([]byte, 0, 1+8*len(numbers)+4), prefix)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// numberIn returns the i-th number of a numberedKey.
func numberIn(key []byte, i int) uint64 { return binary.BigEndian.Uint64(key[1+8*i:]) }

func pageKey(number uint64, page int) []byte {
	return binary.BigEndian.AppendUint32(numberedKey(prefixData, number), uint32(page))
}

func streamRecordKey(key streamKey) []byte { return append([]byte{prefixStream}, key[:]...) }

const signBit = 1 << 63

// shelfKey places a block on a shelf by its last origin and last sequence.
func shelfKey(stream streamKey, class byte, end int64, lastSeq uint64) []byte {
	key := make([]byte, 0, 2+len(stream)+16+1)
	if class == tailClass {
		key = append(append(key, prefixTail), stream[:]...)
	} else {
		key = append(append(append(key, prefixIndex), stream[:]...), class)
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(end)^signBit), lastSeq)
}

func splitShelfKey(key []byte) (end int64, lastSeq uint64) {
	key = key[len(key)-16:]
	return int64(binary.BigEndian.Uint64(key) ^ signBit), binary.BigEndian.Uint64(key[8:])
}

func streamIn(key []byte) streamKey { return streamKey(key[1:]) }

func tableKey(table, key string) []byte {
	return append(append(append([]byte{prefixTable}, table...), 0), key...)
}
