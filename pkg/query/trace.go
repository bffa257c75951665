package query

import (
	"math"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store/read"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// tracing asks for the timeline of one series in a span, with as much around it as its verdicts depend on.
type tracing struct {
	series  *series
	meaning meaning.Series
	span    event.Span
	// changes is how many changes of value are needed to either side.
	changes int
	maxGap  time.Duration
	// aggregate, unless nil, sifts and converts the readings, and takes those in its span.
	aggregate *filler

	// traced, unless nil, gets each rollup that has a course, with the last number before it or nil.
	traced func(b *rollup.Bucket, previous *meaning.Sample)

	// visit is the timeline's. end, unless nil, gets the last sample and the rhythm at its time.
	visit func([]meaning.Sample)
	end   func(*meaning.Sample, meaning.Rhythm)
	// holding gets the series' device and outages before the first visit, and
	// is told of the time after its last reading.
	holding *meaning.Holding
}

// isState reports whether a value type names states, and not amounts.
func isState(valueType string) bool {
	class, _ := event.ClassOf(valueType)
	return class == event.Boolean || class == event.Other
}

// trace reads the timeline. It returns the time in which the series had a value, or should have had one.
func (r *reader) trace(t *tracing, catalog *meaning.Catalog) (reached event.Span, err error) {
	s := t.series
	live, err := r.isLive(s, &t.meaning)
	if err != nil {
		return reached, err
	}
	t.holding.Device = t.meaning.Device
	if live {
		t.holding.Outages = catalog.Outages()
	}
	feed := feed{reader: r, tracing: t, timeline: &r.timeline}
	r.timeline.Reset()
	r.timeline.Series = t.meaning
	r.timeline.IsState = isState(s.Type)
	r.timeline.MaxGap = t.maxGap
	r.timeline.Visit = t.visit
	if err := feed.run(); err != nil {
		return reached, err
	}

	last, rhythm, ok := r.timeline.End()
	if !ok {
		return s.Span, nil
	}
	// The few samples that stand for rollups may show no rhythm, and the last value would then hold for ever.
	traced, wasPolled := feed.lastRollup.PolledRhythm()
	if wasPolled && feed.lastRollup.LastAt == last.Time && t.meaning.Sampling == meaning.Unknown {
		rhythm = traced
	}
	if t.end != nil {
		t.end(&last, rhythm)
	}
	isOpenEnded := t.span.End == event.Always.End
	hasEnded := !live && (isOpenEnded || last.Time < t.span.Start && rhythm.Sampling == meaning.Polled)
	if last.Time < s.Span.End || hasEnded {
		return s.Span, nil
	}
	return s.Span.Union(t.holding.Tail(&r.timeline, &last, rhythm, t.span.End)), nil
}

// feed is the pointSink that gives a timeline a series' readings and rollups, in order of time.
type feed struct {
	*reader
	*tracing
	timeline *meaning.Timeline

	// near is the span with the readings around it that decide its rhythm.
	near     event.Span
	rollups  rollupQueue
	column   *read.Column
	previous *read.Column // the one before column

	lastRollup rollup.Bucket
}

func (f *feed) run() error {
	usesRollups := f.aggregate != nil && f.aggregate.usesRollups(f.series)
	near, far, err := f.surroundings(f.series, f.span, f.changes, usesRollups)
	if err != nil {
		return err
	}
	f.near = near
	f.rollups = rollupQueue{view: f.view, series: f.series, left: event.Never}
	if usesRollups {
		f.rollups.left = far.Intersection(f.series.rolled.Span)
	}
	if err := f.read(f.series, far, f); err != nil {
		return err
	}
	f.addRollupsUpTo(event.Always.End)
	return f.rollups.err
}

func (*feed) needsOrder() bool { return true }

func (f *feed) enter(column *read.Column) { f.column = column }

func (*feed) ignores(event.Span, *event.Summary) bool { return false }

func (*feed) takesHours(event.Span) bool { return false }

func (*feed) takesUntil(origin int64) int64 { return origin }

// summary takes a far block in which the value never changes, as of a counter that stood still for months.
func (f *feed) summary(span event.Span, s event.Summary) bool {
	if span.Overlaps(f.near) || !isConstant(&s) || f.aggregate == nil || f.aggregate.Keep != nil {
		return false
	}
	f.addRollupsUpTo(span.Start)
	f.addRollup(new(rollup.Of(span, s, f.column.Units)), f.column.Type)
	return true
}

func isConstant(s *event.Summary) bool { return s.Count == 0 || s.Min.Compare(s.Max) == 0 }

func (f *feed) points(p *read.Points) {
	if f.aggregate != nil {
		f.aggregate.points(p)
	}
	for from := 0; from < len(p.Times); {
		to := from + countThrough(p.Times[from:], f.addRollupsUpTo(p.Times[from]))
		f.addPoints(p, from, to)
		from = to
	}
}

func (f *feed) addPoints(p *read.Points, from, to int) {
	bits := bitsOf(p.Type)
	if p.Exact == nil {
		if !p.Integer {
			bits = 0
		}
		f.timeline.AddAll(p.Times[from:to], p.Values[from:to], bits)
		return
	}
	for i := from; i < to; i++ {
		if math.IsNaN(p.Values[i]) {
			f.timeline.Add(meaning.NoNumber(p.Times[i]))
		} else {
			f.timeline.Add(meaning.NewSample(p.Times[i], p.Exact[i], bits))
		}
	}
}

// bitsOf gives the width of the integers that stand for a type's values.
func bitsOf(valueType string) uint8 {
	if class, bits := event.ClassOf(valueType); class != event.Other && class != event.Real {
		return uint8(bits)
	}
	return 64
}

// addRollupsUpTo adds the rollups that begin by some time. It returns the time up to which no other begins.
func (f *feed) addRollupsUpTo(time int64) (clearUntil int64) {
	for {
		next := f.rollups.peek()
		switch {
		case next == nil:
			return event.Always.End
		case startOf(next) > time:
			return startOf(next) - 1
		}
		f.addRollup(next, f.series.rolled.Type)
		f.rollups.drop()
	}
}

// addRollup stands for readings that are not at hand by their first, their extremes, their mean and their last.
func (f *feed) addRollup(sent *rollup.Bucket, valueType string) {
	b := f.aggregate.units.rollup(*sent, false)
	lastTime, previous := f.timeline.Last()
	switch {
	case b.Count == 0:
		f.timeline.Add(meaning.NoNumber(startOf(sent)))
		return
	case b.FirstAt < lastTime: // it came late, into time that another rollup stands for
		return
	case b.IsTraced && f.traced != nil:
		f.traced(&b, previous)
	}
	f.lastRollup = b
	if b.LastAt < f.aggregate.Start {
		f.aggregate.units.before = f.aggregate.units.units
	}
	add := func(time int64, n event.Number) { f.timeline.Add(meaning.NewSample(time, n, bitsOf(valueType))) }
	add(b.FirstAt, b.First)
	if b.Count > 2 {
		// A counter that did not only rise is taken to have fallen once, from its
		// highest to its lowest, just after its first.
		at := b.FirstAt
		if b.Max.Compare(b.Last) > 0 {
			at = min(b.FirstAt+1, b.LastAt)
			add(at, b.Max)
		}
		if b.Min.Compare(b.First) < 0 {
			at = min(b.FirstAt+1, b.LastAt)
			add(at, b.Min)
		}
		steps := int32(min(b.Count-1, math.MaxInt32))
		f.timeline.Add(meaning.Sample{Time: at, Value: b.EvenLevel(f.aggregate.Linear), Steps: steps})
	}
	if b.Count > 1 || b.LastAt > b.FirstAt {
		add(b.LastAt, b.Last)
	}
}
