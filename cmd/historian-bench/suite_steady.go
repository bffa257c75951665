package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

var steadySuite = suite{
	name:      "steady",
	about:     "commits of the workload's real size: wear, the last hour, kill -9, and memory with the console open",
	workloads: "polled", run: runSteady,
}

const (
	// flushInterval is the service's default.
	flushInterval = 500 * time.Millisecond
	// messageOverhead is about what the service counts for a message beside its payload.
	messageOverhead = 300
)

// realRate is the events a second that the workload's origins stand for.
func (d dataset) realRate() float64 { return float64(d.Round()) / d.Interval.Abs().Seconds() }

// runSteady makes the commits of hours in minutes. It cuts a group to what arrives
// in one flush interval at the real rate, and then sends as fast as that is taken.
func runSteady(b *bench, d dataset) error {
	d = d.recent()
	e := d.Event(d.events() / 2)
	message := len(wire.AppendEnvelope(nil, e.ID, wire.AppendRequest(nil, e))) + messageOverhead
	events := max(1, int(d.realRate()*flushInterval.Seconds()))
	defer b.withEnv(fmt.Sprint("HISTORIAN_INGEST_GROUPSIZE=", events*message))()
	columns, err := b.measureVariants(func(h *historian) ([]figure, error) { return b.measureSteady(h, d) })
	if err == nil {
		b.print(fmt.Sprintf("%s readings, about %d events a commit", humanize.Comma(d.readings()), events), columns...)
	}
	return err
}

func (b *bench) measureSteady(h *historian, d dataset) ([]figure, error) {
	figures, err := b.measureIngest(h.target, d, func(t *target, d dataset) error { return b.publishAt(t, d, 0) })
	if err != nil {
		return nil, err
	}
	figures = append(figures, wearFigures(figures, d, d.realRate())[1])
	random := rand.New(rand.NewPCG(1, 2))
	lastHour, err := b.timeProbes(func() probe { return lastHourProbe(h.target, d, random) })
	if err != nil {
		return nil, err
	}
	var starts []time.Duration
	for range b.crashes {
		d.rounds++
		if err := b.publishAt(h.target, d, 0); err != nil {
			return nil, err
		}
		took, err := b.crash(h)
		if err != nil {
			return nil, err
		}
		starts = append(starts, took)
	}
	if err := b.checkCounts(h.target, d); err != nil {
		return nil, err
	}
	if err := b.runWatched(h, d); err != nil {
		return nil, err
	}
	watched, err := h.usage()
	return append(figures,
		milliseconds("The last hour of one series", lastHour),
		milliseconds("Start to first answer after kill -9", median(starts)),
		milliseconds("The slowest start", slices.Max(starts)),
		mebibytes(fmt.Sprintf("Peak RSS at %g events a second with the console open", d.realRate()), watched.peakRSS),
	), err
}

// lastHourProbe asks for the readings of a random series in the dataset's last hour.
func lastHourProbe(t *target, d dataset, random *rand.Rand) probe {
	sample := d.Event(random.Int64N(d.Round()))
	rounds := min(int64(time.Hour/d.Interval.Abs()), d.rounds)
	m := newModel(d, query{
		device: sample.Device, resource: sample.Readings[0].Resource, limit: pageRows,
		span: d.between(d.rounds - rounds).Union(d.between(d.rounds)),
	})
	url := fmt.Sprintf("%s/reading/device/name/%s/resourceName/%s/start/%d/end/%d?limit=%d",
		t.api, m.device, m.resource, m.span.Start, m.span.End, m.limit)
	return probe{url, func(body []byte) error {
		var got reply
		if err := json.Unmarshal(body, &got); err != nil {
			return err
		}
		return t.fidelity.checkList(m, got)
	}}
}

// runWatched sends what follows the dataset at its real rate for -duration, while the console's requests are made.
func (b *bench) runWatched(h *historian, d dataset) error {
	f, err := b.newFeed(h.target)
	if err != nil {
		return err
	}
	polls := consolePolls(d)
	d.rounds += int64(b.duration/d.Interval.Abs()) + 1
	stop, cancel := context.WithTimeout(b.ctx, b.duration)
	defer cancel()
	fed := make(chan error)
	go func() { fed <- f.send(stop, d, d.realRate()) }()
	var reply bytes.Buffer
	for second := 0; stop.Err() == nil && err == nil; second++ {
		for _, poll := range polls {
			if second%poll.seconds == 0 && err == nil {
				_, err = b.request(http.MethodGet, h.api+poll.path, &reply)
			}
		}
		pause.For(stop, time.Second)
	}
	cancel()
	return errors.Join(err, <-fed, f.awaitBacklog(0))
}

type consolePoll struct {
	seconds int
	path    string
}

// consolePolls are the requests of three open pages: the overview, the devices, and a live trend of the last hour.
func consolePolls(d dataset) []consolePoll {
	const cards, valuesOnCard = 24, 4
	end := d.between(d.rounds).Start
	lastHour := event.Span{Start: end - int64(time.Hour), End: end + int64(time.Hour)}
	aggregate := func(device int, sources int) string {
		path := fmt.Sprintf("/aggregate?device=%s&start=%d&end=%d", d.Device(device), lastHour.Start, lastHour.End)
		for source := range min(sources, d.Sources) {
			path += "&resource=" + d.Event(int64(source*d.Devices + device)).Readings[0].Resource
		}
		return path
	}
	polls := []consolePoll{
		{2, "/status"},
		{10, "/alert/all?state=firing&limit=5"},
		{10, "/device/all?limit=0"},
		{10, "/device/all?online=false&limit=5"},
		{5, fmt.Sprint("/device/all?limit=", cards)},
		{2, aggregate(0, 1) + "&points=1500&func=min,max,avg,count,skipped"},
	}
	for device := range min(cards, d.Devices) {
		polls = append(polls,
			consolePoll{5, fmt.Sprintf("/reading/latest?device=%s&limit=%d", d.Device(device), valuesOnCard)},
			consolePoll{5, aggregate(device, valuesOnCard) + "&points=60&func=avg"})
	}
	return polls
}
