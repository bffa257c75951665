package store

import (
	"errors"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// FollowLimits bound a Sweep. It takes one event whatever its size.
type FollowLimits struct {
	Events int
	// Bytes is roughly the memory that the events may take.
	Bytes int64
	// NoIDs leaves the ids of events and readings out, which is quicker.
	NoIDs bool
}

// readingOverhead is the memory that a decoded reading takes beside its text.
const readingOverhead = 224

// FirstAfter returns the first stored event after a sequence, without its ids, or nil. It needs a view of all devices.
func (v *View) FirstAfter(after uint64) (first *event.Event, err error) {
	for stride := 1; first == nil && err == nil && after < v.lastSeq; stride = min(16*stride, 1<<24) {
		s := v.newStretch(after, stride)
		after = s.through
		err = v.eachInStretch(s, func(ref Ref) error {
			err := v.eachBetween(ref, s.after, s.through, block.Parts{NoEventIDs: true, NoReadingIDs: true}, func(run []event.Event) {
				for i := range run {
					if run[i].Seq <= s.through {
						first, s.through = &run[i], run[i].Seq-1
					}
				}
			})
			if err == nil && s.through == s.after {
				return errFound
			}
			return err
		})
	}
	if errors.Is(err, errFound) {
		err = nil
	}
	return first, err
}

var errFound = errors.New("found")

// stretch is the sequences in (after, through], and the blocks that may hold them.
type stretch struct {
	after, through uint64
	parts          []part
	bytes          int64
}

type part struct {
	lot         *lot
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

// add takes in a part, and shortens the stretch to the limit.
func (s *stretch) add(p part, limit int64) {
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

// eachInStretch visits the stretch's blocks. visit may shorten it.
func (v *View) eachInStretch(s *stretch, visit func(Ref) error) (err error) {
	if s.through == s.after {
		return nil
	}
	collect := v.live(func(ref Ref) error {
		if ref.LastSeq > s.after && ref.FirstSeq <= s.through {
			return visit(ref)
		}
		return nil
	})
	for i := 0; i < len(v.segments) && err == nil; i++ {
		err = v.eachInSegment(i, s.after, s.through, collect)
	}
	if err != nil {
		return err
	}
	return v.eachRecent(v.Streams, recentFilter{event.Always, s.after, s.through}, orFail(collect))
}

// readingsAtOnce is about how many readings are decoded in one run.
const readingsAtOnce = 1024

// eachBetween visits a block's events with a sequence in (after, through], in runs.
func (v *View) eachBetween(ref Ref, after, through uint64, parts block.Parts, visit func([]event.Event)) error {
	b, err := v.Open(ref)
	if err != nil {
		return err
	}
	seqs, longest := b.Seqs(0, b.Events), max(1, b.Events*readingsAtOnce/b.Readings)
	for from := 0; from < len(seqs); {
		to := from
		for to < len(seqs) && to-from < longest && after < seqs[to] && seqs[to] <= through {
			to++
		}
		if to > from {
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
