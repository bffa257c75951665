package store

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Position is a place in the order of all readings: by origin, then by the
// event's commit sequence, then by the place in the event.
type Position struct {
	Origin int64
	Seq    uint64
	Index  int32
}

// Before reports whether p comes before o.
func (p Position) Before(o Position) bool {
	if p.Origin != o.Origin {
		return p.Origin < o.Origin
	}
	return p.Seq < o.Seq || p.Seq == o.Seq && p.Index < o.Index
}

// Compare orders positions.
func (p Position) Compare(o Position) int {
	switch {
	case p.Before(o):
		return -1
	case p == o:
		return 0
	}
	return 1
}

// Direction is the order of a walk. Walks see positions and spans through
// Turn and TurnSpan, and so always go upwards.
type Direction bool

// The directions.
const (
	Ascending  Direction = false
	Descending Direction = true
)

// Turn mirrors p if the walk descends. It is its own inverse.
func (d Direction) Turn(p Position) Position {
	if d == Descending {
		return Position{^p.Origin, ^p.Seq, ^p.Index}
	}
	return p
}

// TurnSpan mirrors s if the walk descends. It is its own inverse.
func (d Direction) TurnSpan(s event.Span) event.Span {
	if d == Descending {
		return event.Span{Start: ^s.End, End: ^s.Start}
	}
	return s
}

// Entry is where a walk first meets events of that span and those sequences, turned.
func (d Direction) Entry(span event.Span, firstSeq, lastSeq uint64) Position {
	if d == Descending {
		return d.Turn(Position{span.End, lastSeq, math.MaxInt32})
	}
	return Position{span.Start, firstSeq, math.MinInt32}
}

// Exit is where a walk leaves events of that span and those sequences behind, turned.
func (d Direction) Exit(span event.Span, firstSeq, lastSeq uint64) Position {
	if d == Descending {
		return d.Turn(Position{span.Start, firstSeq, math.MinInt32})
	}
	return Position{span.End, lastSeq, math.MaxInt32}
}

// Frontier holds a walk's unfinished work, lowest position first. It is a
// binary heap, written out since container/heap would take a third of a list's time.
type Frontier[T any] struct{ items []frontierItem[T] }

type frontierItem[T any] struct {
	at   Position
	work T
}

// Add puts work on the frontier.
func (f *Frontier[T]) Add(at Position, work T) {
	i := len(f.items)
	f.items = append(f.items, frontierItem[T]{})
	for ; i > 0 && at.Before(f.items[(i-1)/2].at); i = (i - 1) / 2 {
		f.items[i] = f.items[(i-1)/2]
	}
	f.items[i] = frontierItem[T]{at, work}
}

// Peek returns the lowest position, if there is any work.
func (f *Frontier[T]) Peek() (at Position, work T, ok bool) {
	if len(f.items) == 0 {
		return at, work, false
	}
	return f.items[0].at, f.items[0].work, true
}

// Drop removes the work that Peek returns.
func (f *Frontier[T]) Drop() {
	end := len(f.items) - 1
	last := f.items[end]
	if f.items[end], f.items = (frontierItem[T]{}), f.items[:end]; end > 0 {
		f.replaceLowest(last)
	}
}

// Move gives the work that Peek returns a later position.
func (f *Frontier[T]) Move(to Position) { f.replaceLowest(frontierItem[T]{to, f.items[0].work}) }

func (f *Frontier[T]) replaceLowest(item frontierItem[T]) {
	items, i := f.items, 0
	for child := 1; child < len(items); i, child = child, 2*child+1 {
		if child+1 < len(items) && items[child+1].at.Before(items[child].at) {
			child++
		}
		if !items[child].at.Before(item.at) {
			break
		}
		items[i] = items[child]
	}
	items[i] = item
}
