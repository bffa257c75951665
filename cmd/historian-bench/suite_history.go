package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/event"
)

var historySuite = suite{
	name: "history", about: "raw points, aggregates and latest values beside VictoriaMetrics and InfluxDB; use -readings 10M",
	workloads: "C", run: runHistory,
}

const day = 24 * time.Hour

// question is asked of every database in its own language.
type question struct {
	device, resource string // empty for all
	event.Span
	// function is raw or last or, in buckets of every, mean, max or one of meterFunctions.
	function string
	every    time.Duration
	// interval is the time between a series' readings.
	interval time.Duration
}

// points are an answer's values by series, and then by time in milliseconds.
// The series is the device and resource for last, the device for meterFunctions, and otherwise empty.
type points map[string]map[int64]float64

func (p points) add(series string, milliseconds int64, value float64) {
	if p[series] == nil {
		p[series] = map[int64]float64{}
	}
	p[series][milliseconds] = value
}

// dialect is a way to ask a database.
type dialect struct {
	name string
	url  func(question) string
	read func(question, []byte) (points, error)
}

type historyQuery struct {
	name string
	make func(*rand.Rand) question
}

// tolerance is the share by which two databases' answers may differ. VictoriaMetrics keeps twelve digits.
// For meterFunctions, each database has its own way with the readings at the two ends of a bucket.
func (q question) tolerance() float64 {
	if q.isOfMeters() {
		return 3 * float64(q.interval) / float64(q.every)
	}
	return 1e-9
}

func historyQueries(d dataset) []historyQuery {
	length := time.Duration(d.rounds) * d.Interval
	some := func(function string, every, long time.Duration) func(*rand.Rand) question {
		return func(random *rand.Rand) question {
			step := max(every, d.Interval)
			start := d.Start + int64(step)*random.Int64N(int64(max(length-long, 0)/step)+1)
			e := d.Event(random.Int64N(d.Round()))
			q := question{
				device: e.Device, resource: e.Readings[random.IntN(len(e.Readings))].Resource,
				Span: event.Span{Start: start, End: start + int64(long) - 1}, function: function, every: every,
			}
			if every == day {
				q.device = ""
			}
			return q
		}
	}
	return []historyQuery{
		{"1,000 raw points", some("raw", 0, 1000*d.Interval)},
		{"1-minute means over a day", some("mean", time.Minute, day)},
		{"Hourly means over a month", some("mean", time.Hour, 30*day)},
		{"Daily maximum of all devices over a month", some("max", day, 30*day)},
		{"Daily mean of all devices over a month", some("mean", day, 30*day)},
		{"Latest of every series", func(*rand.Rand) question {
			return question{function: "last", Span: event.Span{Start: d.Start + int64(length-5*d.Interval), End: d.Start + int64(length)}}
		}},
	}
}

func runHistory(b *bench, d dataset) error {
	h, d, err := b.startLoaded(d)
	if err != nil {
		return err
	}
	victoria, err := b.loadVictoria(d)
	if err != nil {
		return err
	}
	influx, err := b.loadInflux(d)
	if err != nil {
		return err
	}
	return b.compareDialects(d, historyQueries(d),
		restDialect(h.api), influxDialect("app-historian, InfluxQL", h.url), victoria, influx)
}

// compareDialects prints how long each takes over the queries.
func (b *bench) compareDialects(d dataset, queries []historyQuery, dialects ...dialect) error {
	columns := make([]column, len(dialects))
	for _, query := range queries {
		times, err := b.timeDialects(dialects, query)
		if err != nil {
			return err
		}
		for i, dialect := range dialects {
			columns[i].name, columns[i].figures = dialect.name, append(columns[i].figures, milliseconds(query.name, median(times[i])))
		}
	}
	b.print(humanize.Comma(d.readings())+" readings", columns...)
	return nil
}

// warmUp is how long each database answers other questions first, so that it has its files open and its memory in use.
const warmUp = 300 * time.Millisecond

// timeDialects has each answer the same -repeats questions.
func (b *bench) timeDialects(dialects []dialect, query historyQuery) ([][]time.Duration, error) {
	times, random := make([][]time.Duration, len(dialects)), rand.New(rand.NewPCG(1, 2))
	questions, answers := make([]question, b.repeats), make([]points, b.repeats)
	for i := range questions {
		questions[i] = query.make(random)
	}
	for i, dialect := range dialects {
		replies := make([]bytes.Buffer, b.repeats)
		times[i] = make([]time.Duration, b.repeats)
		var reply bytes.Buffer
		runtime.GC() // or collecting what the last check left would compete with the database
		for began := time.Now(); time.Since(began) < warmUp; {
			if _, err := b.request(http.MethodGet, dialect.url(query.make(random)), &reply); err != nil {
				return nil, err
			}
		}
		for j, q := range questions {
			var err error
			if times[i][j], err = b.request(http.MethodGet, dialect.url(q), &reply); err != nil {
				return nil, err
			}
			replies[j].Write(reply.Bytes())
		}
		for j, q := range questions {
			got, err := dialect.read(q, replies[j].Bytes())
			if i == 0 {
				answers[j] = got
			}
			if err = cmp.Or(err, samePoints(answers[j], got, q.tolerance())); err != nil {
				return nil, fmt.Errorf("%s: wrong answer to GET %s: %w", dialect.name, dialect.url(q), err)
			}
		}
	}
	return times, nil
}

// samePoints takes an empty answer as wrong.
func samePoints(want, got points, tolerance float64) error {
	if len(got) != len(want) || len(got) == 0 {
		return fmt.Errorf("%d series, where app-historian has %d", len(got), len(want))
	}
	for _, series := range slices.Sorted(maps.Keys(want)) {
		if !maps.EqualFunc(want[series], got[series], func(a, b float64) bool { return math.Abs(a-b) <= tolerance*(1+math.Abs(a)) }) {
			return fmt.Errorf("series %q is %.200s, where app-historian has %.200s", series, fmt.Sprint(got[series]), fmt.Sprint(want[series]))
		}
	}
	return nil
}
