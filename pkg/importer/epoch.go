package importer

import (
	"strconv"
	"time"
)

// The times that a number may stand for when no unit is given: from 1990 to 2100, in seconds.
const earliestEpoch, latestEpoch = 631_152_000, 4_102_444_800

var epochUnits = map[string]int64{"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}

// parseEpoch reads a number of units since 1970. With no unit, the number's size tells it.
func parseEpoch(text, unit string) (origin int64, ok bool) {
	whole, fraction, ok := splitDecimal(text)
	if !ok {
		return 0, false
	}
	size := epochUnits[unit]
	for guess := int64(1e9); size == 0 && guess > 0; guess /= 1000 {
		if seconds := whole / (1e9 / guess); seconds >= earliestEpoch && seconds < latestEpoch {
			size = guess
		}
	}
	return whole*size + int64(billionths(fraction))*size/1e9, size != 0 && whole < 9e18/size
}

// parseSerial reads a spreadsheet's days since 1899. They are seldom exact, so it rounds as the spreadsheet shows them.
func parseSerial(text string) (stamp, bool) {
	days, fraction, ok := splitDecimal(text)
	if !ok || days < 61 || days > 1e5 {
		return stamp{}, false
	}
	step := time.Second
	if len(fraction) >= 9 {
		step = time.Millisecond
	}
	midnight := time.Date(1899, 12, 30+int(days), 0, 0, 0, 0, time.UTC)
	at := midnight.Add(time.Duration(billionths(fraction)) * secondsPerDay).Round(step)
	return stampOf(at), true
}

func splitDecimal(text string) (whole int64, fraction string, ok bool) {
	digits, rest := leading(text, isDigit)
	if rest != "" && (rest[0] == '.' || rest[0] == ',') {
		fraction, rest = leading(rest[1:], isDigit)
	}
	if digits == "" || rest != "" {
		return 0, "", false
	}
	whole, err := strconv.ParseInt(digits, 10, 64)
	return whole, fraction, err == nil
}
