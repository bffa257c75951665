package store

import (
	"errors"
	"math"
	"math/bits"
	"slices"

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

func widthOf(span event.Span) uint64 { return uint64(span.End - span.Start) }

// classOf gives widths within a factor of 16 of each other one class.
func classOf(span event.Span) byte { return byte(bits.Len64(widthOf(span)) / 4) }

func (sh *shelf) add(h *block.Header) {
	span := h.Span()
	sh.span, sh.width = sh.span.Union(span), max(sh.width, widthOf(span))
}

// places is a stretch [low, high) of a shelf, where a block's place is its last origin and last sequence.
type places struct{ low, high Position }

func (p places) has(at Position) bool { return !at.Before(p.low) && at.Before(p.high) }

// cut splits the places into those that a walk has passed once it is beyond at, and the rest.
func (p places) cut(at Position, direction Direction) (passed, rest places) {
	if direction == Descending {
		return places{at, p.high}, places{p.low, at}
	}
	at.Seq++
	return places{p.low, at}, places{at, p.high}
}

// placesOf is where the blocks that overlap span are listed. The shelf must overlap it.
func (sh *shelf) placesOf(span event.Span) places {
	last := sh.span.End
	if span.End < last && uint64(last-span.End) > sh.width {
		last = span.End + int64(sh.width)
	}
	return places{Position{Origin: max(span.Start, sh.span.Start)}, Position{Origin: last, Seq: math.MaxUint64}}
}

func (sh *shelf) keys(stream streamKey, p places) *util.Range {
	return &util.Range{Start: shelfKey(stream, sh.class, p.low.Origin, p.low.Seq), Limit: shelfKey(stream, sh.class, p.high.Origin, p.high.Seq)}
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
	if err := s.eachLarge(stream, span, visit); err != nil {
		return err
	}
	for _, b := range stream.recentBlocks() {
		if !b.span.Overlaps(span) {
			continue
		}
		ref, err := s.loadRecent(stream, b)
		if err == nil {
			err = visit(ref)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachLarge is eachStored without the tail.
func (s snapshot) eachLarge(stream *Stream, span event.Span, visit func(Ref) error) error {
	overlapping := func(l listedRef) error {
		if !l.Span().Overlaps(span) {
			return nil
		}
		return visit(l.Ref)
	}
	for i := range stream.shelves {
		if sh := &stream.shelves[i]; sh.span.Overlaps(span) {
			if err := s.eachOnShelf(stream, sh, sh.placesOf(span), Ascending, overlapping); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachOnShelf visits the blocks in some places of a shelf, in order. visit may return errEnough.
func (s snapshot) eachOnShelf(stream *Stream, sh *shelf, wanted places, direction Direction, visit func(listedRef) error) (err error) {
	name, revision := cacheKey{stream: stream.key, class: sh.class}, stream.largeRevision
	known, _ := s.cache.get(name).(*run)
	if known != nil && known.revision != revision {
		known = nil
	}
	if known != nil {
		wanted, err = known.each(wanted, direction, visit)
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	if err != nil || !wanted.low.Before(wanted.high) {
		return err
	}
	read, keeps := &run{places: wanted, revision: revision}, s.cache != nil
	err = s.scan(sh.keys(stream.key, wanted), direction == Descending, func(key, value []byte) (err error) {
		var l listedRef
		l.at.Origin, l.at.Seq = splitShelfKey(key)
		if l.Ref, err = readRef(key, value); err != nil {
			return err
		}
		keeps = keeps && len(read.listed) < longestRun
		if keeps {
			read.listed = append(read.listed, l)
		}
		if err = visit(l); err != nil {
			read.places, _ = wanted.cut(l.at, direction)
		}
		return err
	})
	if keeps && err == nil {
		if direction == Descending {
			slices.Reverse(read.listed)
		}
		read = read.joinedTo(known)
		s.cache.put(name, read, read.footprint())
	}
	return err
}
