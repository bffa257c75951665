package store

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// Short names for those of package layout.

const (
	prefixData      = layout.Data
	prefixDirectory = layout.Directory
	prefixSegment   = layout.Segment
	prefixIndex     = layout.Index
	prefixMarker    = layout.Marker
	prefixTable     = layout.Table
	prefixRolled    = layout.Rolled
	prefixRollup    = layout.Rollup

	deviceHashSize = layout.DeviceHashSize
)

type streamKey = layout.StreamKey

func laneOf(e *event.Event) uint32 { return layout.LaneOf(e) }
func numberedKey(prefix byte, numbers ...uint64) []byte {
	return layout.NumberedKey(prefix, numbers...)
}
func numberIn(key []byte, i int) uint64        { return layout.NumberIn(key, i) }
func pageKey(number uint64, page int) []byte   { return layout.PageKey(number, page) }
func streamIn(key []byte) streamKey            { return layout.StreamIn(key) }
func tableKey(table, key string) []byte        { return layout.TableKey(table, key) }
func splitShelfKey(key []byte) (int64, uint64) { return layout.SplitIndexKey(key) }

func shelfKey(stream streamKey, class byte, end int64, lastSeq uint64) []byte {
	return layout.IndexKey(stream, class, end, lastSeq)
}
