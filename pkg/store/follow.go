package store

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// FollowLimits bound one call of Follow. One event is returned whatever its size.
type FollowLimits struct {
	Events int
	// Bytes is roughly the memory that the events may take.
	Bytes int64
	// NoIDs leaves the ids of events and readings out, which is quicker.
	NoIDs bool
}

// readingOverhead is the memory that a decoded reading takes beside its text.
const readingOverhead = 224

// Follow returns, in commit order, every stored event with a sequence in
// (after, through]. Call it again with through, until that is LastSeq; a call
// over deleted data returns none. Merges do not affect it, and its cost does
// not grow with the history. It needs a view of all devices.
func (v *View) Follow(after uint64, limits FollowLimits) (events []*event.Event, through uint64, err error) {
	after = min(max(after, v.segments[0].after), v.lastSeq)
	through = min(after+uint64(limits.Events), v.lastSeq)
	if through == after {
		return nil, through, nil
	}
	var refs []Ref
	var bytes int64
	// share is what a block would add if its events were evenly spread over its sequences.
	share := func(ref Ref) int64 {
		wanted := float64(min(through, ref.LastSeq)-max(after+1, ref.FirstSeq)+1) / float64(ref.LastSeq-ref.FirstSeq+1)
		return int64(wanted * float64(ref.Weight+ref.Readings*readingOverhead))
	}
	collect := v.live(func(ref Ref) error {
		if ref.LastSeq <= after || ref.FirstSeq > through {
			return nil
		}
		for refs, bytes = append(refs, ref), bytes+share(ref); bytes > limits.Bytes && through > after+1; {
			through, bytes = after+(through-after)*3/4, 0
			refs = slices.DeleteFunc(refs, func(ref Ref) bool { return ref.FirstSeq > through })
			for _, ref := range refs {
				bytes += share(ref)
			}
		}
		return nil
	})
	for i := 0; i < len(v.segments) && err == nil; i++ {
		err = v.eachInSegment(i, after, through, collect)
	}
	if err == nil {
		err = v.eachInTail(after, through, collect)
	}
	for i := 0; i < len(refs) && err == nil; i++ {
		events, err = v.appendBetween(events, refs[i], after, through, block.Parts{NoEventIDs: limits.NoIDs, NoReadingIDs: limits.NoIDs})
	}
	slices.SortFunc(events, func(a, b *event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, through, err
}

// appendBetween appends a block's events with a sequence in (after, through].
func (v *View) appendBetween(dst []*event.Event, ref Ref, after, through uint64, parts block.Parts) ([]*event.Event, error) {
	b, err := v.Open(ref)
	if err != nil {
		return nil, err
	}
	seqs := b.Seqs(0, b.Events)
	for from := 0; from < len(seqs); from++ {
		to := from
		for to < len(seqs) && after < seqs[to] && seqs[to] <= through {
			to++
		}
		if to > from {
			events, err := b.Decode(from, to, parts)
			if err != nil {
				return nil, err
			}
			dst, from = pointersTo(dst, events), to
		}
	}
	return dst, nil
}

// Segment is a closed stretch of commit order, for whoever frees the oldest data.
type Segment struct {
	LastSeq uint64
	Bytes   int64
}

// Segments lists the closed segments, oldest first.
func (v *version) Segments() (closed []Segment) {
	for _, g := range v.segments[:len(v.segments)-1] {
		closed = append(closed, Segment{g.through, g.bytes})
	}
	return closed
}
