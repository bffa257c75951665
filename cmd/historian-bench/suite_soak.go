package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/event"
)

var soakSuite = suite{
	name: "soak", about: "-readings (try 100M) under a -quota, with queries running; the last tenth against the first",
	workloads: "B", run: runSoak,
}

const (
	soakParts = 10
	// The checked query asks for one series in the rounds that hold this many readings.
	soakReadings = 100_000
	soakPause    = 25 * time.Millisecond
)

// soakStatus is the part of /status that the soak follows.
type soakStatus struct {
	Counters  struct{ Stored int64 }
	Store     struct{ Events int64 }
	Resources struct{ Goroutines int64 }
	Retention struct {
		MaxSize, TakenThrough int64
		RemovedBySize         struct{ Events int64 }
		Error                 string
	}
}

type soak struct {
	*bench
	h      *historian
	d      dataset
	random *rand.Rand
	rounds int64 // see soakReadings
	// The extremes of the folder since the quota first took something.
	smallest, largest int64
}

func runSoak(b *bench, d dataset) error {
	env := b.env
	b.env = append(slices.Clip(env), "HISTORIAN_RETENTION_MAXSIZE="+b.quota)
	b.atEnd(func() { b.env = env })
	h, err := b.startHistorian("")
	if err != nil {
		return err
	}
	s := &soak{bench: b, h: h, d: d.recent(), random: rand.New(rand.NewPCG(1, 2)), smallest: math.MaxInt64}
	s.rounds = min(max(soakReadings/(d.Round()*d.weight()), 1), pageRows)
	h.stored = func() (int64, error) {
		status, err := s.status()
		return status.Counters.Stored, err
	}
	var parts []column
	for i := range int64(soakParts) {
		figures, err := s.runPart(d.rounds*i/soakParts, d.rounds*(i+1)/soakParts)
		if err != nil {
			return err
		}
		parts = append(parts, column{fmt.Sprint("part ", i+1), figures})
	}
	status, err := s.checkNewest()
	if err != nil {
		return err
	}
	b.print(humanize.Comma(d.readings())+" readings under "+b.quota, parts[soakParts-1], parts[soakParts/2-1], parts[0])
	quota := float64(status.Retention.MaxSize)
	used, err := h.usage()
	b.print("Once the quota was reached", column{h.name, []figure{
		{name: "Smallest folder, % of the quota", value: 100 * float64(s.smallest) / quota},
		{name: "Largest folder, % of the quota", value: 100 * float64(s.largest) / quota},
		{name: "Newest readings held", value: float64(status.Store.Events) * float64(d.Readings)},
		mebibytes("Peak RSS", used.peakRSS),
	}})
	return err
}

func (s *soak) status() (status soakStatus, err error) {
	if err = s.getJSON(s.h.api+"/status", &status); err == nil && status.Retention.Error != "" {
		err = errors.New(status.Retention.Error)
	}
	return status, err
}

// runPart sends the rounds [from, to) while it asks and watches.
func (s *soak) runPart(from, to int64) ([]figure, error) {
	part := s.d
	part.rounds = to
	before, err := s.h.usage()
	if err != nil {
		return nil, err
	}
	sending, done := context.WithCancel(s.ctx)
	var took time.Duration
	sent := make(chan error, 1)
	go func(start time.Time) {
		defer done()
		err := s.publish(s.h.target, part)
		took = time.Since(start)
		sent <- err
	}(time.Now())
	watched, err := s.watch(sending)
	if err := errors.Join(err, <-sent); err != nil {
		return nil, err
	}
	after, err := s.h.usage()
	readings := float64((to - from) * s.d.Round() * int64(s.d.Readings))
	return append([]figure{
		{name: "Readings a second", value: readings / took.Seconds(), moreIsBetter: true},
		{name: "CPU a reading, queries included, µs", value: (after.cpu - before.cpu).Seconds() * 1e6 / readings},
		{name: "Bytes written a reading", value: float64(after.written-before.written) / readings},
		mebibytes("RSS", after.rss),
	}, watched...), err
}

// watch samples the folder and times two queries, again and again.
func (s *soak) watch(sending context.Context) ([]figure, error) {
	var pages, ranges []time.Duration
	var goroutines int64
	for sending.Err() == nil {
		status, err := s.status()
		if err != nil {
			return nil, err
		}
		goroutines = max(goroutines, status.Resources.Goroutines)
		size, err := folderSize(s.h.dir)
		if status.Retention.TakenThrough > 0 {
			s.smallest, s.largest = min(s.smallest, size), max(s.largest, size)
		}
		if stored := status.Counters.Stored/s.d.Round() - s.d.overlap(); err == nil && stored > 0 {
			var page, some time.Duration
			if page, err = s.request(http.MethodGet, s.h.api+"/reading/all?limit=20", new(bytes.Buffer)); err == nil {
				some, err = s.askRounds(max(0, stored-s.rounds), stored)
			}
			pages, ranges = append(pages, page), append(ranges, some)
		}
		if err := errors.Join(err, s.sleep(soakPause)); err != nil {
			return nil, err
		}
	}
	if pages == nil {
		return nil, errors.New("a tenth of -readings went by with no query; send more")
	}
	return []figure{
		{name: "Goroutines, at most", value: float64(goroutines)},
		milliseconds("Newest page", median(pages)), milliseconds(fmt.Sprint("Newest ", s.rounds, " of a series"), median(ranges)),
	}, nil
}

// askRounds times and checks the readings of some series in rounds [from, to).
func (s *soak) askRounds(from, to int64) (time.Duration, error) {
	sample := s.d.Event(s.random.Int64N(s.d.Round()))
	q := query{device: sample.Device, resource: sample.Readings[s.random.IntN(s.d.Readings)].Resource, span: event.Always}
	m := newModel(s.d, q)
	m.span, m.limit = s.d.between(from).Union(s.d.between(to)), s.rounds
	url := fmt.Sprintf("%s/reading/device/name/%s/resourceName/%s/start/%d/end/%d?limit=%d", s.h.api, q.device, q.resource, m.span.Start, m.span.End, m.limit)
	var body bytes.Buffer
	var got reply
	took, err := s.request(http.MethodGet, url, &body)
	if err == nil {
		err = json.Unmarshal(body.Bytes(), &got)
	}
	if err == nil {
		if err = s.h.fidelity.checkList(m, got); err != nil {
			err = fmt.Errorf("wrong answer to GET %s: %w", url, err)
		}
	}
	return took, err
}

// checkNewest holds the store to exactly the events after those that the quota took.
func (s *soak) checkNewest() (status soakStatus, err error) {
	err = s.await("the store to hold just what followed the last purge", time.Minute, func() (bool, error) {
		if err := s.h.settle(); err != nil {
			return false, err
		}
		status, err = s.status()
		taken := status.Retention.TakenThrough
		return status.Store.Events == s.d.events()-taken && status.Retention.RemovedBySize.Events == taken, err
	})
	if err != nil {
		return status, err
	}
	if status.Retention.TakenThrough == 0 {
		return status, errors.New("the quota was never reached; raise -readings or lower -quota")
	}
	oldest := status.Retention.TakenThrough/s.d.Round() + 1 + s.d.overlap()
	_, err = s.askRounds(oldest, min(oldest+s.rounds, s.d.rounds))
	return status, err
}
