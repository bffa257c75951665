package config

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// longUnits are those that Go lacks, largest first. A year is 365 days, and twelve months make a year.
var longUnits = []struct {
	symbol string
	hours  int64
}{{"y", 365 * 24}, {"mo", 365 * 24 / 12}, {"w", 7 * 24}, {"d", 24}}

// ParseDuration reads a length of time that is not negative. It takes Go's units, and before
// them years, months, weeks and days: 90s, 1d12h, 2w, 6mo, 1y.
func ParseDuration(text string) (time.Duration, error) {
	total, ok := addUpUnits(strings.ReplaceAll(text, " ", ""))
	if !ok {
		return 0, fmt.Errorf("%q is not a duration such as 500ms, 10s, 5m (minutes), 12h, 30d, 2w, 6mo or 1y", text)
	}
	return total, nil
}

func addUpUnits(text string) (total time.Duration, ok bool) {
	for _, unit := range longUnits {
		count, rest, found := strings.Cut(text, unit.symbol)
		if !found {
			continue
		}
		// Go reads the count as hours, which keeps a fraction exact.
		part, err := time.ParseDuration(count + "h")
		most := int64(math.MaxInt64-total) / unit.hours
		if err != nil || strings.Trim(count, "0123456789.") != "" || int64(part) > most {
			return 0, false
		}
		total += time.Duration(int64(part) * unit.hours)
		text = cmp.Or(rest, "0")
	}
	part, err := time.ParseDuration(text)
	return total + part, err == nil && part >= 0 && part <= math.MaxInt64-total
}

// parseSize refuses a comma, which may stand for a decimal point or between thousands.
func parseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size such as 500KiB, 64MiB or 1.5GiB", text)
	}
	return int64(size), nil
}
