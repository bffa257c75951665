package store

import (
	"bytes"
	"errors"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// pageSize is how a large block's body is cut into records, so that a query
// reads little more than the sections it needs.
const pageSize = 8 << 10

// Ref is a block's header, and the way to its body.
type Ref struct {
	*block.Header
	stream streamKey
	number uint64 // of a large block; 0 for one that holds its body
	body   []byte
}

func (r Ref) class() byte {
	if r.number == 0 {
		return tailClass
	}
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

// readRef parses a tail, index, directory or label record.
func readRef(key, value []byte) (Ref, error) {
	r := record.NewReader(bytes.Clone(value))
	var ref Ref
	switch key[0] {
	case prefixTail:
		ref.stream, ref.Header = streamIn(key), block.ReadHeader(&r)
		ref.body = r.Take(ref.Size)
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

// source reads a block's body, keeping the last page for the next section.
func (s snapshot) source(ref Ref) block.Source {
	if ref.number == 0 {
		return block.Bytes(ref.body)
	}
	var page []byte
	held := -1
	return func(offset, size int) ([]byte, error) {
		var joined []byte
		for len(joined) < size {
			at := offset + len(joined)
			if at/pageSize != held {
				held = -1
				var err error
				if page, err = s.page(ref, at/pageSize); err != nil {
					return nil, err
				}
				held = at / pageSize
			}
			part := page[at%pageSize:]
			if joined == nil && len(part) >= size {
				return part[:size], nil
			} else if joined == nil {
				joined = make([]byte, 0, size+8)
			}
			joined = append(joined, part[:min(len(part), size-len(joined))]...)
		}
		return joined, nil
	}
}

func (s snapshot) page(ref Ref, index int) ([]byte, error) {
	key := pageKey(ref.number, index)
	page, err := s.get(key)
	if errors.Is(err, ErrNotFound) || err == nil && len(page) != min(pageSize, ref.Size-index*pageSize) {
		return nil, s.db.noted(damaged(key, errors.New("a block's page is missing or cut short")))
	}
	return page, err
}

// Open starts reading a block.
func (s snapshot) Open(ref Ref) (*block.Block, error) { return block.Open(ref.Header, s.source(ref)) }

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
