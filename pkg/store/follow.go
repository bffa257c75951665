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
	s := v.newStretch(after, limits.Events)
	err = v.eachInStretch(s, nil, func(ref Ref) { s.add(ref, part{ref: &ref}, limits.Bytes) })
	for i := 0; i < len(s.parts) && err == nil; i++ {
		err = v.eachBetween(*s.parts[i].ref, s.after, s.through, limits.parts(nil), func(run []event.Event) { events = pointersTo(events, run) })
	}
	slices.SortFunc(events, func(a, b *event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, s.through, err
}

func (l FollowLimits) parts(reuse *block.Buffers) block.Parts {
	return block.Parts{NoEventIDs: l.NoIDs, NoReadingIDs: l.NoIDs, Reuse: reuse}
}

// stretch is the sequences in (after, through], and the blocks that may hold them.
type stretch struct {
	after, through uint64
	parts          []part
	bytes          int64
}

type part struct {
	ref         *Ref // for Follow
	lot         *lot // for a Sweep
	first, last uint64
	bytes       int64
}

func (v *version) newStretch(after uint64, events int) *stretch {
	after = min(max(after, v.segments[0].after), v.lastSeq)
	return &stretch{after: after, through: min(after+uint64(events), v.lastSeq)}
}

// share is the memory that a block would add if its events were evenly spread over its sequences.
func (s *stretch) share(p *part) int64 {
	return int64(float64(min(s.through, p.last)-max(s.after+1, p.first)+1) / float64(p.last-p.first+1) * float64(p.bytes))
}

// add takes in a block, and shortens the stretch to the limit.
func (s *stretch) add(ref Ref, p part, limit int64) {
	p.first, p.last, p.bytes = ref.FirstSeq, ref.LastSeq, int64(ref.Weight+ref.Readings*readingOverhead)
	s.parts, s.bytes = append(s.parts, p), s.bytes+s.share(&p)
	for s.bytes > limit {
		if !s.shorten() {
			return
		}
	}
}

// shorten takes a quarter off, and reports false if there is only one sequence left.
func (s *stretch) shorten() bool {
	if s.through <= s.after+1 {
		return false
	}
	s.through, s.bytes = s.after+(s.through-s.after)*3/4, 0
	s.parts = slices.DeleteFunc(s.parts, func(p part) bool { return p.first > s.through })
	for i := range s.parts {
		s.bytes += s.share(&s.parts[i])
	}
	return true
}

// eachInStretch visits the stretch's blocks, of some streams or, if that is nil, of all. visit may shorten it.
func (v *View) eachInStretch(s *stretch, wanted func(streamKey) bool, visit func(Ref)) (err error) {
	if s.through == s.after {
		return nil
	}
	collect := v.live(func(ref Ref) error {
		if ref.LastSeq > s.after && ref.FirstSeq <= s.through {
			visit(ref)
		}
		return nil
	})
	for i := 0; i < len(v.segments) && err == nil; i++ {
		err = v.eachInSegmentOf(wanted, i, s.after, s.through, collect)
	}
	if err != nil {
		return err
	}
	return v.eachInTail(wanted, s.after, s.through, collect)
}

// reusedReadings is about how many readings are decoded into reused buffers at once.
const reusedReadings = 1024

// eachBetween visits a block's events with a sequence in (after, through], in runs.
func (v *View) eachBetween(ref Ref, after, through uint64, parts block.Parts, visit func([]event.Event)) error {
	b, err := v.Open(ref)
	if err != nil {
		return err
	}
	seqs, longest := b.Seqs(0, b.Events), b.Events
	if parts.Reuse != nil {
		longest = max(1, b.Events*reusedReadings/b.Readings)
	}
	for from := 0; from < len(seqs); {
		to := from
		for to < len(seqs) && to-from < longest && after < seqs[to] && seqs[to] <= through {
			to++
		}
		if to > from {
			parts.Reuse.Reset()
			events, err := b.Decode(from, to, parts)
			if err != nil {
				return err
			}
			visit(events)
		}
		from = max(to, from+1)
	}
	return nil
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
