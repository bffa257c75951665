package query

import (
	"context"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// mostRowsAtOnce bounds what a scan decodes from a block in one go.
const mostRowsAtOnce = 2048

// scan yields selected rows in order. It decodes a few events of a block at a
// time, and only when the order has reached them.
type scan struct {
	ctx       context.Context
	view      *store.View
	selection store.Selection
	direction store.Direction
	after     *store.Position // turned; nil at the start of the list
	blocks    *store.Walk
	frontier  store.Frontier[*piece]
	wanted    int64 // a guess at the rows still to be read
	breadth   int64 // the streams that they may come from
	mostRows  int   // to take from a block at once

	// What a reader can do without need not be read: ids are most of a block.
	noIDs, noReadings bool

	beforeLarge func() error // see Page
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

// newScan starts after a position, if one is given. wanted is a guess at the rows that will be read.
func newScan(ctx context.Context, view *store.View, streams []*store.Stream, selection store.Selection, direction store.Direction, after *store.Position, wanted int64) *scan {
	s := &scan{ctx: ctx, view: view, selection: selection, direction: direction, mostRows: mostRowsAtOnce}
	if after != nil {
		s.after = new(direction.Turn(*after))
		span := direction.TurnSpan(selection.Span)
		span.Start = max(span.Start, s.after.Origin)
		s.selection.Span = direction.TurnSpan(span)
	}
	s.blocks = view.Walk(streams, s.selection, direction)
	s.wanted, s.breadth = wanted, int64(max(s.blocks.Breadth(), 1))
	return s
}

// next returns a row and its position. For events, the row has no Reading.
func (s *scan) next() (row Row, at store.Position, ok bool, err error) {
	for err == nil {
		limit, top, ok := s.frontier.Peek()
		if !ok {
			limit = store.End
		}
		ref, _, found, walkErr := s.blocks.Next(limit)
		switch {
		case walkErr != nil || !found && !ok:
			return row, at, false, walkErr
		case found:
			err = s.open(ref)
		case top.block != nil:
			s.frontier.Drop()
			err = s.decodeSome(top)
		default:
			first := top.rows[0]
			if top.rows = top.rows[1:]; len(top.rows) > 0 {
				s.frontier.Move(top.rows[0].at)
			} else {
				s.frontier.Drop()
			}
			s.wanted--
			return first.Row, s.direction.Turn(first.at), true, nil
		}
	}
	return row, at, false, err
}

func (s *scan) open(ref store.Ref) (err error) {
	count, span := s.selection.InBlock(ref.Header)
	if s.after != nil {
		// Where the opposite walk would enter the block is where this one leaves it.
		exit := s.direction.Turn((!s.direction).Turn((!s.direction).Entry(span, ref.FirstSeq, ref.LastSeq)))
		if !s.after.Before(exit) {
			return nil
		}
	}
	if err := s.mindSize(ref.Weight/ref.Events > largeEvent); err != nil {
		return err
	}
	p := &piece{perEvent: max(1, int(count)/ref.Events)}
	if p.block, p.reach, err = openRows(s.view, ref, &s.selection); err != nil {
		return err
	}
	parts := &p.reach.Parts
	if s.noIDs {
		parts.NoEventIDs, parts.NoReadingIDs = true, true
	}
	if s.noReadings {
		parts.Columns = make([]bool, len(ref.Columns))
	}
	p.from, p.to = p.reach.Events(s.selection.Span)
	s.addUndecoded(p)
	return nil
}

func (s *scan) mindSize(large bool) error {
	if !large || s.beforeLarge == nil {
		return nil
	}
	return s.beforeLarge()
}

func (s *scan) addUndecoded(p *piece) {
	if p.from < p.to {
		s.frontier.Add(s.direction.Entry(p.reach.Span(p.from, p.to), p.block.FirstSeq, p.block.LastSeq), p)
	}
}

// decodeSome turns the near end of p into rows.
func (s *scan) decodeSome(p *piece) error {
	// Take the stream's share of what is wanted, or more once it has proved to hold more than its share.
	share := int(min(max(s.wanted/s.breadth+1, int64(p.taken/2)), int64(s.mostRows)))
	count := min(max(1, (share+p.perEvent/2)/p.perEvent), p.to-p.from)
	p.taken += count * p.perEvent
	from := p.from
	if s.direction == store.Descending {
		p.to -= count
		from = p.to
	} else {
		p.from += count
	}
	events, err := p.block.Decode(from, from+count, p.reach.Parts)
	if err != nil {
		return err
	}
	s.addUndecoded(p)

	rows := make([]placedRow, 0, count*p.perEvent)
	add := func(row Row, at store.Position) {
		if turned := s.direction.Turn(at); s.selection.Has(at.Origin) && (s.after == nil || s.after.Before(turned)) {
			rows = append(rows, placedRow{row, turned})
		}
	}
	for i := range events {
		e := &events[i]
		if s.selection.WholeEvents {
			add(Row{Event: e}, store.Position{Origin: e.Origin, Seq: e.Seq})
			continue
		}
		for j := range e.Readings {
			add(Row{e, &e.Readings[j]}, store.Position{Origin: e.Readings[j].Origin, Seq: e.Seq, Index: int32(j)})
		}
	}
	if s.direction == store.Descending {
		slices.Reverse(rows)
	}
	slices.SortFunc(rows, func(a, b placedRow) int {
		if a.at.Before(b.at) {
			return -1
		}
		return 1
	})
	if len(rows) > 0 {
		s.frontier.Add(rows[0].at, &piece{rows: rows})
	}
	return s.ctx.Err()
}
