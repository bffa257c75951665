package read

import (
	"context"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// What aggregates see of a series.
type (
	// Points is a stretch of one series as numbers, in order of origin.
	Points = block.Points
	// Column describes a chunk's readings, and may sum them up.
	Column = block.Column
	// Hours sums up each hour of a Column.
	Hours = block.Hours
	// Steady describes a Column whose readings are evenly spaced.
	Steady = block.Steady
	// Omit names the numbers of Hours that a reader can do without.
	Omit = block.Omit
)

// Within returns the stretch of ascending times that lies in span.
func Within(times []int64, span event.Span) (from, to int) { return block.Within(times, span) }

// Series names one resource of one device, by the streams that hold it.
type Series struct {
	Streams  []*store.Stream
	Resource string
}

// A SeriesReader reads the series of a view as numbers, one after another. One goroutine may use it.
type SeriesReader struct {
	ctx   context.Context
	view  *store.View
	ahead readAhead
}

// NewSeriesReader returns a reader that stops when its context ends.
func NewSeriesReader(ctx context.Context, view *store.View) *SeriesReader {
	return &SeriesReader{ctx: ctx, view: view}
}

// Chunks iterates over the chunks of a series that overlap a span, in the order in which a reader
// going one way first needs them. Chunks may overlap each other.
type Chunks struct {
	view     *store.View
	resource string
	blocks   *store.Walk
	// ready are the chunks that have been read ahead, in order.
	// For each stream of theirs, covered is the span that they cover.
	ready   []Chunk
	covered store.Whereabouts
}

// A Chunk is the readings of a series that are stored together. Its Column costs no reading.
type Chunk struct {
	*Column
	view    *store.View
	ref     store.Ref
	excerpt *block.Excerpt // stands in for ref if the chunk has been read ahead
	index   int
	entry   store.Position
}

// All is for a reader of all of a series' chunks in a span, oldest first.
func (r *SeriesReader) All(s Series, span event.Span) (*Chunks, error) {
	for _, stream := range s.Streams {
		if err := r.ahead.prepare(r.ctx, r.view, stream, s.Resource, span); err != nil {
			return nil, err
		}
	}
	chunks := r.From(s, span, store.Ascending)
	chunks.blocks.ToTheEnd()
	return chunks, nil
}

// From is for a reader that goes from one end of a span, and may stop early.
func (r *SeriesReader) From(s Series, span event.Span, direction store.Direction) *Chunks {
	c := &Chunks{view: r.view, resource: s.Resource}
	selection := store.Readings(event.Filter{Resources: []string{s.Resource}, Span: span})
	turned := direction.TurnSpan(span)
	for _, stream := range s.Streams {
		band := r.ahead.bandOf(stream, s.Resource)
		if band == nil || !direction.TurnSpan(band.span).Has(turned.Start) {
			continue
		}
		if c.covered == nil {
			c.covered, selection.Known = store.Whereabouts{}, store.Whereabouts{}
		}
		c.ready = band.appendChunks(c.ready, s.Resource, span, direction)
		c.covered[stream], selection.Known[stream] = band.span, event.Never
		if end := direction.TurnSpan(band.span).End; end < turned.End {
			selection.Known[stream] = direction.TurnSpan(event.Span{Start: end + 1, End: turned.End})
		}
	}
	slices.SortFunc(c.ready, func(a, b Chunk) int { return a.entry.Compare(b.entry) })
	c.blocks = r.view.Walk(s.Streams, selection, direction)
	return c
}

// Next returns the next chunk. ok is false at the end, and with an error.
func (c *Chunks) Next() (chunk Chunk, ok bool, err error) {
	limit := store.End
	if len(c.ready) > 0 {
		limit = c.ready[0].entry
	}
	for {
		ref, _, found, err := c.blocks.Next(limit)
		if err != nil {
			return chunk, false, err
		}
		if !found {
			break
		}
		index, _ := ref.Find(c.resource)
		if column := &ref.Columns[index]; !c.wasReadAhead(ref, column) {
			return Chunk{Column: column, view: c.view, ref: ref, index: index}, true, nil
		}
	}
	if len(c.ready) == 0 {
		return chunk, false, nil
	}
	chunk, c.ready = c.ready[0], c.ready[1:]
	return chunk, true, nil
}

func (c *Chunks) wasReadAhead(ref store.Ref, column *Column) bool {
	for stream, span := range c.covered {
		if ref.IsOf(stream) {
			return span.Overlaps(column.Span)
		}
	}
	return false
}

// A Run is some points of one type and units.
type Run struct {
	Points
	// Seqs, if they were asked for, are the commit sequences of the points.
	Seqs []uint64
	// Rest spans the chunk's runs that are yet to come.
	Rest event.Span
}

// EachRun reads the chunk's points in span into the caller's buffer, and visits them in order.
// A run is a part of that buffer.
func (c *Chunk) EachRun(span event.Span, buffer *Points, withSeqs bool, visit func(*Run)) error {
	b, index, err := c.open()
	if err != nil {
		return err
	}
	before, err := b.PointsIn(index, span, buffer)
	if err != nil {
		return err
	}
	kinds, err := b.KindsOf(index)
	if err != nil {
		return err
	}
	var seqs []uint64
	if withSeqs {
		if seqs, err = b.SeqsOf(index); err != nil {
			return err
		}
	}
	times := buffer.Times
	var run Run
	for from := 0; from < len(times); {
		to := kinds.EndOfRun(before+from, before+len(times)) - before
		run = Run{Points: buffer.Slice(from, to), Rest: event.Never}
		run.Type, run.Units = kinds.At(before + from)
		if withSeqs {
			run.Seqs = seqs[before+from : before+to]
		}
		if to < len(times) {
			run.Rest = event.Span{Start: times[to], End: times[len(times)-1]}
		}
		visit(&run)
		from = to
	}
	return nil
}

// open goes past the cache, which a long aggregate would only empty.
func (c *Chunk) open() (b *block.Block, index int, err error) {
	if c.excerpt != nil {
		return c.excerpt.Open(c.index), 0, nil
	}
	b, err = c.view.OpenUncached(c.ref)
	return b, c.index, err
}
