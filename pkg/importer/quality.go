package importer

import (
	"slices"
	"strings"

	"golang.org/x/text/width"
)

// flagBadQuality marks a reading that its file calls bad.
const flagBadQuality = "bad-quality"

var (
	qualityName = lazyPattern(`(quality|qualität|validity)(code|flag)?$`)
	// 192 and 216 are OPC's codes for good.
	goodCode  = lazyPattern(`(?i)^(good.*|ok|valid|true|192|216)$`)
	badCode   = lazyPattern(`(?i)^(bad|uncertain|invalid|error|fault|false|stale|questionable)`)
	opcStatus = lazyPattern(`(?i)^(good|bad|uncertain)`)
)

// quality is a column that says which rows are bad.
type quality struct {
	index int
	// of is the one column that it speaks of, or -1 for all.
	of int
	// codes are the first that the column has, and good those that mark a good row.
	codes, good []string
	// isPlain says that each code is plainly good or bad, so that good is not needed.
	isPlain bool
}

// findQualities takes a column such as "quality" for all values, and one such as "flow quality" for the column "flow".
func (t *table) findQualities() error {
	if given := t.options.QualityColumn; given == none || t.ours {
		return nil
	} else if given != "" {
		index, err := t.given("quality-column", given)
		t.qualities = []*quality{{index: index, of: -1}}
		return err
	}
	for _, i := range t.freeColumns() {
		name := plainName(t.names[i])
		subject := qualityName().ReplaceAllString(name, "")
		if t.isStatusOfValues(i) {
			subject = ""
		}
		if subject == name {
			continue
		}
		of := slices.IndexFunc(t.names, func(other string) bool { return subject != "" && plainName(other) == subject })
		isOfAll := slices.Contains([]string{"", "opc", "data"}, subject)
		if (of >= 0 || isOfAll) && (t.isLong() || len(t.freeColumns()) > 1) {
			t.qualities = append(t.qualities, &quality{index: t.take(i), of: of})
		}
	}
	return nil
}

// isStatusOfValues tells a long table's column of Good and Bad from the status of a machine.
func (t *table) isStatusOfValues(column int) bool {
	if !t.isLong() || !oneOf("status", "statuscode")(plainName(t.names[column])) {
		return false
	}
	cells := t.sampled(column)
	return len(cells) > 0 && countOf(cells, opcStatus().MatchString) == len(cells)
}

func (t *table) qualityOf(column int) (found *quality) {
	for _, q := range t.qualities {
		if q.of == column || q.of < 0 && found == nil {
			found = q
		}
	}
	return found
}

func (q *quality) observe(code string) {
	code = width.Fold.String(code)
	if code != "" && len(q.codes) < mostNamed && !slices.Contains(q.codes, code) {
		q.codes = append(q.codes, strings.Clone(code))
	}
}

// settle learns which codes are good. A bare number says nothing: 0 is good in OPC UA, and bad in OPC DA.
func (q *quality) settle(name string, options *Options) error {
	isPlain := func(code string) bool { return goodCode().MatchString(code) || badCode().MatchString(code) }
	hasGoodCode := slices.ContainsFunc(q.codes, goodCode().MatchString)
	switch {
	case len(options.Good) > 0:
		q.good = options.Good
	case countOf(q.codes, isPlain) == len(q.codes), hasGoodCode && len(q.codes) < mostNamed:
		q.isPlain = true
	case strings.Contains(plainName(name), "validity") && slices.Contains(q.codes, "1"):
		q.good = []string{"1"}
	case len(q.codes) == 1:
		q.good = q.codes
	default:
		question := ask("the column %q has the codes %.20q, and does not say which is good", name, q.codes)
		for _, code := range q.codes[:min(len(q.codes), 4)] {
			question = question.offer("to flag all other rows", "good", code)
		}
		return question.offer("to store the column like any other", "quality-column", none)
	}
	if bad := slices.DeleteFunc(slices.Clone(q.codes), func(code string) bool { return !q.isBad(code) }); len(bad) > 0 {
		options.note("Rows whose %q is one of %.20q are flagged, and stay out of aggregates (see --good)", name, bad)
	} else {
		options.note("The column %q marks no row as bad, and is left out (see --quality-column)", name)
	}
	return nil
}

func (q *quality) isBad(code string) bool {
	code = width.Fold.String(code)
	if q.isPlain {
		return code != "" && !goodCode().MatchString(code)
	}
	return code != "" && !slices.Contains(q.good, code)
}
