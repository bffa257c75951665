package store

import (
	"bytes"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Ref is a block's header, and the way to its body.
type Ref struct {
	*block.Header
	stream streamKey
	number uint64 // of a large block; 0 for one that holds its body
	body   []byte
	// Decoded stands in for a body where WalkRows gives some events of the commit log. The header then only counts them.
	Decoded []event.Event
}

func (r Ref) class() byte {
	return classOf(r.Span())
}

func (r Ref) shelfKey() []byte { return shelfKey(r.stream, r.class(), r.Span().End, r.LastSeq) }

func (r Ref) directoryKey() []byte {
	return numberedKey(prefixDirectory, r.number, r.FirstSeq, r.LastSeq)
}

// labelPage follows a block's pages, and repeats its directory entry. The
// directory and the index of a small store lie so close that one fault can take both.
const labelPage = math.MaxInt32 - 1

// labelKey is nil for a block too short to be worth a label.
func (r Ref) labelKey() []byte {
	if r.Size <= 2*pageSize {
		return nil
	}
	return pageKey(r.number, labelPage)
}

// readRef parses an index, directory or label record.
func readRef(key, value []byte) (Ref, error) { return refInto(key, bytes.Clone(value)) }

// refInto is readRef for a Ref that lasts only as long as value.
func refInto(key, value []byte) (Ref, error) {
	r := record.NewReader(value)
	var ref Ref
	switch key[0] {
	case prefixIndex:
		ref.stream, ref.number, ref.Header = streamIn(key), r.Uint(), block.ReadHeader(&r)
	default:
		copy(ref.stream[:], r.Take(len(ref.stream)))
		ref.number, ref.Header = numberIn(key, 0), block.ReadHeader(&r)
	}
	if r.Err() != nil {
		return ref, damaged(key, r.Err())
	}
	return ref, nil
}

// decode returns all the events of a block.
func (s snapshot) decode(ref Ref, parts block.Parts) ([]event.Event, error) {
	b, err := s.Open(ref)
	if err != nil {
		return nil, err
	}
	return b.Decode(0, b.Events, parts)
}

func pointersTo(dst []*event.Event, events []event.Event) []*event.Event {
	for i := range events {
		dst = append(dst, &events[i])
	}
	return dst
}
