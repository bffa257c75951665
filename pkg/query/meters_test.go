package query_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// These tests simulate what a plant really used, show it on a meter with faults, and compare the answer with the truth.

const (
	meterSeeds = 6
	meterPolls = 2200 // three days
	meterPoll  = 2 * time.Minute
	anHour     = int64(time.Hour)
	aDay       = 24 * anHour
)

var firstPoll = time.Date(2025, 3, 3, 0, 0, 40, 0, time.UTC).UnixNano()

// poll is one reading of a simulated meter. Amounts are in the meter's smallest unit.
type poll struct {
	time  int64
	used  int64 // in truth, since the first poll
	shown int64
	// fault names what is wrong with the reading, which then tells nothing of the truth.
	fault string
	// hidden says that nobody could tell from the readings what was used since the last true one.
	hidden bool
}

type simulatedMeter struct {
	*storetest.Random
	valueType string
	// lowest and highest are what the meter can show. rate is about what it counts in a poll.
	lowest, highest, rate int64
	polls                 []poll
}

// newMeter simulates steady, heavy-tailed and idle stretches on a meter without faults.
func newMeter(seed uint64, valueTypes ...string) *simulatedMeter {
	m := &simulatedMeter{Random: storetest.NewRandom(seed, 0), highest: math.MaxUint32}
	m.valueType = storetest.Pick(m.Random, valueTypes...)
	m.rate = storetest.Pick[int64](m.Random, 2, 10, 50)
	var used int64
	for len(m.polls) < meterPolls {
		step := storetest.Pick(m.Random, m.steadyStep, m.steadyStep, m.heavyStep, func() int64 { return 0 })
		for range 20 + m.IntN(150) {
			at := firstPoll + int64(len(m.polls))*int64(meterPoll) + m.Int64N(1e9)
			m.polls = append(m.polls, poll{time: at, used: used})
			used += step()
		}
	}
	start := 2_000_000 + m.Int64N(1e9)
	switch m.valueType {
	case "Uint16":
		m.highest = math.MaxUint16
	case "Int16":
		m.lowest, m.highest = math.MinInt16, math.MaxInt16
	case "Uint32":
		start = math.MaxUint32 - m.Int64N(used+1)
	}
	m.showFrom(0, start)
	return m
}

func (m *simulatedMeter) steadyStep() int64 { return m.rate + m.Int64N(m.rate) }

// heavyStep is mostly small, and now and then up to a hundred times the rate.
func (m *simulatedMeter) heavyStep() int64 {
	return int64(float64(m.rate) * min(math.Pow(1-m.Float64(), -0.9)-0.8, 100))
}

// showFrom sets the meter at poll i, from where it counts on and wraps.
func (m *simulatedMeter) showFrom(i int, value int64) {
	for j := i; j < len(m.polls); j++ {
		m.polls[j].shown = m.lowest + (value+m.polls[j].used-m.polls[i].used-m.lowest)%(m.highest-m.lowest+1)
	}
}

// spoil adds a fault every 30 to 90 polls.
func (m *simulatedMeter) spoil() {
	for i := 40; i < len(m.polls)-100; i += 30 + m.IntN(60) {
		switch m.IntN(12) {
		case 0:
			m.restart(i)
		case 1:
			m.polls = slices.Delete(m.polls, i, i+1+m.IntN(60))
		default:
			i = m.misread(i)
			if m.IntN(3) == 0 { // faults come in bursts
				i = m.misread(i + m.IntN(3))
			}
		}
	}
	m.markHidden()
}

// restart lets the meter count from 0 after poll i-1, if that shows as a fall which no wrap or dropout explains.
func (m *simulatedMeter) restart(i int) {
	before := m.polls[i-1]
	step := m.polls[i].used - before.used
	next := i
	for next+1 < len(m.polls) && m.polls[next].used == m.polls[i].used {
		next++
	}
	leapsBack := m.polls[next].used-before.used >= max(before.shown*3/4, 4*m.rate)
	if step < min(2*m.rate, before.shown*3/4) && before.shown < m.highest-200*m.rate && !leapsBack {
		m.showFrom(i, step)
	}
}

// misread spoils some readings from poll i on, and returns the poll after them.
func (m *simulatedMeter) misread(i int) int {
	fault := storetest.Pick(m.Random, "jitter", "dropout", "spike", "overshoot", "text")
	count := 1
	if fault == "dropout" || fault == "text" {
		count = storetest.Pick(m.Random, 1, 1, 3, 25)
	}
	for j := i; j < i+count; j++ {
		p := &m.polls[j]
		shown := p.shown
		switch fault {
		case "jitter":
			shown -= p.used - m.polls[j-1].used + 1
		case "dropout":
			shown = 0
		case "spike":
			shown = storetest.Pick(m.Random, m.highest, shown+(m.highest-shown)/2)
		case "overshoot":
			shown += m.rate * (200 + m.Int64N(200))
		}
		if fault == "text" || m.canBeTold(fault, shown, p.shown) {
			p.shown, p.fault = shown, fault
		}
	}
	return i + count
}

// canBeTold reports whether a false value differs from what the meter might really have shown.
func (m *simulatedMeter) canBeTold(fault string, shown, truth int64) bool {
	if shown < m.lowest || shown > m.highest {
		return false
	}
	isFarFromZero := max(truth, -truth) > 20*m.rate
	if fault == "jitter" || !isFarFromZero && shown < math.MaxInt32 {
		return isFarFromZero
	}
	apart := max(shown-truth, truth-shown)
	return min(apart, m.highest-m.lowest-apart) >= 200*m.rate
}

// markHidden finds the wraps and restarts that came with more than a steady step, which look like another meter.
func (m *simulatedMeter) markHidden() {
	last := m.polls[0]
	for i := range m.polls {
		p := &m.polls[i]
		if p.fault == "" {
			p.hidden = p.shown-last.shown != p.used-last.used && !m.isSteadyAround(i)
			last = *p
		}
	}
}

func (m *simulatedMeter) isSteadyAround(i int) bool {
	for j := max(i-12, 1); j < min(i+12, len(m.polls)); j++ {
		step := m.polls[j].used - m.polls[j-1].used
		if step < m.rate || step >= 2*m.rate {
			return false
		}
	}
	return true
}

// deliver stores the readings in a new store. Some batches come late.
func (m *simulatedMeter) deliver(t *testing.T) *store.Store {
	var events []*event.Event
	for i, p := range m.polls {
		reading := event.Reading{Origin: p.time, Resource: "total", Type: m.valueType, Value: fmt.Sprint(p.shown)}
		if m.valueType == "Float64" {
			reading.Value = strconv.FormatFloat(float64(p.shown)/1000, 'f', 3, 64)
		}
		if p.fault == "text" {
			reading.Type, reading.Value = "String", "unavailable"
		}
		readings := []event.Reading{reading}
		events = append(events, &event.Event{ID: fmt.Sprint(i), Device: "meter", Origin: p.time, Readings: readings})
	}
	batches := slices.Collect(slices.Chunk(events, 300))
	late := m.IntN(len(batches))
	batches = append(slices.Delete(slices.Clone(batches), late, late+1), batches[late])
	s := storetest.Open(t)
	for _, batch := range batches {
		_, err := s.Commit(batch)
		require.NoError(t, err)
	}
	return s
}

// bill is an answer, in the meter's smallest unit.
type bill struct {
	rises            map[int64]float64 // by the bucket's start
	total            float64
	glitches, resets int64
}

func (m *simulatedMeter) ask(t *testing.T, s *store.Store, span event.Span, interval int64) bill {
	q := query.Aggregation{Filter: event.Filter{Span: span}, Functions: []query.Function{query.Increase}}
	if interval > 0 {
		q.Interval = query.Every(time.Duration(interval), 0, nil)
	}
	answer := bill{rises: map[int64]float64{}}
	require.NoError(t, query.New(s).Aggregate(t.Context(), q, func(g *query.Group) error {
		answer.glitches, answer.resets = g.Glitches.Count, g.Resets.Count
		for i := range g.Buckets {
			number, _ := query.Increase.Of(&g.Buckets[i])
			rise := number.Float64()
			if m.valueType == "Float64" {
				rise *= 1000
			}
			answer.rises[g.Buckets[i].Start] = rise
			answer.total += rise
		}
		return nil
	}))
	return answer
}

// bounds gives the least and the most that can have been used in a span, going by the true readings.
func (m *simulatedMeter) bounds(span event.Span) (least, most float64) {
	last := m.polls[0]
	for _, p := range m.polls[1:] {
		if p.fault != "" {
			continue
		}
		if span.Overlaps(event.Span{Start: last.time, End: p.time}) {
			most += float64(p.used - last.used)
		}
		if span.Has(last.time) && span.Has(p.time) && !p.hidden {
			least += float64(p.used - last.used)
		}
		last = p
	}
	return least, most
}

// requireTruth checks each hour and the whole, and that neither the range asked nor merging changes a figure.
func (m *simulatedMeter) requireTruth(t *testing.T) bill {
	const rounding = 0.01
	s := m.deliver(t)
	hours := m.ask(t, s, event.Always, anHour)
	for start := firstPoll - firstPoll%anHour; start < m.polls[len(m.polls)-1].time; start += anHour {
		hour := event.Span{Start: start, End: start + anHour - 1}
		least, most := m.bounds(hour)
		rise := hours.rises[start]
		if rise < least-rounding || rise > most+rounding {
			t.Fatalf("a rise of %.0f, and not %.0f to %.0f: %s %s", rise, least, most, m.valueType, m.describe(hour))
		}
	}
	least, most := m.bounds(event.Always)
	require.InDelta(t, (least+most)/2, hours.total, (most-least)/2+rounding)

	require.NoError(t, s.Settle())
	require.Equal(t, hours, m.ask(t, s, event.Always, anHour), "after merging")
	require.InDelta(t, hours.total, m.ask(t, s, event.Always, 0).total, rounding)
	for start, rise := range m.ask(t, s, event.Always, aDay).rises {
		require.InDelta(t, rise, m.ask(t, s, event.Span{Start: start, End: start + aDay - 1}, anHour).total, rounding)
	}
	for start, rise := range hours.rises {
		cut := start + m.Int64N(anHour-1)
		early := m.ask(t, s, event.Span{Start: start, End: cut}, 0)
		late := m.ask(t, s, event.Span{Start: cut + 1, End: start + anHour - 1}, 0)
		require.InDelta(t, rise, early.total+late.total, rounding, "an hour that is asked for in two parts")
	}
	return hours
}

// describe lists the changes in and around a span, each false one with the first letter of its fault.
func (m *simulatedMeter) describe(span event.Span) string {
	const around = 12
	var before, within, after []string
	for _, p := range slices.CompactFunc(slices.Clone(m.polls), func(a, b poll) bool { return a.shown == b.shown }) {
		text := fmt.Sprintf("%d%.1s", p.shown, p.fault)
		switch {
		case p.time < span.Start:
			before = append(before, text)
		case p.time <= span.End:
			within = append(within, text)
		default:
			after = append(after, text)
		}
	}
	return fmt.Sprint(before[max(0, len(before)-around):], within, after[:min(around, len(after))])
}

// plainRule adds up each rise, and counts from 0 after each fall.
func (m *simulatedMeter) plainRule() (total float64) {
	for i := 1; i < len(m.polls); i++ {
		rise := m.polls[i].shown - m.polls[i-1].shown
		if rise < 0 {
			rise = m.polls[i].shown
		}
		total += float64(rise)
	}
	return total
}

func forMeterSeeds(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := range storetest.Cases(uint64(meterSeeds)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed) })
	}
}

func TestAMeterWithFaultsGivesWhatWasUsed(t *testing.T) {
	forMeterSeeds(t, func(t *testing.T, seed uint64) {
		m := newMeter(seed, "Float64", "Int64", "Uint32", "Uint16", "Int16")
		m.spoil()
		require.Positive(t, m.requireTruth(t).glitches)
	})
}

func TestAMeterThatFailsEveryFewPollsForDaysGivesWhatWasUsed(t *testing.T) {
	forMeterSeeds(t, func(t *testing.T, seed uint64) {
		m := newMeter(seed, "Int64")
		falseValue := storetest.Pick[int64](m.Random, 0, -9999, math.MaxUint32)
		for i := 1; i < len(m.polls)-4; i += 2 + m.IntN(2) {
			m.polls[i].shown, m.polls[i].fault = falseValue, "dropout"
		}
		require.Zero(t, m.requireTruth(t).resets)
	})
}

func TestACleanMeterWithSurgesGivesThePlainTotal(t *testing.T) {
	forMeterSeeds(t, func(t *testing.T, seed uint64) {
		m := newMeter(seed, "Float64", "Int64")
		for range 5 {
			surge := m.rate * storetest.Pick[int64](m.Random, 30, 1000, 100_000)
			for i := 1 + m.IntN(len(m.polls)-1); i < len(m.polls); i++ {
				m.polls[i].used += surge
				m.polls[i].shown += surge
			}
		}
		answer := m.requireTruth(t)
		require.InDelta(t, m.plainRule(), answer.total, 0.01)
		require.Zero(t, answer.glitches+answer.resets)
	})
}

func TestABatchCounterIsNotTakenForGlitches(t *testing.T) {
	forMeterSeeds(t, func(t *testing.T, seed uint64) {
		m := newMeter(seed, "Float64", "Int64", "Uint32")
		m.showFrom(0, 0)
		longest := storetest.Pick(m.Random, 4, 12, 60)
		for i := 5; i < len(m.polls); i += 3 + m.IntN(longest) {
			m.restart(i)
		}
		m.markHidden()
		require.Zero(t, m.requireTruth(t).glitches)
	})
}
