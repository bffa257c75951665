package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

var busesSuite = suite{name: "buses", about: "ingest from each kind of bus", workloads: "A,B", run: runBuses}

func runBuses(b *bench, d dataset) error {
	d, title := b.planPublishing(d)
	// No broker may drop a subscriber that is behind: feed bounds its queue.
	redis, nats := testserver.Redis(`save ""`, "client-output-buffer-limit pubsub 0 0 0"), testserver.NATS("max_pending: 256MB")
	var columns []column
	for _, broker := range []struct {
		busType string
		spec    testserver.Spec
	}{{bus.MQTT, mosquitto}, {bus.Redis, redis}, {bus.RedisStreams, redis}, {bus.NATSCore, nats}, {bus.NATSJetStream, nats}} {
		figures, err := b.measureBus(d, broker.busType, broker.spec)
		if b.cleanUp(); err != nil {
			return fmt.Errorf("%s: %w", broker.busType, err)
		}
		columns = append(columns, column{broker.busType, figures})
	}
	b.print(title, columns...)
	return nil
}

func (b *bench) measureBus(d dataset, busType string, spec testserver.Spec) ([]figure, error) {
	broker, err := b.launch(spec)
	if err != nil {
		return nil, err
	}
	h, err := b.startOnBus("", busType, broker)
	if err != nil {
		return nil, err
	}
	figures, err := b.measureIngest(h.target, d, b.publish)
	if err != nil {
		return nil, err
	}
	// What reaches the disk includes a broker's own files.
	return slices.DeleteFunc(figures, func(f figure) bool { return strings.HasPrefix(f.name, "Bytes") }), b.checkCounts(h.target, d)
}
