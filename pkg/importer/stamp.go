package importer

import (
	"slices"
	"strings"
	"time"
)

// stamp is a date and time as it is written.
type stamp struct {
	// date is year, month and day, or the three numbers as they come if the order is open.
	date [3]int
	// orders are those in which date can be read.
	orders orderSet
	// dotted and namesMonth are as in 14.03.25 and 14-Mar-25.
	dotted, namesMonth bool

	seconds, nanoseconds int // since midnight
	hasClock             bool
	offset               int // seconds east of UTC
	hasOffset            bool
	zoneName             string // such as CET
}

type order uint8

const (
	ymd order = iota
	dmy
	mdy
)

var orderNames = [...]string{"ymd", "dmy", "mdy"}

type orderSet uint8

func (s orderSet) has(o order) bool { return s&(1<<o) != 0 }

// settled is the orders of a date that can be read in only one way, whatever the file's other dates do.
const settled orderSet = 1<<ymd | 1<<dmy | 1<<mdy | 1<<3

// day returns the days since 1970 of the date read in one order, if there is such a day.
func (s *stamp) day(o order) (int64, bool) {
	year, month, day := s.date[0], s.date[1], s.date[2]
	if s.orders != settled {
		switch o {
		case dmy:
			year, day = day, year
		case mdy:
			year, month, day = day, year, month
		case ymd:
		}
	}
	if year < 69 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	if !s.orders.has(o) || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	at := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return at.Unix() / secondsPerDay, day <= 28 || at.Day() == day
}

const secondsPerDay = 24 * 60 * 60

var (
	months   = strings.Fields("january february march april may june july august september october november december")
	weekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// leading splits text after the bytes that fit.
func leading(text string, fits func(byte) bool) (head, rest string) {
	i := 0
	for i < len(text) && fits(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

// atoi reads a few digits.
func atoi(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}

// nameIn returns the number, from 1, of the name that word is short for.
func nameIn(names []string, word string) int {
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
			return i + 1
		}
	}
	return 0
}

// stampReader is a stamp being read: the date's numbers so far, and its month if that was a word.
type stampReader struct {
	stamp
	numbers      [3]string
	count, month int
}

// parseStamp reads a date, a time of day or both. With no date, orders is empty.
func parseStamp(text string) (stamp, bool) {
	var r stampReader
	ok := true
	for ok && text != "" {
		switch {
		case isDigit(text[0]):
			text, ok = r.readDigits(text)
		case isLetter(text[0]):
			text, ok = r.readLetters(text)
		default:
			text, ok = r.readMark(text)
		}
	}
	ok = ok && r.setDate(r.numbers[:r.count], r.month)
	return r.stamp, ok
}

func (r *stampReader) readDigits(text string) (string, bool) {
	digits, rest := leading(text, isDigit)
	hasDate := r.count == 3 || r.count == 2 && r.month != 0
	switch {
	case !r.hasClock && (hasDate || strings.HasPrefix(rest, ":") && len(digits) <= 2):
		return r.readClock(digits, rest)
	case r.count == 0 && slices.Contains([]int{8, 12, 14, 17}, len(digits)) &&
		(digits[:2] == "19" || digits[:2] == "20"):
		r.numbers, r.count = [3]string{digits[:4], digits[4:6], digits[6:8]}, 3
		return text[8:], true
	case r.count == 3 || len(digits) > 4:
		return rest, false
	}
	r.dotted = r.dotted || r.count == 0 && strings.HasPrefix(rest, ".")
	r.numbers[r.count] = digits
	r.count++
	return rest, true
}

func (r *stampReader) readLetters(text string) (string, bool) {
	word, rest := leading(text, isLetter)
	if n := nameIn(months, word); n != 0 && r.month == 0 {
		r.month, r.namesMonth = n, r.count == 1
		return rest, true
	}
	return rest, word == "T" || word == "t" || r.readWord(word)
}

// readMark takes an offset, or what stands between the parts.
func (r *stampReader) readMark(text string) (rest string, ok bool) {
	c := text[0]
	followsDate := r.count >= 2 || r.count == 1 && r.month != 0
	endsLoneClock := r.count == 0 && len(text) <= len("+00:00")
	switch {
	case (c == '+' || c == '-') && r.hasClock && (followsDate || endsLoneClock):
		r.offset, rest, r.hasOffset = cutOffset(text)
		return rest, r.hasOffset
	case r.hasOffset && (c == '[' || c == '('): // the zone's name, after its offset
		return "", true
	case strings.IndexByte(" -/.,_'", c) >= 0 || c == ':' && !r.hasClock:
		return text[1:], true
	}
	rest = strings.TrimLeft(text, "\u00a0\u202f年月日")
	return rest, len(rest) < len(text)
}

func (s *stamp) setDate(numbers []string, month int) bool {
	for i, digits := range numbers {
		s.date[i] = atoi(digits)
	}
	switch {
	case len(numbers) == 0 && month == 0:
		return s.hasClock
	case len(numbers) == 2 && month != 0 && len(numbers[0]) == 4:
		s.date, s.orders = [3]int{s.date[0], month, s.date[1]}, settled
	case len(numbers) == 2 && s.namesMonth && len(numbers[0]) == 2 && len(numbers[1]) == 2:
		s.date, s.orders = [3]int{s.date[0], month, s.date[1]}, 1<<dmy|1<<ymd
	case len(numbers) == 2 && month != 0 && len(numbers[1])%2 == 0:
		s.date, s.orders = [3]int{s.date[1], month, s.date[0]}, settled
	case len(numbers) != 3 || month != 0:
		return false
	case len(numbers[0]) == 4:
		s.orders = settled
	case len(numbers[2]) == 4:
		s.orders = 1<<dmy | 1<<mdy
	case len(numbers[2]) == 2 && len(numbers[0]) == 2:
		s.orders = 1<<dmy | 1<<mdy | 1<<ymd
	case len(numbers[2]) == 2:
		s.orders = 1<<dmy | 1<<mdy
	case len(numbers[2]) == 1 && len(numbers[0]) == 2 && !s.dotted:
		s.orders = 1 << ymd
	default:
		return false
	}
	return true
}

// readClock reads 8:05, 08:05:09.25, 08.05.09, 080509 and the like.
func (s *stamp) readClock(digits, rest string) (string, bool) {
	if len(digits) == len("080509250") {
		digits, rest = digits[:6], "."+digits[6:]+rest
	}
	parts := [3]string{digits}
	count := 1
	if len(digits) == 4 || len(digits) == 6 {
		parts, count = [3]string{digits[:2], digits[2:4], digits[4:]}, len(digits)/2
	}
	isDotted := strings.HasPrefix(rest, ".")
	hasMarks := len(digits) <= 2 && rest != "" && strings.IndexByte(":.-", rest[0]) >= 0
	for first := rest; hasMarks && count < 3 && len(rest) > 1 && rest[0] == first[0] && isDigit(rest[1]); count++ {
		parts[count], rest = leading(rest[1:], isDigit)
	}
	if isDotted && count == 2 && len(parts[1]) == 1 { // 7.5 is not 07:05
		return rest, false
	}
	if count == 3 && len(rest) > 1 && strings.IndexByte(".,:", rest[0]) >= 0 && isDigit(rest[1]) {
		isColon := rest[0] == ':'
		digits, rest = leading(rest[1:], isDigit)
		if isColon && len(digits) < 3 { // 08:05:09:25 may be 25 or 250 milliseconds
			return rest, false
		}
		s.nanoseconds = billionths(digits)
	}
	hour, minute, second := atoi(parts[0]), atoi(parts[1]), atoi(parts[2])
	s.seconds, s.hasClock = hour*3600+minute*60+second, true
	longest := max(len(parts[0]), len(parts[1]), len(parts[2]))
	return rest, longest <= 2 && minute < 60 && second <= 60 && s.seconds <= secondsPerDay
}

// billionths reads the digits after a decimal mark.
func billionths(digits string) int {
	n := atoi(digits[:min(len(digits), 9)])
	for i := len(digits); i < 9; i++ {
		n *= 10
	}
	return n
}

// readWord takes what may stand beside the numbers, other than a month.
func (s *stamp) readWord(word string) bool {
	if word == "Z" {
		s.hasOffset = true
		return true
	}
	switch lower := strings.ToLower(word); lower {
	case "am", "pm", "a", "p":
		if s.seconds >= 13*3600 {
			return lower[0] == 'p'
		}
		s.seconds %= 12 * 3600
		if lower[0] == 'p' {
			s.seconds += 12 * 3600
		}
		return s.hasClock
	case "z", "utc", "gmt":
		s.hasOffset = true
	case "m", "at", "of", "st", "nd", "rd", "th", "uhr":
	default:
		if nameIn(weekdays, word) == 0 {
			s.zoneName = word
			return s.hasClock && len(word) >= 3 && len(word) <= 5 && word == strings.ToUpper(word)
		}
	}
	return true
}

// cutOffset reads +01:00, -0700 or +1 from the start of text.
func cutOffset(text string) (seconds int, rest string, ok bool) {
	hours, rest := leading(text[1:], isDigit)
	minutes := ""
	if len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	} else if strings.HasPrefix(rest, ":") {
		minutes, rest = leading(rest[1:], isDigit)
	}
	seconds = atoi(hours)*3600 + atoi(minutes)*60
	if text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, hours != "" && max(len(hours), len(minutes)) <= 2 && atoi(hours) <= 14 && atoi(minutes) < 60
}
