package store

import (
	"bytes"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// keepLog gives the streams the tails that are left, and puts an empty page in the place of each that is not.
func (b *rebuilder) keepLog() error {
	var decoder commitlog.Decoder
	for _, stream := range b.streams {
		// A tail holds only what follows the large blocks.
		stream.foldedSeq = max(stream.foldedSeq, stream.lastSeq)
	}
	oldStart := b.logStart
	b.logEnd = 0
	err := b.scanLog(0, func(number uint64, data []byte) error {
		page, err := commitlog.ReadPage(data)
		if err == nil {
			err = page.Each(func(entry *commitlog.Entry, _ int) error {
				_, err := decoder.Events([]commitlog.Entry{*entry})
				return err
			})
		}
		if err != nil && number >= oldStart {
			b.seen = append(b.seen, tracesOfPages(data)...)
		}
		if err != nil || number < oldStart {
			b.batch.Delete(layout.LogKey(number))
			return b.flush(stepBytes)
		}
		if b.logEnd == 0 {
			b.logStart, b.logEnd = number, number
		}
		for ; b.logEnd < number; b.logEnd++ {
			b.batch.Put(layout.LogKey(b.logEnd), commitlog.EmptyPage())
		}
		b.logEnd++
		b.lastSeq = max(b.lastSeq, page.LastSeq())
		return page.Each(func(entry *commitlog.Entry, offset int) error {
			outline, err := decoder.Outline(entry)
			if err == nil {
				b.keepEntry(entry, outline, placeIn(number, offset))
			}
			return err
		})
	})
	b.logEnd = max(b.logEnd, b.logStart)
	if err != nil {
		return err
	}
	return b.foldOrphans()
}

func (b *rebuilder) keepEntry(entry *commitlog.Entry, outline *commitlog.Outline, at logPlace) {
	stream := b.streamOf(layout.StreamKeyOf(entry.Device, entry.Lane), entry.Device)
	stream.lastInLog = entry.LastSeq
	for i := range outline.Columns {
		if name := outline.Columns[i].Resource; !stream.resources[name] {
			stream.resources[intern(name)] = true
		}
	}
	if entry.FirstSeq <= max(stream.foldedSeq, b.purged) {
		if b.isOrphan(stream, entry) {
			stream.orphans += int64(entry.Events)
		}
		return
	}
	stream.held.claim(&outline.Header)
	stream.addEntry(entry, outline, at)
	stream.account(&outline.Header, entry.Events)
	b.tailSeq = min(b.tailSeq, entry.FirstSeq)
}

// isOrphan reports whether an entry was folded into a block that is not there.
func (b *rebuilder) isOrphan(stream *rebuiltStream, entry *commitlog.Entry) bool {
	_, free := stream.held.find(&block.Header{FirstSeq: entry.FirstSeq, LastSeq: entry.LastSeq})
	return free && entry.FirstSeq > b.purged
}

// foldOrphans makes blocks of a stream's orphans if they are just as many as it has lost. Otherwise
// they may have been deleted.
func (b *rebuilder) foldOrphans() error {
	orphans := map[*rebuiltStream][]commitlog.Entry{}
	err := b.scanLog(b.logStart, func(_ uint64, data []byte) error {
		page, err := commitlog.ReadPage(bytes.Clone(data))
		if err != nil {
			return nil //nolint:nilerr // keepLog has dropped it
		}
		_ = page.Each(func(entry *commitlog.Entry, _ int) error { // and this too, if it fails
			stream := b.streams[layout.StreamKeyOf(entry.Device, entry.Lane)]
			if stream != nil && stream.orphans > 0 && stream.orphans == stream.unaccounted && b.isOrphan(stream, entry) {
				entry.Detach(stream.Device, nil)
				orphans[stream] = append(orphans[stream], *entry)
			}
			return nil
		})
		return nil
	})
	for stream, entries := range orphans {
		for len(entries) > 0 && err == nil {
			entries, err = b.foldSomeOrphans(stream, entries)
		}
	}
	return err
}

// foldSomeOrphans makes one block of the leading entries, up to the next block that the stream has,
// and returns the rest.
func (b *rebuilder) foldSomeOrphans(stream *rebuiltStream, entries []commitlog.Entry) ([]commitlog.Entry, error) {
	stretch, count := block.Header{FirstSeq: entries[0].FirstSeq}, 0
	for taken := (load{}); count < len(entries) && !taken.fills(1); count++ {
		stretch.LastSeq = entries[count].LastSeq
		if _, free := stream.held.find(&stretch); !free {
			break
		}
		taken.add(entries[count].Events, entries[count].Readings, entries[count].Weight)
	}
	if count == 0 {
		return entries[1:], nil
	}
	events, err := new(commitlog.Decoder).Events(entries[:count])
	if err != nil {
		return entries[count:], nil //nolint:nilerr // they count as lost
	}
	stretch.LastSeq = entries[count-1].LastSeq
	stream.held.claim(&stretch)
	b.nextBlock++
	if err := b.putAnew(stream.key, b.nextBlock-1, events); err != nil {
		return nil, err
	}
	return entries[count:], b.flush(stepBytes)
}

// tracesOfPages describes the entries of what look like pages of the commit log. Any origin may be what took the
// damage, so each trace has the span of its whole page. What cannot be read of a page makes a trace with no device.
func tracesOfPages(data []byte) (traces []*block.Header) {
	var decoder commitlog.Decoder
	for _, page := range commitlog.FindPages(data) {
		contents := page.Contents()
		unnamed := contents.Events
		_ = page.Each(func(entry *commitlog.Entry, _ int) error { // which fails where the page ends
			outline, err := decoder.Outline(entry)
			if err != nil || !isName(entry.Device) {
				return nil //nolint:nilerr // the next entry may be sound
			}
			trace := &block.Header{
				Device: intern(entry.Device), FirstSeq: entry.FirstSeq, LastSeq: entry.LastSeq,
				Events: entry.Events, EventSpan: contents.EventSpan.Union(outline.EventSpan),
			}
			for _, c := range outline.Columns {
				trace.Columns = append(trace.Columns, block.Column{Resource: intern(c.Resource), Span: trace.EventSpan})
			}
			traces, unnamed = append(traces, trace), unnamed-entry.Events
			return nil
		})
		if unnamed > 0 && uint64(unnamed) <= page.LastSeq() {
			traces = append(traces, &block.Header{LastSeq: page.LastSeq(), Events: unnamed, EventSpan: contents.EventSpan})
		}
	}
	return traces
}
