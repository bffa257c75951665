package importer

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

var (
	offsetHint = lazyPattern(`\b(UTC|GMT)([+-]\d\d?(:?\d\d)?)?\b`)
	zoneWord   = lazyPattern(`\b([CEW]ES?T|MES?Z|BST|[ECMP][SD]T|AK[SD]T|A[ECW][SD]T|NZ[SD]T|[HIJK]ST|SGT|MSK|` +
		`(Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[\w/-]+)\b`)
	zoneTitle = lazyPattern(`(?i)^[# ]*(time ?zone|zeitzone|utc offset)[ :=]*`)
)

// timeTitles joins the names and the units of the columns of the time.
func (t *table) timeTitles(units []string) string {
	var titles []string
	for _, column := range t.timeColumns() {
		titles = append(titles, cellAt(t.names, column), cellAt(units, column))
	}
	return strings.Join(titles, " ")
}

// findZone takes an offset from the header. Any other word of a zone is kept for a question.
func (t *table) findZone(units []string) *time.Location {
	titles := t.timeTitles(units)
	hint := offsetHint().FindString(titles)
	if zone, err := ParseZone(hint); hint != "" && err == nil {
		t.hasStatedZone = true
		return zone
	}
	t.zoneHint = cmp.Or(zoneWord().FindString(titles), t.zoneInTitles())
	return time.UTC
}

// zoneInTitles finds the zone after, beside or below the words "time zone" in the lines above the header.
func (t *table) zoneInTitles() string {
	for i, row := range t.rows[:max(t.header, 0)] {
		column := slices.IndexFunc(row.cells, zoneTitle().MatchString)
		if column < 0 {
			continue
		}
		after := zoneTitle().ReplaceAllString(row.cells[column], "")
		for _, text := range []string{after, cellAt(row.cells, column+1), cellAt(t.rows[i+1].cells, column)} {
			hint := cmp.Or(zoneWord().FindString(text), offsetHint().FindString(text))
			if hint != "" || isOtherZone(text) {
				return cmp.Or(hint, text)
			}
		}
	}
	return ""
}

// zoneInColumn finds a zone in a column of its own.
func (t *table) zoneInColumn() string {
	column := t.find(oneOf("timezone", "zone", "tz", "utcoffset", "offset"))
	for _, cell := range t.sampled(column) {
		isValue := plainName(t.names[column]) == "offset" && !strings.Contains(cell, ":")
		if !isValue && isOtherZone(cell) {
			return cell
		}
	}
	return ""
}

// isOtherZone reports whether text is a zone whose clocks are not those of UTC.
func isOtherZone(text string) bool {
	zone, err := ParseZone(text)
	if err != nil || zone == time.Local {
		return false
	}
	_, offset := time.Date(2025, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return offset != 0
}

// askAboutZone returns a question if the times would be read as UTC, and the file names another zone.
func (t *table) askAboutZone() error {
	if !t.times.local || t.options.Zone != nil || t.hasStatedZone {
		return nil
	}
	hint := cmp.Or(t.zoneInColumn(), t.zoneHint)
	q := ask("the times state no zone, but the file names %q", hint)
	switch {
	case isOtherZone(hint):
		return q.offerOpen("or the name of the zone, if it has daylight saving", "timezone", hint)
	case zoneWord().MatchString(hint):
		return q.offerOpen("with the zone's own name, or its offset", "timezone", "Europe/Berlin")
	}
	return nil
}
