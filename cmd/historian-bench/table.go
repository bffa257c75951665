package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// figure is one measurement. Its name gives the unit.
type figure struct {
	name  string
	value float64
	// moreIsBetter turns the ratio over.
	moreIsBetter bool
}

func milliseconds(name string, d time.Duration) figure {
	return figure{name: name + ", ms", value: d.Seconds() * 1000}
}

// each is the time that one of many takes.
func each(name string, d time.Duration, count int64) figure {
	return figure{name: name + ", µs", value: d.Seconds() * 1e6 / float64(count)}
}

func mebibytes(name string, bytes int64) figure {
	return figure{name: name + ", MiB", value: float64(bytes) / (1 << 20)}
}

// column holds the figures of one thing measured.
type column struct {
	name    string
	figures []figure
}

// print writes a Markdown table with a row for each figure of the first column.
// Every further column comes with a ratio: how many times better the first is.
func (b *bench) print(title string, columns ...column) {
	rows := [][]string{{title, columns[0].name}}
	for _, c := range columns[1:] {
		rows[0] = append(rows[0], c.name, "ratio")
	}
	for _, first := range columns[0].figures {
		row := []string{first.name, formatFigure(first.value)}
		for _, c := range columns[1:] {
			other := math.NaN()
			if i := slices.IndexFunc(c.figures, func(f figure) bool { return f.name == first.name }); i >= 0 {
				other = c.figures[i].value
			}
			ratio := other / first.value
			if first.moreIsBetter {
				ratio = 1 / ratio
			}
			row = append(row, formatFigure(other), formatFigure(ratio))
		}
		rows = append(rows, row)
	}
	fmt.Fprint(b.out, "\n", markdown(rows))
}

// formatFigure keeps three digits, or all those before the point.
func formatFigure(v float64) string {
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return "-"
	case v >= 99.95 || v == 0:
		return humanize.Comma(int64(math.Round(v)))
	}
	return fmt.Sprintf("%#.3g", v)
}

func markdown(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for n, row := range rows {
		fmt.Fprintf(&text, "| %-*s |", widths[0], row[0])
		for i, cell := range row[1:] {
			fmt.Fprintf(&text, " %*s |", widths[i+1], cell)
		}
		if n == 0 {
			fmt.Fprintf(&text, "\n|%s|", strings.Repeat("-", widths[0]+2))
			for _, width := range widths[1:] {
				fmt.Fprintf(&text, "%s:|", strings.Repeat("-", width+1))
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}
