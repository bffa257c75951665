package meaning

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Settings holds what the user says about series, under names of the user's choice.
type Settings map[string]Override

// Override says what the series that match its patterns mean. What it leaves empty comes from elsewhere.
type Override struct {
	Device, Resource event.Pattern
	Sampling         string
	Interval         time.Duration
	// Rollover is the value at which a counter shows 0 again.
	Rollover         float64
	Units            string
	Description      string
	Minimum, Maximum string
}

// Validate names the first setting that is wrong.
func (o Override) Validate() error {
	sampling, err := ParseSampling(o.Sampling)
	switch {
	case o.Device == "" && o.Resource == "":
		return errors.New("give a Device pattern, a Resource pattern or both; * matches all")
	case err != nil:
		return fmt.Errorf("Sampling %w", err)
	case o.Interval < 0:
		return errors.New("Interval must not be negative")
	case o.Interval > 0 && sampling == OnChange:
		return errors.New("Interval is for polled series, and Sampling is on-change")
	case !(o.Rollover >= 0 && o.Rollover <= math.MaxUint64):
		return errors.New("Rollover must be a positive number, such as 100000 for a meter with five digits")
	case o.Minimum != "" && parseLimit(o.Minimum) == nil:
		return fmt.Errorf("Minimum is %q; it must be a number", o.Minimum)
	case o.Maximum != "" && parseLimit(o.Maximum) == nil:
		return fmt.Errorf("Maximum is %q; it must be a number", o.Maximum)
	}
	return nil
}

// ParseSampling reads "polled" or "on-change", also as EdgeX spells it. Empty text is Unknown.
func ParseSampling(text string) (Sampling, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(text)) {
	case "":
		return Unknown, nil
	case "polled":
		return Polled, nil
	case "onchange":
		return OnChange, nil
	}
	return Unknown, fmt.Errorf("is %q; it must be polled or on-change", text)
}

// parseLimit returns nil unless the text is a finite number.
func parseLimit(text string) *float64 {
	limit, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(limit) || math.IsInf(limit, 0) {
		return nil
	}
	return &limit
}

// weakestFirst orders the overrides so that the one with the most exact patterns is applied last.
func (s Settings) weakestFirst() []Override {
	var overrides []Override
	for _, name := range slices.Sorted(maps.Keys(s)) {
		overrides = append(overrides, s[name])
	}
	slices.SortStableFunc(overrides, func(a, b Override) int { return cmp.Compare(a.exactness(), b.exactness()) })
	return overrides
}

// exactness counts the characters that the patterns fix.
func (o Override) exactness() int {
	patterns := string(o.Device + o.Resource)
	return len(patterns) - strings.Count(patterns, "*")
}

func (o Override) applyTo(s *Series) {
	sampling, _ := ParseSampling(o.Sampling) // Validate has checked it
	if o.Interval > 0 {
		sampling = Polled
		s.Interval = o.Interval
		s.intervalIsSet = true
	}
	s.Sampling = cmp.Or(sampling, s.Sampling)
	s.Rollover = cmp.Or(o.Rollover, s.Rollover)
	s.setUnits = cmp.Or(o.Units, s.setUnits)
	s.Description = cmp.Or(o.Description, s.Description)
	s.Minimum = cmp.Or(parseLimit(o.Minimum), s.Minimum)
	s.Maximum = cmp.Or(parseLimit(o.Maximum), s.Maximum)
}
