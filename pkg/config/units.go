package config

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var leadingDays = regexp.MustCompile(`^([0-9.]+)d(.*)$`)

// ParseDuration reads a length of time that is not negative, as Go writes it or with days first: 30d, 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	hours, rest := "0", strings.ReplaceAll(text, " ", "")
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		hours, rest = match[1]+"h", match[2]
		if rest == "" {
			rest = "0"
		}
	}
	days, daysErr := time.ParseDuration(hours) // a 24th of their length
	others, err := time.ParseDuration(rest)
	if daysErr != nil || err != nil || others < 0 || days > (math.MaxInt64-others)/24 {
		return 0, fmt.Errorf("%q is not a duration such as 500ms, 10s, 5m, 12h or 30d", text)
	}
	return 24*days + others, nil
}

// parseSize refuses a comma, which may stand for a decimal point or between thousands.
func parseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size such as 500KiB, 64MiB or 1.5GiB", text)
	}
	return int64(size), nil
}
