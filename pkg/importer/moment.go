package importer

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// moment is a parsed time cell: a stamp, or else an origin.
type moment struct {
	stamp
	origin int64
}

var errNoTime = errors.New("is not a date and time")

func parseMoment(text string, options *Options) (m moment, err error) {
	ok := false
	switch {
	case options.TimeFormat != "":
		m.stamp, ok = parseFormatted(text, options.TimeFormat)
		if !ok {
			return m, errNoTime
		}
	case options.TimeUnit == "excel":
		m.stamp, ok = parseSerial(text)
	case options.TimeUnit != "":
		m.origin, ok = parseEpoch(text, options.TimeUnit)
	}
	if ok {
		return m, nil
	}
	m.stamp, ok = parseStamp(text)
	if ok && m.orders != 0 {
		return m, nil
	}
	if origin, ok := parseEpoch(text, ""); ok {
		return moment{origin: origin}, nil
	}
	m.stamp, ok = startOfSpan(text)
	if !ok {
		return m, errNoTime
	}
	return m, nil
}

// parseInstant reads a time that needs no others to be understood.
func parseInstant(text string, zone *time.Location) (int64, error) {
	m, err := parseMoment(text, &Options{})
	if err != nil || m.orders != 0 && m.orders != settled {
		return 0, errNoTime
	}
	times := timeline{clock: localClock{zone: zone}}
	origin, _, err := times.instants(text, &m)
	return origin, err
}

// isDate tells a time that is written as a date from a number that may be one.
func isDate(text string, m *moment) bool {
	return m.orders != 0 && (m.dotted || strings.Trim(text, "0123456789.,") != "")
}

// startOfSpan reads "2025-03-14 08:00 to 09:00" and the like.
func startOfSpan(text string) (stamp, bool) {
	for _, mark := range [...]string{" to ", " bis ", " - ", "–", "~", "/"} {
		first, second, found := strings.Cut(text, mark)
		if !found {
			continue
		}
		start, startOK := parseStamp(strings.TrimSpace(first))
		end, endOK := parseStamp(strings.TrimSpace(second))
		if startOK && endOK && start.orders != 0 && (end.orders != 0 || start.hasClock) {
			if !start.hasOffset && start.zoneName == "" { // the end may state the zone of both
				start.offset, start.hasOffset, start.zoneName = end.offset, end.hasOffset, end.zoneName
			}
			return start, true
		}
	}
	return stamp{}, false
}

var clockSpan = lazyPattern(`^(.*\d:\d\d) ?[-–] ?(\d\d?:\d\d)$`)

// startOfClockSpan cuts 08:00-08:15 to 08:00, where the end is not to be taken for an offset.
func startOfClockSpan(text string) string {
	if parts := clockSpan().FindStringSubmatch(text); parts != nil {
		return parts[1]
	}
	return text
}

// isClock reports whether text is a time of day, or a span of two.
func isClock(text string) bool {
	if !strings.Contains(text, ":") {
		return false
	}
	s, ok := parseStamp(startOfClockSpan(text))
	return ok && s.orders == 0
}

// atClock joins a date and a time of day. A spreadsheet may have added midnight to the date.
func atClock(date, clock string) string {
	if clock == "" {
		return date
	}
	date, _, _ = strings.Cut(strings.Replace(date, " 00:00", " 0:00", 1), " 0:00")
	return strings.TrimSpace(date + " " + clock)
}

func stampOf(at time.Time) stamp {
	return stamp{
		date: [3]int{at.Year(), int(at.Month()), at.Day()}, orders: settled,
		seconds: at.Hour()*3600 + at.Minute()*60 + at.Second(), nanoseconds: at.Nanosecond(), hasClock: true,
	}
}

// noTimeError is a question about a cell that is no time.
type noTimeError struct{ *QuestionError }

func (q noTimeError) Unwrap() []error { return []error{q.QuestionError, errNoTime} }

func notATime(text string) error {
	if isFraction(text) && strings.ContainsAny(text, "eE") {
		return fmt.Errorf("the time %q has lost digits, as a spreadsheet shortens large numbers; save it in full", text)
	}
	if isNumber(text) {
		return ask("the time %q is a number of no clear unit", text).
			offer("for a spreadsheet's days", "time-unit", "excel").
			offerOpen("or ms, us or ns since 1970", "time-unit", "s").
			offerOpen("with the file's own format, if it is a date", "time-format", "%y%m%d%H%M%S")
	}
	return noTimeError{ask("%.60q %v", text, errNoTime).
		offerOpen("with the file's own format", "time-format", "%d/%m/%Y %H:%M")}
}
