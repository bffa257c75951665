package forward

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// bucketsAtOnce is how many buckets make a batch.
	bucketsAtOnce = 2048
	// bucketProfile is the profile name of a bucket's event.
	bucketProfile = "aggregate"
)

type seriesName struct{ device, resource string }

// changed is a bucket that has yet to be sent as it now is.
type changed struct {
	seq uint64 // of the first event that changed it
	due time.Time
}

// tracked is a series with such buckets, or with one that a backlog may still touch.
type tracked struct {
	seriesName
	changed map[int64]changed // by start
	// The latest bucket that was worked out counts the events up to latestThrough.
	latest        int64
	latestThrough uint64
}

// buckets turns events into the buckets that they change. It keeps no values: each
// bucket is worked out from the store, and set aside if that no longer holds all of it.
type buckets struct {
	*forwarder
	interval  query.Interval
	label     string // such as 5m
	names     []string
	functions []query.Function
	series    map[seriesName]*tracked
	count     int // of changed buckets
}

func newBuckets(f *forwarder) *buckets {
	b := &buckets{forwarder: f, interval: query.Every(f.settings.Interval, 0, nil), series: map[seriesName]*tracked{}}
	b.names, b.functions, _ = f.settings.functions() // Validate has checked them
	b.label = strings.Replace(strings.Replace(f.settings.Interval.String(), "m0s", "m", 1), "h0m", "h", 1)
	return b
}

// mark notes the buckets that an event falls in. One is due shortly after it ends or, if the
// device's clock says otherwise, between no time and one interval after the event came.
func (b *buckets) mark(e *event.Event) {
	for i := range e.Readings {
		r := &e.Readings[i]
		if class, _ := event.ClassOf(r.Type); class == event.Other {
			continue
		}
		s := b.series[seriesName{e.Device, r.Resource}]
		if s == nil {
			s = &tracked{seriesName: seriesName{strings.Clone(e.Device), strings.Clone(r.Resource)}, changed: map[int64]changed{}}
			b.series[s.seriesName] = s
		}
		span := b.interval.At(r.Origin)
		if c, known := s.changed[span.Start]; known && e.Seq < c.seq {
			s.changed[span.Start] = changed{e.Seq, c.due}
		} else if !known && (span.Start != s.latest || e.Seq > s.latestThrough) {
			now := time.Now()
			received := min(e.Received, now.UnixNano())
			due := min(max(span.End, received), received+int64(b.settings.Interval))
			s.changed[span.Start] = changed{e.Seq, now.Add(time.Duration(due-now.UnixNano()) + b.shared.BucketDelay)}
			b.count++
		}
	}
}

// held gives the lowest sequence that an unsent bucket needs, and when the next is due. b may be nil.
func (b *buckets) held() (seq uint64, next time.Time, holds bool) {
	if b == nil || b.count == 0 {
		return 0, next, false
	}
	seq = math.MaxUint64
	for _, s := range b.series {
		for _, c := range s.changed {
			if seq = min(seq, c.seq); !holds || c.due.Before(next) {
				next, holds = c.due, true
			}
		}
	}
	return seq, next, holds
}

// isCrowded bounds memory: beyond two buckets a series, a batch goes before its time.
func (b *buckets) isCrowded() bool { return b.count >= 2*len(b.series)+bucketsAtOnce }

// due returns the starts of up to a batch of buckets.
func (b *buckets) due() (starts map[*tracked][]int64, isFull bool) {
	starts = map[*tracked][]int64{}
	now, crowded, count := time.Now(), b.isCrowded(), 0
	for _, s := range b.series {
		var ready []int64
		for start, c := range s.changed {
			if !c.due.After(now) || crowded && len(s.changed) > 2 {
				ready = append(ready, start)
			}
		}
		if slices.Sort(ready); len(ready) > 0 {
			starts[s] = ready[:min(len(ready), bucketsAtOnce-count)]
		}
		if count += len(starts[s]); count == bucketsAtOnce {
			return starts, true
		}
	}
	return starts, false
}

// collect works out buckets, and adds an event for each.
func (b *buckets) collect(ctx context.Context, due map[*tracked][]int64, to *batch) error {
	for _, s := range slices.SortedFunc(maps.Keys(due), func(a, b *tracked) int {
		return cmp.Or(strings.Compare(a.device, b.device), strings.Compare(a.resource, b.resource))
	}) {
		for starts := due[s]; len(starts) > 0; {
			run := 1
			for run < len(starts) && starts[run]-starts[run-1] == int64(b.settings.Interval) {
				run++
			}
			if err := b.collectRun(ctx, s, starts[:run], to); err != nil {
				return err
			}
			starts = starts[run:]
		}
	}
	return nil
}

// collectRun works out buckets that follow each other.
func (b *buckets) collectRun(ctx context.Context, s *tracked, starts []int64, to *batch) error {
	s.latest, s.latestThrough = starts[len(starts)-1], b.Store.LastSeq()
	for _, start := range starts {
		delete(s.changed, start)
		b.count--
	}
	span := event.Span{Start: starts[0], End: b.interval.At(s.latest).End}
	var events []*event.Event
	coarse := event.Never // rollups that do not fit into buckets
	err := b.Query.Aggregate(ctx, query.Aggregation{
		Filter: event.Filter{Devices: []string{s.device}, Resources: []string{s.resource}, Span: span}, Interval: b.interval, Functions: b.functions,
	}, func(g *query.Group) error {
		for i := range g.Buckets {
			if e := b.eventOf(g, &g.Buckets[i]); len(e.Readings) > 0 {
				events = append(events, e)
			}
		}
		if g.RollupWidth > 0 && b.settings.Interval%g.RollupWidth != 0 {
			coarse = g.Rollups
		}
		return nil
	})
	if err != nil {
		return err
	}
	holes, err := b.holesOf(s) // after the query, so that no purge goes unseen
	if err != nil {
		return err
	}
	for _, e := range events {
		if bucket := b.interval.At(e.Origin); !holes.Overlaps(bucket) && !coarse.Overlaps(bucket) {
			b.add(to, e)
			continue
		}
		to.readings += int64(len(e.Readings))
		to.rejections = append(to.rejections, rejection{
			record{sender: to.senderOf(e, b.shared.Gateway, len(e.Readings)), resource: e.Source, origin: e.Origin},
			"retention has removed readings from the time of this bucket, so its values would be partial",
		})
	}
	return nil
}

func (b *buckets) holesOf(s *tracked) (store.Holes, error) {
	view, err := b.Store.Tables()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return view.Holes(s.device, s.resource)
}

// eventOf derives ids from the content, so that a receiver drops a mere resend and keeps a change.
func (b *buckets) eventOf(g *query.Group, bucket *query.Bucket) *event.Event {
	e := &event.Event{Device: g.Device, Profile: bucketProfile, Source: g.Resource + "_" + b.label, Origin: bucket.Start}
	content := fmt.Appendf(nil, "%q %q %q %d", b.shared.Gateway, e.Device, e.Source, e.Origin)
	for i, function := range b.functions {
		n, ok := function.Of(bucket)
		if !ok {
			continue
		}
		r := event.Reading{Origin: e.Origin, Resource: e.Source + "_" + b.names[i], Type: "Float64", Value: n.String()}
		if !isOneOf(b.names[i], "count", "skipped") {
			r.Units = g.Units
		}
		e.Readings, content = append(e.Readings, r), fmt.Appendf(content, " %s=%s", b.names[i], r.Value)
	}
	id := uuid.NewSHA1(uuid.Nil, content)
	e.ID = id.String()
	for i := range e.Readings {
		e.Readings[i].ID = uuid.NewSHA1(id, []byte(e.Readings[i].Resource)).String()
	}
	return e
}
