package influx

import (
	"strconv"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// warnOfGroup says what the engine's figures rest on.
func (t *table) warnOfGroup(g *query.Group) {
	if g.RollupWidth > 0 {
		t.out.warn("rollups of %v stand for expired readings up to %s", g.RollupWidth, t.timeText(g.Rollups.End))
	}
	t.warnOfGaps(g.Gaps)
	if g.Glitches.Count > 0 {
		t.out.warn("%s has %s at %s, left out of its counter",
			t.name(), firstOf(g.Glitches, "glitch", "glitches"), t.timeText(g.Glitches.Spans[0].Start))
	}
	if g.Resets.Count > 0 {
		t.out.warn("%s has %s at %s, where the counter restarted or was replaced",
			t.name(), firstOf(g.Resets, "reset", "resets"), t.timeText(g.Resets.Spans[0].Start))
	}
}

func (t *table) warnOfGaps(gaps query.Incidents) {
	if gaps.Count == 0 {
		return
	}
	lack := "no value is known"
	if t.subqueries == nil && t.byValue() {
		lack += " that meets the condition"
	}
	t.out.warn("%s has %s from %s to %s, in which %s",
		t.name(), firstOf(gaps, "gap", "gaps"), t.timeText(gaps.Spans[0].Start), t.timeText(gaps.Spans[0].End), lack)
}

// firstOf gives "a gap" or "3 gaps, the first".
func firstOf(incidents query.Incidents, one, several string) string {
	if incidents.Count == 1 {
		return "a " + one
	}
	return strconv.FormatInt(incidents.Count, 10) + " " + several + ", the first"
}

func (t *table) warnOfText() {
	if !t.warnedOfText {
		t.warnedOfText = true
		t.out.warn("%s", notForText(t.name()))
	}
}

// warnOfExpired says so if readings of the span are left only in rollups, which a reduction does not see.
func (t *table) warnOfExpired(span event.Span) error {
	if !t.hasRollups() {
		return nil
	}
	q := query.Aggregation{Filter: t.filter(span), Combine: true, Functions: []query.Function{query.Count}}
	return t.engine.Aggregate(t.ctx, q, func(g *query.Group) error {
		if g.RollupWidth > 0 {
			t.out.warn("readings of %s up to %s have expired, and this statement cannot use their rollups",
				t.name(), t.timeText(g.Rollups.End))
		}
		return nil
	})
}
