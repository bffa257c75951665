package importer

import (
	"fmt"
	"slices"
	"strings"
)

const monthWord = `(jan(uary?)?|feb(ruary?)?|mar(ch)?|märz|apr(il)?|ma[iy]|jun[ei]?|jul[iy]?|aug(ust)?|` +
	`sep(t|tember)?|o[ck]t(ober)?|nov(ember)?|de[cz](ember)?)`

// passingWords are what differs between the titles of one meter's exports: dates, times, pages and totals.
var passingWords = lazyPattern(`(?i)^end of.*|\b(page|seite|week|total|sum|rows|records)\W+\d[\d.,]*( of \d+)?|` +
	`\b\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?\b|` +
	`\b(19|20)\d\d([-./]\d\d?){1,2}(T[\d:.]+Z?|\b)|\b\d\d?[-./](\d\d?|` + monthWord + `)[-./](19|20)?\d\d\b|` +
	`((^|:|-|\b(on|from|to)) *\d\d?\.? )?\b` + monthWord + `\b( \d\d?,)?( (19|20)\d\d\b)?`)

// gist is what a title says of its table's source.
func gist(cells []string) string {
	var words []string
	for _, word := range strings.Fields(passingWords().ReplaceAllString(strings.Join(cells, " "), " ")) {
		if strings.Trim(word, "#/-–:,;()") != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// title is a line above the first table's data.
type title struct {
	line int
	gist string
	// headsRows says that it stands below the header, and varies that a later table has another in its place.
	headsRows, varies bool
}

func (t *table) findTitles() {
	if t.ours {
		return
	}
	for i, row := range t.rows {
		headsRows := t.header >= 0 && i > t.header
		if row.line >= t.firstLine || i == t.header || headsRows && len(row.cells) > 1 {
			continue
		}
		t.titles = append(t.titles, title{line: row.line, gist: gist(row.cells), headsRows: headsRows})
	}
}

// stack follows, in one pass, the titles of tables that stand one below the other.
type stack struct {
	*table
	// gap is the latest rows that are no data.
	gap []sampleRow
	// present has what stands for each title above the present table.
	present []string
}

func (t *table) newStack() *stack {
	s := &stack{table: t}
	for _, first := range t.titles {
		s.present = append(s.present, first.gist)
	}
	return s
}

func (s *stack) addToGap(r *row) {
	if len(s.gap) == sampleRows {
		s.gap = s.gap[1:]
	}
	s.gap = append(s.gap, sampleRow{r.line, slices.Clone(r.cells)})
}

// closeGap is called for each row of data. It returns the lines above it that are titles.
func (s *stack) closeGap() (lines []int, err error) {
	if len(s.gap) == 0 {
		return nil, nil
	}
	gap := s.gap
	s.gap = nil
	var unknown []witness
	var repeated []string
	hasHeader := false
	for _, row := range gap {
		text := gist(row.cells)
		switch {
		case s.isHeader(row.cells):
			hasHeader = true
		case slices.ContainsFunc(s.titles, func(first title) bool { return first.gist == text }):
			repeated = append(repeated, text)
			lines = append(lines, row.line)
		case s.isPreamble(row.cells):
		case len(row.cells) > 1 && s.names[s.time] != "" && cellAt(row.cells, s.time) == s.names[s.time]:
			return nil, fmt.Errorf("line %d begins a table with other columns; save each table in a file of its own",
				row.line)
		case text != "":
			unknown = append(unknown, witness{row.line, text})
		}
	}
	// Titles are paired from the last one up, since a footer may stand above them.
	for i, first := range slices.Backward(s.titles) {
		if slices.Contains(repeated, first.gist) {
			s.present[i] = first.gist
			continue
		}
		if len(unknown) == 0 {
			continue
		}
		other := unknown[len(unknown)-1]
		if !hasHeader && !first.headsRows && firstWord(other.text) != firstWord(first.gist) {
			continue // a remark
		}
		if s.options.Titles == "" && !s.rowsNameDevices() {
			return nil, askAboutTitles(first, other)
		}
		s.titles[i].varies = true
		s.present[i] = other.text
		unknown = unknown[:len(unknown)-1]
		lines = append(lines, other.line)
	}
	return lines, nil
}

func (t *table) rowsNameDevices() bool { return t.device >= 0 || !t.isLong() && len(t.keys) > 0 }

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return word
}

func askAboutTitles(first title, other witness) error {
	return ask("the file has tables under different titles, %.60q on line %d and %.60q on line %d",
		first.gist, first.line, other.text, other.line).
		offer("for a device for each title", "titles", "split").
		offer("if they are all of one device", "titles", "join")
}

// deviceTitle is what --titles split adds to the present table's device. It is whole once the survey is done.
func (s *stack) deviceTitle() (name string) {
	if s.options.Titles != "split" {
		return ""
	}
	for i, first := range s.titles {
		if first.varies {
			name = joinNames(name, s.present[i])
		}
	}
	return name
}
