package forward

import (
	"cmp"
	"slices"
)

const mostStretches = 32

// stretch is the sequences above After, up to Through.
type stretch struct {
	After   uint64 `json:"after"`
	Through uint64 `json:"through"`
}

// stretches are in order, and do not touch. Their methods leave them unchanged.
type stretches []stretch

func (list stretches) has(seq uint64) bool {
	return slices.ContainsFunc(list, func(s stretch) bool { return s.After < seq && seq <= s.Through })
}

// with adds a stretch. Once there are too many, the oldest two are joined.
func (list stretches) with(added stretch) (joined stretches) {
	all := append(slices.Clone(list), added)
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Compare(a.After, b.After) })
	for _, s := range all {
		last := len(joined) - 1
		if last >= 0 && s.After <= joined[last].Through {
			joined[last].Through = max(joined[last].Through, s.Through)
		} else if s.After < s.Through {
			joined = append(joined, s)
		}
	}
	if len(joined) > mostStretches {
		joined[1].After = joined[0].After
		return joined[1:]
	}
	return joined
}

// upTo leaves out the sequences after one.
func (list stretches) upTo(last uint64) (kept stretches) {
	for _, s := range list {
		if s.After < last {
			kept = append(kept, stretch{s.After, min(s.Through, last)})
		}
	}
	return kept
}
