package store

import "slices"

// longestRun is how many headers of one shelf are cached.
const longestRun = 8

// A run is all the blocks in some places of a shelf, in order. Once it is cached, it never changes.
type run struct {
	places
	revision uint64 // see Stream
	listed   []listedRef
}

type listedRef struct {
	Ref
	at Position
}

// each is eachOnShelf as far as the run reaches. It returns the places that are left.
func (r *run) each(wanted places, direction Direction, visit func(listedRef) error) (left places, err error) {
	switch {
	case direction == Ascending && r.has(wanted.low):
		left = places{r.high, wanted.high}
	case direction == Descending && r.low.Before(wanted.high) && !r.high.Before(wanted.high):
		left = places{wanted.low, r.low}
	default:
		return wanted, nil
	}
	for i := 0; i < len(r.listed) && err == nil; i++ {
		l := &r.listed[i]
		if direction == Descending {
			l = &r.listed[len(r.listed)-1-i]
		}
		if wanted.has(l.at) {
			err = visit(*l)
		}
	}
	return left, err
}

// joinedTo returns both runs as one if they meet and are short enough, and else r. other may be nil.
func (r *run) joinedTo(other *run) *run {
	if other == nil {
		return r
	}
	first, second := other, r
	if second.low.Before(first.low) {
		first, second = second, first
	}
	if first.high.Before(second.low) || !first.high.Before(second.high) {
		return r
	}
	rest := slices.DeleteFunc(slices.Clone(second.listed), func(l listedRef) bool { return first.has(l.at) })
	if len(first.listed)+len(rest) > longestRun {
		return r
	}
	return &run{places{first.low, second.high}, r.revision, slices.Concat(first.listed, rest)}
}

func (r *run) footprint() (bytes int) {
	const perRef = 96
	for _, l := range r.listed {
		bytes += perRef + l.Footprint() + len(l.body)
	}
	return bytes
}
