package query

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// A Condition judges a device's numbers from low to high, so that the extremes of
// a block can settle it unread. Of a single number it must say None or All.
type Condition func(device string, low, high event.Number) Share

// Share is how many of some numbers a Condition keeps.
type Share int

// The shares, in order. Some also stands for not knowing.
const (
	None Share = iota
	Some
	All
)

// of judges the numbers that s describes. A nil Condition keeps all.
func (c Condition) of(device string, s *event.Summary) Share {
	if c == nil || s.Count == 0 {
		return All
	}
	return c(device, s.Min, s.Max)
}

// sift takes the numbers that the condition refuses out of p.
func (c Condition) sift(device string, p *read.Points) {
	for i := 0; i < len(p.Values) && c != nil; i++ {
		if n := p.Number(i); !math.IsNaN(p.Values[i]) && c(device, n, n) == None {
			p.Values[i] = math.NaN()
		}
	}
}
