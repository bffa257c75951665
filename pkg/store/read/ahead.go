package read

import (
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

const (
	// wideStream is the number of series from which a block's header costs more to read than one of its columns.
	wideStream = 32
	// mostReadAhead bounds the memory of one reader's bands.
	mostReadAhead = 4 << 20
	// bandGrowth is how much wider a band is than the part of the last one that was used.
	bandGrowth = 16
)

// readAhead lets a reader of one series after another open each block of a wide stream once
// for a band of them. Otherwise a stream of n series would have its n-column headers parsed n times.
type readAhead struct {
	bands map[*store.Stream]*band
	bytes int
}

// A band is some neighbouring series of a stream, within a span.
type band struct {
	first, last string // resources
	span        event.Span
	excerpts    []*block.Excerpt
	isLoaded    bool
	bytes       int

	used     int    // how many of the series have been asked for
	lastUsed string // the last of them
	widest   int    // how many series are likely to fit in memory
}

// bandOf returns the loaded band that holds a series, or nil.
func (a *readAhead) bandOf(stream *store.Stream, resource string) *band {
	b := a.bands[stream]
	if b == nil || !b.isLoaded || resource < b.first || resource > b.last {
		return nil
	}
	return b
}

// prepare notes that all of a series in a span is about to be read.
// From a wide stream's second series on, it loads a band.
func (a *readAhead) prepare(
	ctx context.Context, view *store.View, stream *store.Stream, resource string, span event.Span,
) error {
	if stream.Width() < wideStream {
		return nil
	}
	b := a.bands[stream]
	if b == nil {
		if a.bands == nil {
			a.bands = map[*store.Stream]*band{}
		}
		a.bands[stream] = &band{span: span, used: 1, lastUsed: resource, widest: stream.Width()}
		return nil
	}
	isNew := resource != b.lastUsed
	b.lastUsed = resource
	if a.bandOf(stream, resource) != nil && b.span.Covers(span) {
		if isNew {
			b.used++
		}
		return nil
	}
	if !isNew {
		return nil
	}
	if span.Overlaps(b.span) {
		span = span.Union(b.span) // series that ask for a little more or less then share a band
	}
	width := b.used * bandGrowth
	a.unload(b)
	b.span, b.used = span, 1
	for !b.isLoaded && b.widest > 1 {
		if err := b.load(ctx, view, stream, stream.ResourcesFrom(resource, min(width, b.widest))); err != nil {
			return err
		}
	}
	a.makeRoomFor(b)
	return nil
}

func (a *readAhead) unload(b *band) {
	a.bytes -= b.bytes
	b.excerpts, b.isLoaded, b.bytes = nil, false, 0
}

func (a *readAhead) makeRoomFor(fresh *band) {
	a.bytes += fresh.bytes
	if a.bytes <= mostReadAhead {
		return
	}
	for _, b := range a.bands {
		if b != fresh {
			a.unload(b)
		}
	}
}

// load reads the band's span of some resources. If they prove too many, it only lowers widest.
func (b *band) load(ctx context.Context, view *store.View, stream *store.Stream, resources []string) error {
	b.first, b.last = resources[0], resources[len(resources)-1]
	selection := store.Readings(event.Filter{Resources: resources, Span: b.span})
	blocks := view.Walk([]*store.Stream{stream}, selection, store.Ascending)
	var excerpts []*block.Excerpt
	for bytes := 0; bytes <= mostReadAhead; {
		ref, _, ok, err := blocks.Next(store.End)
		if err != nil {
			return err
		}
		if !ok {
			b.excerpts, b.isLoaded, b.bytes = excerpts, true, bytes
			fitting := float64(len(resources)) * mostReadAhead / float64(bytes+1)
			b.widest = int(min(float64(b.widest), fitting*7/8))
			return nil
		}
		opened, err := view.OpenUncached(ref)
		if err != nil {
			return err
		}
		excerpt, err := opened.Excerpt(b.first, b.last)
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		excerpts, bytes = append(excerpts, excerpt), bytes+excerpt.Footprint()
	}
	b.widest = len(resources) / 4
	return nil
}

// appendChunks appends a resource's chunks that overlap both span and the band's own.
func (b *band) appendChunks(chunks []Chunk, resource string, span event.Span, direction store.Direction) []Chunk {
	for _, excerpt := range b.excerpts {
		index, ok := excerpt.Find(resource)
		if !ok {
			continue
		}
		if column := &excerpt.Columns[index]; column.Span.Overlaps(span) && column.Span.Overlaps(b.span) {
			entry := direction.Entry(column.Span, excerpt.FirstSeq, excerpt.LastSeq)
			chunks = append(chunks, Chunk{Column: column, excerpt: excerpt, index: index, entry: entry})
		}
	}
	return chunks
}
