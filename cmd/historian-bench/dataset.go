package main

import (
	"math/rand/v2"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
)

// dataset is the first rounds of a workload.
type dataset struct {
	simulate.Workload
	rounds int64
}

// heavyReading is the size from which a reading counts as several, so that a
// million readings do not mean a million images.
const heavyReading = 256

// newDataset takes as many whole rounds as give that many readings.
func newDataset(w simulate.Workload, readings int64) dataset {
	d := dataset{Workload: w}
	perRound := w.Round() * d.weight()
	d.rounds = (readings + perRound - 1) / perRound
	return d
}

func (d dataset) events() int64      { return d.rounds * d.Round() }
func (d dataset) readings() int64    { return d.events() * int64(d.Readings) }
func (d dataset) readingSize() int64 { return int64(d.Event(0).Size() / d.Readings) }

// weight is how many readings an event counts as.
func (d dataset) weight() int64 { return int64(d.Readings) * max(1, d.readingSize()/heavyReading) }

// recent moves the dataset to end now, out of reach of a peer's retention.
func (d dataset) recent() dataset {
	d.Workload = d.EndingAt(time.Now(), d.events())
	return d
}

// lasting takes as many whole rounds as are sent in that time at that many events a second.
func (d dataset) lasting(duration time.Duration, rate float64) dataset {
	d.rounds = max(1, int64(duration.Seconds()*rate)/d.Round())
	return d
}

// overlap is how many rounds apart two readings can be and still be out of order.
func (d dataset) overlap() int64 { return int64((d.Lag + d.Jitter - 1) / d.Interval.Abs()) }

// randomSpan covers that many rounds, or all there are, and nothing of the
// rounds after the dataset. Its ends lie between rounds.
func (d dataset) randomSpan(random *rand.Rand, rounds int64) event.Span {
	settled := d.rounds - d.overlap()
	first := random.Int64N(max(0, settled-rounds) + 1)
	return d.between(min(first, settled)).Union(d.between(min(first+rounds, settled)))
}

// between is an instant between that round and the one before.
func (d dataset) between(round int64) event.Span {
	return event.At(d.Start + round*int64(d.Interval) - int64(d.Interval)/2)
}
