package store

import (
	"math"
	"math/bits"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// A shelf is a run of keys that lists blocks of one stream by their last
// origin. Knowing the widest block on it turns "which blocks overlap this
// span?" into one key range. Large blocks are shelved by the class of their
// width, so that one wrongly stamped event does not widen every search.
type shelf struct {
	class byte
	span  event.Span
	width uint64
}

// tailClass is the shelf of a stream's small blocks.
const tailClass = 0xff

func widthOf(span event.Span) uint64 { return uint64(span.End - span.Start) }

// classOf gives widths within a factor of 16 of each other one class.
func classOf(span event.Span) byte { return byte(bits.Len64(widthOf(span)) / 4) }

func (sh *shelf) add(h *block.Header) {
	span := h.Span()
	sh.span, sh.width = sh.span.Union(span), max(sh.width, widthOf(span))
}

// keys is where the blocks that overlap span are listed. The shelf must overlap it.
func (sh *shelf) keys(stream streamKey, span event.Span) *util.Range {
	last := sh.span.End
	if span.End < last && uint64(last-span.End) > sh.width {
		last = span.End + int64(sh.width)
	}
	return &util.Range{
		Start: shelfKey(stream, sh.class, max(span.Start, sh.span.Start), 0),
		Limit: shelfKey(stream, sh.class, last, math.MaxUint64),
	}
}

// earliest bounds the first origin of a block on the shelf that ends at end or later.
func (sh *shelf) earliest(end int64) int64 {
	if uint64(end-sh.span.Start) <= sh.width {
		return sh.span.Start
	}
	return end - int64(sh.width)
}

// eachStored visits a stream's blocks that overlap span, as they are stored.
func (s snapshot) eachStored(stream *Stream, span event.Span, visit func(Ref) error) error {
	for i := range stream.shelves {
		if err := s.eachOnShelf(stream, &stream.shelves[i], span, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s snapshot) eachOnShelf(stream *Stream, sh *shelf, span event.Span, visit func(Ref) error) error {
	if !sh.span.Overlaps(span) {
		return nil
	}
	return s.scan(sh.keys(stream.key, span), false, func(key, value []byte) error {
		ref, err := readRef(key, value)
		if err != nil || !ref.Span().Overlaps(span) {
			return err
		}
		return visit(ref)
	})
}

// tailOf returns a stream's small blocks that end after a sequence, as they are stored.
func (s snapshot) tailOf(stream *Stream, after uint64) (refs []Ref, err error) {
	for i := range stream.shelves {
		if sh := &stream.shelves[i]; sh.class == tailClass {
			err = s.scan(sh.keys(stream.key, event.Always), false, func(key, value []byte) error {
				if _, lastSeq := splitShelfKey(key); lastSeq <= after {
					return nil
				}
				ref, err := readRef(key, value)
				refs = append(refs, ref)
				return err
			})
		}
	}
	return refs, err
}
