package store

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// The size of a full block. Longer ones pack little better, and cost more to
// merge and to open. Events with very many readings get a longer block, as
// each column has a fixed cost.
const (
	fullEvents       = 4096
	fullReadings     = 8192
	leastEvents      = 32
	fullWideReadings = 32768
	fullWeight       = 2 << 20
	// fullCommits folds a stream sooner if it comes a little at a time, as a reader of its tail fetches a
	// page for each commit.
	fullCommits = 1024

	// leastImage is the size from which a binary value gains nothing from a merge.
	leastImage = 32 << 10
	// mostBlocksBehind is how many merges a stream may be behind before commits wait for the merger.
	mostBlocksBehind = 3
)

// load measures events against the size of a block.
type load struct {
	events, readings int
	weight           int64
}

func (l *load) add(events, readings, weight int) {
	l.events, l.readings, l.weight = l.events+events, l.readings+readings, l.weight+int64(weight)
}

// fills reports whether the load would fill that many blocks.
func (l *load) fills(blocks int) bool {
	return l.events >= blocks*fullEvents || l.readings >= blocks*fullReadings && l.events >= blocks*leastEvents ||
		l.readings >= blocks*fullWideReadings || l.weight >= int64(blocks)*fullWeight
}

func (t *tail) isFull() bool { return t.fills(1) || t.commits >= fullCommits }

// hasImage reports whether the event is worth a large block by itself.
func hasImage(e *event.Event) bool {
	return slices.ContainsFunc(e.Readings, func(r event.Reading) bool {
		return r.Kind == event.Binary && len(r.Value) >= leastImage
	})
}

// foldSome folds one block's worth, up to a sequence, of as many of the leading streams as make one step.
// Each must have a tail that starts by that sequence, and must not have been edited by t.
func (t *Tx) foldSome(streams []*Stream, through uint64) error {
	if through > t.store.backlog.closingThrough {
		t.store.backlog.stopClosing() // it starts again from a later sequence
	}
	var reads []logRead
	var memory int64
	for _, stream := range streams {
		read := logRead{stream: stream, places: stream.places()}
		reads, memory = append(reads, read), memory+read.memory()
		if memory >= logBatchBytes || len(reads) >= stepStreams {
			break
		}
	}
	t.readLog(reads)
	defer t.store.decoder.Reset()
	for i := range reads {
		if err := t.fold(&reads[i], through); err != nil || t.hasWrittenEnough() {
			return blame(reads[i].stream.id(), err)
		}
	}
	return nil
}

// fold moves the oldest of a stream's tail, all of which has been read, into one large block.
// It leaves out the entries that a marker covers whole.
func (t *Tx) fold(read *logRead, through uint64) error {
	if read.err != nil {
		return read.err
	}
	stream := t.edit(read.stream.id())
	stream.tail = tail{}
	change := t.beginRewrite(stream)
	var folded []commitlog.Entry
	var taken load
	for i := range read.entries {
		entry := &read.entries[i]
		stays := entry.FirstSeq > through || taken.fills(1)
		if stays || stream.marked {
			outline, err := t.store.decoder.Outline(entry)
			if err != nil {
				return damaged(layout.LogKey(read.places[i].page()), err)
			}
			if stays {
				stream.tail.add(entry, outline.Span(), read.places[i])
				continue
			}
			if t.isDeleted(&outline.Header) {
				change.gone.add(&outline.Header)
				continue
			}
		}
		folded = append(folded, *entry)
		taken.add(entry.Events, entry.Readings, entry.Weight)
	}
	if len(folded) > 0 {
		events, err := t.store.decoder.Events(folded)
		if err != nil {
			return damaged(stream.recordKey(), err)
		}
		large, err := t.putLarge(stream.key, t.nextBlock, events)
		if err != nil {
			return err
		}
		t.nextBlock++
		stream.shelve(large)
		change.written = append(change.written, large.Header)
	}
	return change.finish()
}
