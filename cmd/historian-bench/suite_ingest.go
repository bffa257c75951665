package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

var ingestSuite = suite{
	name: "ingest", about: "from the bus to the disk, and then core-data's routes; beside the peer, if there is one",
	workloads: "A,B", run: runIngest,
}

var shapesSuite = suite{
	name: "shapes", about: "the same on the awkward workloads",
	workloads: "fleet,wide,hourly,fast,origins,noise,strings,images,backwards", run: runIngest,
}

func runIngest(b *bench, d dataset) error {
	d, title := b.planPublishing(d)
	return b.compare(title, d, func(t *target) ([]figure, error) { return b.ingestAndAsk(t, d, b.publish) })
}

// planPublishing applies -rate, and says what will be sent.
func (b *bench) planPublishing(d dataset) (_ dataset, title string) {
	title = fmt.Sprintf("readings at QoS %d", b.qos)
	if b.rate > 0 {
		d = d.lasting(b.duration, b.rate)
		title += fmt.Sprintf(", %g events a second", b.rate)
	}
	return d.recent(), humanize.Comma(d.readings()) + " " + title
}

// ingestAndAsk fills an empty target, and then times and checks its answers.
func (b *bench) ingestAndAsk(t *target, d dataset, send func(*target, dataset) error) ([]figure, error) {
	costs, err := b.measureIngest(t, d, send)
	if err != nil {
		return nil, err
	}
	if err := b.checkCounts(t, d); err != nil {
		return nil, err
	}
	times, err := b.timeRoutes(t, d)
	if err != nil || t.used {
		return append(costs, times...), err
	}
	after, err := t.usage()
	return append(append(costs, times...), mebibytes("Peak RSS, queries included", after.peakRSS)), err
}
