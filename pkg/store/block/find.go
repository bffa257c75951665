package block

import "bytes"

// MayHoldEach reports, for each id, false if the block's filter rules it out. It reads only the filter.
func (h *Header) MayHoldEach(read Source, ids []string) ([]bool, error) {
	filter, err := read(h.filter.offset, h.filter.size)
	if err != nil {
		return nil, err
	}
	may := make([]bool, len(ids))
	for i, id := range ids {
		may[i] = len(filter) == 0 || idFilter.Contains(filter, filterKey(id))
	}
	return may, nil
}

// HasEventIDs reports, for each id, whether one of events [from, to) has it.
func (b *Block) HasEventIDs(from, to int, ids []string) ([]bool, error) {
	// A few ids are looked for among the UUIDs' bytes, which is much quicker than writing all those out.
	const fewIDs = 16
	found := make([]bool, len(ids))
	if len(ids) <= fewIDs && b.eventIDs.uuids.size == b.Events*uuidBytes {
		uuids, err := b.read(b.eventIDs.uuids.offset+from*uuidBytes, (to-from)*uuidBytes)
		for i, id := range ids {
			raw, isUUID := parseUUID(id)
			found[i] = isUUID && hasUUID(uuids, raw[:])
		}
		return found, err
	}
	held, err := b.EventIDs(from, to)
	isHeld := make(map[string]bool, len(held))
	for _, id := range held {
		isHeld[id] = true
	}
	for i, id := range ids {
		found[i] = isHeld[id]
	}
	return found, err
}

func hasUUID(uuids, wanted []byte) bool {
	for {
		at := bytes.Index(uuids, wanted)
		if at < 0 || at%uuidBytes == 0 {
			return at >= 0
		}
		uuids = uuids[at-at%uuidBytes+uuidBytes:] // the match lies across two
	}
}
