package block

import (
	"encoding/hex"

	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// The forms of an id. A lower-case UUID is kept as its 16 bytes.
const (
	idUUID = iota
	idText
	idNone
)

const (
	uuidBytes  = 16
	uuidLength = 36
)

// idFilter wrongly admits about one id in fifty, for a byte an event.
var idFilter = filter.NewBloomFilter(8)

// uuidDigits is where each byte's two digits stand in a UUID's text.
var uuidDigits = [uuidBytes]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}

var lowerHex = func() (table [256]byte) {
	for i := range table {
		table[i] = 0xff
	}
	for value, digit := range "0123456789abcdef" {
		table[digit] = byte(value)
	}
	return table
}()

func parseUUID(id string) (raw [uuidBytes]byte, ok bool) {
	if len(id) != uuidLength || id[8] != '-' || id[13] != '-' || id[18] != '-' || id[23] != '-' {
		return raw, false
	}
	var all byte
	for i, at := range uuidDigits {
		high, low := lowerHex[id[at]], lowerHex[id[at+1]]
		raw[i] = high<<4 | low
		all |= high | low
	}
	return raw, all < 16
}

func formatUUID(dst, raw []byte) string {
	hex.Encode(dst, raw[:4])
	hex.Encode(dst[9:], raw[4:6])
	hex.Encode(dst[14:], raw[6:8])
	hex.Encode(dst[19:], raw[8:10])
	hex.Encode(dst[24:], raw[10:uuidBytes])
	dst[8], dst[13], dst[18], dst[23] = '-', '-', '-', '-'
	return record.String(dst[:uuidLength])
}

// idEncoder gathers one list of ids: the events' or the readings'.
type idEncoder struct {
	forms []int64
	texts []string
	uuids []byte
}

func (e *idEncoder) reset() { e.forms, e.texts, e.uuids = e.forms[:0], nil, e.uuids[:0] }

func (e *idEncoder) add(id string) {
	if raw, ok := parseUUID(id); ok {
		e.forms, e.uuids = append(e.forms, idUUID), append(e.uuids, raw[:]...)
	} else if id == "" {
		e.forms = append(e.forms, idNone)
	} else {
		e.forms, e.texts = append(e.forms, idText), append(e.texts, id)
	}
}

// appendForms writes all but the UUIDs, which go at the block's end.
func (e *idEncoder) appendForms(dst []byte) []byte {
	return appendTexts(appendInts(dst, e.forms), e.texts)
}

func (e *idEncoder) appendFilter(dst []byte) []byte {
	generator := idFilter.NewGenerator()
	for at := 0; at < len(e.uuids); at += uuidBytes {
		generator.Add(e.uuids[at : at+uuidBytes])
	}
	for _, text := range e.texts {
		generator.Add([]byte(text))
	}
	var buffer util.Buffer
	generator.Generate(&buffer)
	return append(dst, buffer.Bytes()...)
}

func filterKey(id string) []byte {
	if raw, ok := parseUUID(id); ok {
		return raw[:]
	}
	return []byte(id)
}

// ids is a stored list of ids.
type ids struct {
	forms ints
	texts texts
	uuids section
}

// readIDs takes a list off r, which reads the section in. Its UUIDs start at offset in the block's body.
func readIDs(r *record.Reader, length int, in section, offset int) ids {
	list := ids{forms: readInts(r, length)}
	uuids, texts := list.countBefore(length)
	list.uuids = section{offset, uuids * uuidBytes}
	list.texts = readTexts(r, texts, in)
	return list
}

func (l *ids) countBefore(n int) (uuids, texts int) {
	uuids = l.forms.countBelow(idText, n)
	return uuids, l.forms.countBelow(idNone, n) - uuids
}

// fill sets the ids [from, from+len(targets)), passing over nil targets.
func (l *ids) fill(work *workspace, b *body, from int, targets []*string) error {
	to := from + len(targets)
	firstUUID, firstText := l.countBefore(from)
	endUUID, endText := l.countBefore(to)
	texts, err := l.texts.slice(b, nil, firstText, endText)
	if err != nil {
		return err
	}
	raw, err := b.readUUIDs(l.uuids, section{l.uuids.offset + firstUUID*uuidBytes, (endUUID - firstUUID) * uuidBytes})
	if err != nil {
		return err
	}
	wanted := 0
	for _, target := range targets {
		if target != nil {
			wanted++
		}
	}
	room := work.room(min(wanted, endUUID-firstUUID) * uuidLength)
	work.ints = l.forms.slice(work.ints, from, to)
	for i, form := range work.ints {
		switch target := targets[i]; {
		case form < idText:
			if target != nil {
				*target, room = formatUUID(room, raw), room[uuidLength:]
			}
			raw = raw[uuidBytes:]
		case form == idText:
			if target != nil {
				*target = texts[0]
			}
			texts = texts[1:]
		}
	}
	return nil
}
