package store

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// A walk reads ever more headers from a shelf at once, up to mostHeadersAtOnce, or the stream's share of mostHeadersHeld.
const mostHeadersAtOnce, mostHeadersHeld = 64, 768

// Walk yields the blocks that may hold selected data, in the order in which a
// reader going one way first needs them. It reads a stream's headers only as
// it reaches them, so the newest block of 10,000 devices costs one seek.
type Walk struct {
	version   *version
	selection Selection
	direction Direction
	frontier  Frontier[step]
	log       *logWalk // nil unless pages of the log stand in for the streams' tails
	breadth   int
	// The headers of a shelf that are read the first time, and at most.
	firstBatch, fullBatch int
}

// step is a whole stream, the rest of one of its shelves, a block, or a part of the commit log.
type step struct {
	stream *Stream
	rest   *shelfRest
	recent *recentBlock
	ref    *Ref
	page   *pageRest
}

type shelfRest struct {
	*shelf
	left  places
	batch int
}

// Walk starts a walk over some of the view's streams.
func (v *View) Walk(streams []*Stream, selection Selection, direction Direction) *Walk {
	w := &Walk{version: v.version, selection: selection, direction: direction}
	w.addStreams(streams)
	return w
}

// WalkRows is Walk for a reader that also takes a Ref with Decoded events. That is quicker across all devices.
func (v *View) WalkRows(streams []*Stream, selection Selection, direction Direction) *Walk {
	w := &Walk{version: v.version, selection: selection, direction: direction}
	if v.isWhole && len(streams) == len(v.Streams) {
		w.addPages(v)
	}
	w.addStreams(streams)
	return w
}

func (w *Walk) addStreams(streams []*Stream) {
	if w.log == nil {
		w.frontier.items = make([]frontierItem[step], 0, len(streams)+8)
	}
	for _, stream := range streams {
		if w.log != nil && len(stream.shelves) == 0 {
			continue
		}
		count, span := w.selection.InTotals(&stream.totals)
		if narrower, ok := w.selection.Known[stream]; ok {
			span = narrower
		}
		if w.log != nil {
			span = span.Intersection(stream.shelvedSpan())
		}
		if count > 0 && span.Overlaps(w.selection.Span) {
			w.frontier.Add(w.direction.Entry(span, 0, stream.lastSeq), step{stream: stream})
			w.breadth++
		}
	}
	w.firstBatch, w.fullBatch = 2, min(max(mostHeadersHeld/max(w.breadth, 1), 2), mostHeadersAtOnce)
}

// shelvedSpan covers the stream's large blocks.
func (s *Stream) shelvedSpan() event.Span {
	span := event.Never
	for i := range s.shelves {
		span = span.Union(s.shelves[i].span)
	}
	return span
}

// ToTheEnd says that the walk will not stop early, so that it reads many headers at once from the start.
func (w *Walk) ToTheEnd() *Walk {
	w.firstBatch = w.fullBatch
	return w
}

// Breadth is how many streams the walk may take blocks from.
func (w *Walk) Breadth() int { return w.breadth }

// Next returns the next block and its turned entry position, unless that lies
// beyond limit. No block after it holds anything before that position.
func (w *Walk) Next(limit Position) (ref Ref, at Position, ok bool, err error) {
	for err == nil {
		at, next, ok := w.frontier.Peek()
		if !ok || limit.Before(at) {
			break
		}
		w.frontier.Drop()
		switch {
		case next.ref != nil:
			return *next.ref, at, true, nil
		case next.page != nil:
			ref, ok, err = w.readPage(next.page, at)
			if ok {
				return ref, at, true, nil
			}
		case next.rest != nil:
			err = w.readShelf(next)
		case next.recent != nil:
			err = w.readRecent(next)
		default:
			w.openStream(next.stream)
		}
	}
	return ref, at, false, err
}

// End is a limit for Next that admits every block.
var End = Position{math.MaxInt64, math.MaxUint64, math.MaxInt32}

func (w *Walk) openStream(stream *Stream) {
	var recent []recentBlock
	if w.log == nil {
		recent = stream.recentBlocks()
	}
	for i := range recent {
		if b := &recent[i]; b.span.Overlaps(w.selection.Span) {
			w.frontier.Add(w.direction.Entry(b.span, b.firstSeq, b.lastSeq), step{stream: stream, recent: b})
		}
	}
	for i := range stream.shelves {
		if sh := &stream.shelves[i]; sh.span.Overlaps(w.selection.Span) {
			rest := &shelfRest{sh, sh.placesOf(w.selection.Span), w.firstBatch}
			w.frontier.Add(w.direction.Entry(sh.span, 0, stream.lastSeq), step{stream: stream, rest: rest})
		}
	}
}

// readShelf takes a batch of headers. The last of them bounds the rest, so it takes at least two.
func (w *Walk) readShelf(from step) error {
	rest, taken := from.rest, 0
	add := w.version.live(w.addBlock)
	return w.version.eachOnShelf(from.stream, rest.shelf, rest.left, w.direction, func(l listedRef) error {
		err := add(l.Ref)
		if taken++; err != nil || taken < rest.batch {
			return err
		}
		_, rest.left = rest.left.cut(l.at, w.direction)
		rest.batch = min(4*rest.batch, w.fullBatch)
		w.frontier.Add(w.direction.Entry(event.Span{Start: rest.earliest(l.at.Origin), End: l.at.Origin}, 0, l.at.Seq), from)
		return errEnough
	})
}

func (w *Walk) readRecent(from step) error {
	ref, err := w.version.loadRecent(from.stream, *from.recent)
	if err != nil {
		return err
	}
	return w.version.live(w.addBlock)(ref)
}

func (w *Walk) addBlock(ref Ref) error {
	if count, span := w.selection.InBlock(ref.Header); count > 0 {
		w.frontier.Add(w.direction.Entry(span, ref.FirstSeq, ref.LastSeq), step{ref: &ref})
	}
	return nil
}
