package store

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Repaired says what Repair found and did.
type Repaired struct {
	// Problems is empty if the store was sound.
	Problems []error
	// Aside is the folder with copies of the damaged files, if there were any.
	Aside string
	// Lost is by device and then time. It holds what any record, or remnant of one, still tells of.
	Lost []Loss
	// Events and Readings are what the store holds now. LastArrival is when the last of them came.
	Events, Readings int64
	LastArrival      time.Time
}

// Loss is a number of events, somewhere within a span of origins.
type Loss struct {
	Device string // empty if the name is lost too
	Span   event.Span
	Events int64
	// Rollups, in place of Events, counts readings that had been rolled up.
	Rollups int64
}

// joinSeconds is how close two losses of a device are when they are listed as one.
const joinSeconds = 60

func isName(text string) bool {
	return text != "" && len(text) < 1<<10 && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// tracesIn finds what look like block headers and entries of the commit log in bytes that failed their
// checksum. They are never trusted as data, but they tell whose events were there.
func tracesIn(data []byte) (traces []*block.Header) {
	traces = tracesOfPages(data)
	for at := range data {
		const longestHeader = 64 << 10
		rest := data[at:min(len(data), at+longestHeader)]
		if r := record.NewReader(rest); !isName(r.Text()) {
			continue
		}
		r := record.NewReader(rest)
		h := block.ReadHeader(&r)
		if r.Err() != nil || uint64(h.Events-1) > h.LastSeq-h.FirstSeq {
			continue
		}
		// The damage may lie in a column's name.
		named := slices.DeleteFunc(h.Columns, func(c block.Column) bool { return !isName(c.Resource) || !isName(c.Type) })
		if 2*len(named) < len(h.Columns) {
			continue
		}
		r = record.NewReader(bytes.Clone(rest[:len(rest)-len(r.Rest())]))
		traces = append(traces, block.ReadHeader(&r))
	}
	return traces
}

// stretches are the commit sequences that some blocks cover, in order and apart.
type stretches []event.Span

// claim adds a block's, unless another has some of them.
func (s *stretches) claim(h *block.Header) bool {
	at, free := s.find(h)
	if free {
		*s = slices.Insert(*s, at, seqsOf(h))
	}
	return free
}

func (s stretches) find(h *block.Header) (at int, free bool) {
	seqs := seqsOf(h)
	at, _ = slices.BinarySearchFunc(s, seqs.Start, func(held event.Span, start int64) int { return cmp.Compare(held.End, start) })
	return at, at == len(s) || !s[at].Overlaps(seqs)
}

func seqsOf(h *block.Header) event.Span {
	return event.Span{Start: int64(h.FirstSeq), End: int64(h.LastSeq)}
}

// settleLosses names the blocks that were seen but not saved, and then what the old totals still miss.
func (b *rebuilder) settleLosses(seen []*block.Header) []Loss {
	byDevice := map[string][]*rebuiltStream{}
	for _, stream := range b.streams {
		byDevice[stream.Device] = append(byDevice[stream.Device], stream)
	}
	// A large block comes before the entries that were folded into it.
	slices.SortFunc(seen, func(x, y *block.Header) int { return cmp.Compare(y.Events, x.Events) })
	for _, h := range seen {
		if h.Device == "" {
			if h.LastSeq >= min(b.tailSeq, b.foldedSeq+1) { // or else the page had been folded
				b.lost = append(b.lost, Loss{Span: h.EventSpan, Events: int64(h.Events)})
			}
			continue
		}
		// A trace's first name may be the one that took the damage.
		resource := h.Columns[max(0, slices.IndexFunc(h.Columns, func(c block.Column) bool { return isName(c.Resource) }))].Resource
		at := slices.IndexFunc(byDevice[h.Device], func(s *rebuiltStream) bool { return s.resources[resource] })
		if at < 0 {
			stream := &rebuiltStream{resources: map[string]bool{resource: true}}
			at, byDevice[h.Device] = len(byDevice[h.Device]), append(byDevice[h.Device], stream)
		}
		if stream := byDevice[h.Device][at]; h.LastSeq > b.purged && stream.held.claim(h) {
			b.lose(stream, h, h.Span(), h.Events)
		}
	}
	for _, stream := range b.streams {
		if stream.unaccounted > 0 {
			b.lost = append(b.lost, Loss{Device: stream.Device, Span: stream.recordedSpan, Events: stream.unaccounted})
		}
	}
	slices.SortFunc(b.lost, func(x, y Loss) int {
		return cmp.Or(cmp.Compare(x.Device, y.Device), cmp.Compare(x.Span.Start, y.Span.Start))
	})
	var joined []Loss
	for _, loss := range b.lost {
		if i := len(joined) - 1; i >= 0 && joined[i].Device == loss.Device && loss.Span.Start/1e9-joined[i].Span.End/1e9 < joinSeconds {
			joined[i] = Loss{loss.Device, joined[i].Span.Union(loss.Span), joined[i].Events + loss.Events, joined[i].Rollups + loss.Rollups}
		} else {
			joined = append(joined, loss)
		}
	}
	return joined
}

func (b *rebuilder) lose(stream *rebuiltStream, h *block.Header, span event.Span, events int) {
	b.lost = append(b.lost, Loss{Device: h.Device, Span: span, Events: int64(events)})
	stream.account(h, events)
}
