package config

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var leadingDays = regexp.MustCompile(`^([0-9.]+)([dw])(.*)$`)

// ParseDuration reads a length of time that is not negative, as Go writes it or with days or weeks first: 30d, 1d12h, 2w.
func ParseDuration(text string) (time.Duration, error) {
	count, hoursEach, rest := "0", int64(24), strings.ReplaceAll(text, " ", "")
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		count, rest = match[1], cmp.Or(match[3], "0")
		if match[2] == "w" {
			hoursEach *= 7
		}
	}
	hours, countErr := time.ParseDuration(count + "h")
	others, err := time.ParseDuration(rest)
	if countErr != nil || err != nil || others < 0 || int64(hours) > int64(math.MaxInt64-others)/hoursEach {
		return 0, fmt.Errorf("%q is not a duration such as 500ms, 10s, 5m, 12h or 30d", text)
	}
	return time.Duration(hoursEach*int64(hours)) + others, nil
}

// parseSize refuses a comma, which may stand for a decimal point or between thousands.
func parseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size such as 500KiB, 64MiB or 1.5GiB", text)
	}
	return int64(size), nil
}
