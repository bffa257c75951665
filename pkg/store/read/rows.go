// Package read shows a view of the store as rows and as points, so that queries need not know of blocks.
// Rows never change once they are given out, and stay valid after the view is closed.
package read

import (
	"context"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

const (
	// mostRowsAtOnce bounds what is decoded from a block in one go.
	mostRowsAtOnce = 2048
	// mostBytesAhead bounds the memory of rows that have been decoded and not yet given out.
	mostBytesAhead = 2 << 20
	// readingOverhead is the memory that a decoded reading or event takes beside its text.
	readingOverhead = 224
	// largeEvent is the size from which Scan.BeforeLarge is told of an event.
	largeEvent = 256 << 10
)

// Row is a reading and its event. The event may lack its ID and some of its Readings.
// Where whole events are selected, the event is whole and Reading is nil.
type Row struct {
	Event   *event.Event
	Reading *event.Reading
}

// Overhead estimates the memory that a row takes beside its text.
func (r Row) Overhead() int {
	if r.Reading != nil {
		return readingOverhead + readingOverhead/len(r.Event.Readings)
	}
	return readingOverhead * (1 + len(r.Event.Readings))
}

// A Scan asks for selected rows in order.
type Scan struct {
	Streams   []*store.Stream
	Selection store.Selection
	Direction store.Direction
	// After, unless nil, is the position of the row before the first.
	After *store.Position
	// Wanted is a guess at the rows that will be read.
	Wanted int64
	// What a reader can do without need not be read: ids are most of a block.
	NoIDs, NoReadings bool
	// BeforeLarge, unless nil, is called before very large events are read. It may wait, or refuse.
	BeforeLarge func() error
}

// Rows iterates over the rows of a Scan. It decodes a few events of a block
// at a time, and only when the order has reached them.
type Rows struct {
	scan     Scan // its After is turned, and its Wanted counts down
	ctx      context.Context
	view     *store.View
	blocks   *store.Walk
	frontier store.Frontier[*piece]
	breadth  int64 // the streams that rows may come from
}

// piece is some undecoded events of a block, or decoded rows in order.
type piece struct {
	rows []placedRow

	block    *block.Block
	reach    block.Reach
	from, to int
	perEvent int // selected rows in an event, roughly
	taken    int // rows decoded so far, roughly
}

type placedRow struct {
	Row
	at store.Position // turned
}

// Rows starts the scan in a view.
func (s Scan) Rows(ctx context.Context, view *store.View) *Rows {
	if s.After != nil {
		s.After = new(s.Direction.Turn(*s.After))
		span := s.Direction.TurnSpan(s.Selection.Span)
		span.Start = max(span.Start, s.After.Origin)
		s.Selection.Span = s.Direction.TurnSpan(span)
	}
	blocks := view.WalkRows(s.Streams, s.Selection, s.Direction)
	return &Rows{scan: s, ctx: ctx, view: view, blocks: blocks, breadth: int64(max(blocks.Breadth(), 1))}
}

// Next returns a row and its position. ok is false at the end, and with an error.
func (r *Rows) Next() (row Row, at store.Position, ok bool, err error) {
	for err == nil {
		limit, top, ok := r.frontier.Peek()
		if !ok {
			limit = store.End
		}
		ref, _, found, walkErr := r.blocks.Next(limit)
		switch {
		case walkErr != nil || !found && !ok:
			return row, at, false, walkErr
		case found:
			err = r.open(ref)
		case top.block != nil:
			r.frontier.Drop()
			err = r.decodeSome(top)
		default:
			first := r.takeFirst(top)
			return first.Row, r.scan.Direction.Turn(first.at), true, nil
		}
	}
	return row, at, false, err
}

func (r *Rows) takeFirst(top *piece) placedRow {
	first := top.rows[0]
	top.rows = top.rows[1:]
	if len(top.rows) > 0 {
		r.frontier.Move(top.rows[0].at)
	} else {
		r.frontier.Drop()
	}
	r.scan.Wanted--
	return first
}

func (r *Rows) open(ref store.Ref) (err error) {
	s := &r.scan
	if s.BeforeLarge != nil && ref.Weight/ref.Events > largeEvent {
		if err := s.BeforeLarge(); err != nil {
			return err
		}
	}
	if ref.Decoded != nil {
		r.addDecoded(ref.Decoded)
		return r.ctx.Err()
	}
	count, span := s.Selection.InBlock(ref.Header)
	if s.After != nil && !s.After.Before(s.Direction.Exit(span, ref.FirstSeq, ref.LastSeq)) {
		return nil
	}
	p := &piece{perEvent: max(1, int(count)/ref.Events)}
	if p.block, p.reach, err = openRows(r.view, ref, &s.Selection); err != nil {
		return err
	}
	parts := &p.reach.Parts
	if s.NoIDs {
		parts.NoEventIDs, parts.NoReadingIDs = true, true
	}
	if s.NoReadings {
		parts.Columns = make([]bool, len(ref.Columns))
	}
	p.from, p.to = p.reach.Events(s.Selection.Span)
	r.addUndecoded(p)
	return nil
}

// openRows opens a block, and ties its events to the origins of the selection's rows.
func openRows(view *store.View, ref store.Ref, selection *store.Selection) (*block.Block, block.Reach, error) {
	b, err := view.Open(ref)
	if err != nil {
		return nil, block.Reach{}, err
	}
	if selection.WholeEvents {
		return b, b.EventReach(), nil
	}
	reach, err := b.Reach(selection.Parts(ref.Header))
	return b, reach, err
}

func (r *Rows) addUndecoded(p *piece) {
	if p.from < p.to {
		r.frontier.Add(r.scan.Direction.Entry(p.reach.Span(p.from, p.to), p.block.FirstSeq, p.block.LastSeq), p)
	}
}

// eventsToTake gives a block its stream's share of what is wanted, or more once it has proved to hold more than that.
func (r *Rows) eventsToTake(p *piece) int {
	rowBytes := int64(p.block.Weight/p.block.Readings + readingOverhead)
	if r.scan.Selection.WholeEvents {
		rowBytes *= int64(p.block.Readings / p.block.Events)
	}
	share := max(r.scan.Wanted/r.breadth+1, int64(p.taken/2))
	rows := int(min(share, mostRowsAtOnce, mostBytesAhead/r.breadth/rowBytes))
	return min(max(1, (rows+p.perEvent/2)/p.perEvent), p.to-p.from)
}

// decodeSome turns the near end of p into rows.
func (r *Rows) decodeSome(p *piece) error {
	count := r.eventsToTake(p)
	p.taken += count * p.perEvent
	from := p.from
	if r.scan.Direction == store.Descending {
		p.to -= count
		from = p.to
	} else {
		p.from += count
	}
	events, err := p.block.Decode(from, from+count, p.reach.Parts)
	if err != nil {
		return err
	}
	r.addUndecoded(p)
	r.addDecoded(events)
	return r.ctx.Err()
}

// addDecoded puts the selected rows of some events on the frontier.
func (r *Rows) addDecoded(events []event.Event) {
	s, about := &r.scan, len(events)
	if !s.Selection.WholeEvents {
		about *= len(events[0].Readings)
	}
	rows := make([]placedRow, 0, about)
	add := func(row Row, at store.Position) {
		turned := s.Direction.Turn(at)
		if s.Selection.Has(at.Origin) && (s.After == nil || s.After.Before(turned)) {
			rows = append(rows, placedRow{row, turned})
		}
	}
	for i := range events {
		e := &events[i]
		if s.Selection.WholeEvents {
			add(Row{Event: e}, store.Position{Origin: e.Origin, Seq: e.Seq})
			continue
		}
		for j := range e.Readings {
			add(Row{e, &e.Readings[j]}, store.Position{Origin: e.Readings[j].Origin, Seq: e.Seq, Index: int32(j)})
		}
	}
	if s.Direction == store.Descending {
		slices.Reverse(rows)
	}
	slices.SortFunc(rows, func(a, b placedRow) int { return a.at.Compare(b.at) })
	if len(rows) > 0 {
		r.frontier.Add(rows[0].at, &piece{rows: rows})
	}
}
