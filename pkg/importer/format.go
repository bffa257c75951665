package importer

import (
	"strings"
	"sync"
	"time"
)

// Each part of a --time-format, with how Go spells it in full and with no leading zero.
var formatParts = [...][3]string{
	{"%Y", "2006", "2006"}, {"%y", "06", "06"}, {"%m", "01", "1"}, {"%d", "02", "2"}, {"%j", "002", "__2"},
	{"%b", "Jan", "Jan"}, {"%B", "January", "January"}, {"%a", "Mon", "Mon"}, {"%A", "Monday", "Monday"},
	{"%H", "15", "15"}, {"%I", "03", "3"}, {"%M", "04", "4"}, {"%S", "05", "5"}, {"%f", "999999999", "999999999"},
	{"%p", "PM", "PM"}, {"%z", "Z0700", "Z07:00"},
}

var (
	letterMinutes = lazyPattern(`(?i)(hh[^a-z]?)mm`)
	letterParts   = strings.NewReplacer(
		"YYYY", "%Y", "yyyy", "%Y", "YY", "%y", "yy", "%y", "MMM", "%b", "MM", "%m", "mm", "%m",
		"DD", "%d", "dd", "%d", "HH", "%H", "hh", "%H", "SSS", "%f", "SS", "%S", "ss", "%S")
)

// lastFormat keeps the layouts of the format in use, which is read for every row.
var lastFormat struct {
	sync.Mutex
	format  string
	layouts [2]string
}

// layoutsOf takes a format in the style of strftime, of a spreadsheet, or of Go.
func layoutsOf(format string) [2]string {
	lastFormat.Lock()
	defer lastFormat.Unlock()
	if format == lastFormat.format {
		return lastFormat.layouts
	}
	lastFormat.format = format
	if !strings.Contains(format, "%") {
		format = letterParts.Replace(letterMinutes().ReplaceAllString(format, "${1}%M"))
	}
	layouts := [2]string{format, format}
	for _, part := range formatParts {
		layouts[0] = strings.ReplaceAll(layouts[0], part[0], part[1])
		layouts[1] = strings.ReplaceAll(layouts[1], part[0], part[2])
	}
	lastFormat.layouts = layouts
	return layouts
}

func parseFormatted(text, format string) (stamp, bool) {
	if clock := strings.LastIndexByte(text, ' ') + 1; strings.HasSuffix(format, " %H%M") && len(text)-clock < 4 {
		text = text[:clock] + "0000"[len(text)-clock:] + text[clock:] // loggers write 00:05 as the number 5
	}
	for _, layout := range layoutsOf(format) {
		if at, err := time.Parse(layout, text); err == nil && at.Year() > 0 {
			s := stampOf(at)
			_, s.offset = at.Zone()
			s.hasOffset = strings.Contains(layout, "07") || strings.HasSuffix(layout, "Z")
			return s, true
		}
	}
	return stamp{}, false
}
