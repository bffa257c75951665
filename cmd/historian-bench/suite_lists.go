package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

var listsSuite = suite{
	name: "lists", about: "each list for four clients at once, warm and not; beside the peer, if there is one",
	workloads: "B", run: runLists,
}

const (
	listClients = 4
	// coldStarts is how often the service is started anew for each list.
	coldStarts = 3
)

func runLists(b *bench, d dataset) error {
	d, title := b.planPublishing(d)
	return b.compare(title, d, func(t *target) ([]figure, error) {
		figures, err := b.measureIngest(t, d, b.publish)
		if err != nil {
			return nil, err
		}
		random := rand.New(rand.NewPCG(1, 2))
		for _, route := range b.chosenRoutes() {
			if route.label != "" || strings.Contains(route.path, "/count") || strings.HasSuffix(route.path, "/ID") {
				continue
			}
			times, err := b.timeList(t, d, route, random)
			if err != nil {
				return nil, err
			}
			figures = append(figures, times...)
		}
		return figures, b.checkCounts(t, d)
	})
}

// timeList times the first requests after a start, and then those of a warm target.
// A peer cannot be started anew, so its first requests stand in for the former.
func (b *bench) timeList(t *target, d dataset, route timedRoute, random *rand.Rand) ([]figure, error) {
	var rows int64
	next := func() (p probe) {
		p, rows = route.probe(t, d, random)
		return p
	}
	var cold []time.Duration
	for range min(coldStarts, b.repeats) {
		if t.cool != nil {
			if err := t.cool(); err != nil {
				return nil, err
			}
		}
		times, err := b.timeAtOnce(listClients, next)
		if err != nil {
			return nil, err
		}
		cold = append(cold, times...)
	}
	warm, err := b.timeAtOnce(listClients*b.repeats, next)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s (%d rows)", route.path, rows)
	return []figure{milliseconds(name, median(warm)), milliseconds(name+", not warm", median(cold))}, nil
}

// timeAtOnce shares that many probes among the clients, which ask without a pause. The replies are checked afterwards.
func (b *bench) timeAtOnce(count int, next func() probe) ([]time.Duration, error) {
	const usualReply = 1 << 20
	probes, replies, times := make([]probe, count), make([]*bytes.Buffer, count), make([]time.Duration, count)
	for i := range probes {
		probes[i] = next()
		replies[i] = bytes.NewBuffer(bytes.Repeat([]byte{' '}, usualReply)) // written to, so that its pages are there
	}
	runtime.GC() // or collecting what the last check left would compete with the target
	var clients errgroup.Group
	for first := range listClients {
		clients.Go(func() (err error) {
			for i := first; i < count && err == nil; i += listClients {
				times[i], err = b.request(http.MethodGet, probes[i].url, replies[i])
			}
			return err
		})
	}
	if err := clients.Wait(); err != nil {
		return nil, err
	}
	for i, p := range probes {
		if err := p.check(replies[i].Bytes()); err != nil {
			return nil, fmt.Errorf("wrong answer to GET %s: %w", p.url, err)
		}
	}
	return times, nil
}
