package main

import (
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/edgehistorian/app-historian/pkg/simulate"
)

var postSuite = suite{
	name: "post", about: "as ingest, but by HTTP from -posters concurrent senders",
	workloads: "B", run: runPost,
}

func runPost(b *bench, d dataset) error {
	d = d.recent()
	title := fmt.Sprintf("%s readings from %d senders", humanize.Comma(d.readings()), b.posters)
	return b.compare(title, d, func(t *target) ([]figure, error) { return b.ingestAndAsk(t, d, b.post) })
}

func (b *bench) post(t *target, d dataset) error {
	poster := simulate.Poster{URL: t.url, HTTP: client}
	senders, ctx := errgroup.WithContext(b.ctx)
	var taken atomic.Int64
	for range b.posters {
		senders.Go(func() (err error) {
			for n := taken.Add(1); n <= d.events() && err == nil; n = taken.Add(1) {
				err = poster.Send(ctx, d.Event(n-1))
			}
			return err
		})
	}
	return senders.Wait()
}
