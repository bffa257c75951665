package ldb

import (
	"encoding/binary"

	"github.com/syndtr/goleveldb/leveldb/util"
)

// LevelDB's journals and manifests are records, cut into checksummed chunks
// that never cross a block's end. Its own reader drops the rest of a block at
// the first fault, and so cannot tell a torn last write from a hole.
const (
	journalBlock = 32 << 10
	chunkHeader  = 7

	wholeChunk, firstChunk, lastChunk = 1, 2, 4
)

// journalFile is what can be read of a journal or a manifest.
type journalFile struct {
	records [][]byte
	// intact is the length of the unbroken records at its start.
	intact int
	// hasHole says that a record was begun after an unreadable one. Each is
	// synced before the next begins, so no power cut does that.
	hasHole bool
	// unreadable are the stretches that are in no record.
	unreadable [][]byte
}

// soundChunk returns kind 0 unless a sound chunk starts at that offset.
func soundChunk(data []byte, at int) (kind byte, payload []byte) {
	kind, end := data[at+6], at+chunkHeader+int(binary.LittleEndian.Uint16(data[at+4:]))
	if kind < wholeChunk || kind > lastChunk || end > len(data) || (end-1)/journalBlock != at/journalBlock ||
		util.NewCRC(data[at+6:end]).Value() != binary.LittleEndian.Uint32(data[at:]) {
		return 0, nil
	}
	return kind, data[at+chunkHeader : end : end]
}

func readJournal(data []byte) journalFile { return skimJournal(data, len(data)) }

// skimJournal checks all of a journal, but may keep only that many bytes of a record.
func skimJournal(data []byte, kept int) (j journalFile) {
	var record []byte
	var begun, broken bool
	start, done := 0, 0 // of the record begun; of the last one's end
	for at := 0; at+chunkHeader <= len(data); {
		if left := journalBlock - at%journalBlock; left < chunkHeader {
			at += left
			continue
		}
		kind, payload := soundChunk(data, at)
		switch {
		case kind == wholeChunk || kind == firstChunk:
			broken = broken || begun
			j.hasHole = j.hasHole || broken
			record, begun, start = payload, true, at
		case kind != 0 && begun:
			if len(record) < kept {
				record = append(record, payload...)
			}
		default:
			begun, broken, at = false, true, at+1
			continue
		}
		if at += chunkHeader + len(payload); kind == wholeChunk || kind == lastChunk {
			if start-done >= chunkHeader {
				j.unreadable = append(j.unreadable, data[done:start])
			}
			if j.records, begun, done = append(j.records, record), false, at; !broken {
				j.intact = at
			}
		}
	}
	if done < len(data) {
		j.unreadable = append(j.unreadable, data[done:])
	}
	return j
}

// batchHeader is a journal record's first sequence number and its count of changes.
const batchHeader = 12

func readBatchHeader(record []byte) (first, count uint64) {
	if len(record) < batchHeader {
		return 0, 0
	}
	return binary.LittleEndian.Uint64(record), uint64(binary.LittleEndian.Uint32(record[8:]))
}
