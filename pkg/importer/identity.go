package importer

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// exactDigits is how many digits of an integer a float64 always keeps.
const exactDigits = 15

// fingerprint stands for a reading's resource and value, however that is spelled: 21.5, 21.50 and 2.15e+01 are one.
func fingerprint(r *event.Reading) uint64 {
	value, ok, text := uint64(0), false, r.Value
	if r.Kind == event.Binary { // as a CSV has it, where the type may not tell that it is bytes
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	if text != "" && text[0] <= '9' && (len(text) <= exactDigits || strings.ContainsAny(text, ".eE")) {
		number, err := strconv.ParseFloat(text, 64)
		value, ok = math.Float64bits(number+0), err == nil
	} else if isBool(text) {
		value, ok = uint64(len(text)), true
	}
	if !ok {
		value = xxhash.Sum64String(text)
	}
	var pair [16]byte
	binary.BigEndian.PutUint64(pair[:], xxhash.Sum64String(r.Resource))
	binary.BigEndian.PutUint64(pair[8:], value)
	return xxhash.Sum64(pair[:])
}

// namer gives a table's rows their event ids. An id depends on the content alone, not on spelling or
// the order of columns, so a row is known again even after a rule has changed its values.
type namer struct {
	origin int64
	// repeats counts equal rows among those in a run of one origin: a coarse clock makes them.
	repeats map[uint64]uint64
	name    []byte
}

func (n *namer) id(e *event.Event) string {
	content := xxhash.Sum64String(e.Device)
	for i := range e.Readings {
		content += fingerprint(&e.Readings[i])
	}
	if n.repeats == nil || e.Origin != n.origin && len(n.repeats) > 8 {
		n.repeats = map[uint64]uint64{}
	} else if e.Origin != n.origin {
		clear(n.repeats)
	}
	n.origin, n.name = e.Origin, n.name[:0]
	for _, part := range [...]uint64{uint64(e.Origin), content, n.repeats[content]} {
		n.name = binary.BigEndian.AppendUint64(n.name, part)
	}
	n.repeats[content]++
	return partID(n.name)
}

// exactID also depends on what id leaves out, for a row that differs from another in nothing else.
func exactID(e *event.Event) string {
	name := []byte(e.ID)
	for i := range e.Readings {
		r := &e.Readings[i]
		name = append(name, r.Tags+r.Flags+r.Units...)
	}
	return partID(name)
}

func partID(name []byte) string {
	sum := sha256.Sum256(name)
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // version 8
	return uuid.UUID(sum[:16]).String()
}
