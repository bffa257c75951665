package query

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// stepLookBack is how many readings are searched for those that came since a
// clock stepped back. Older ones lie between them.
const stepLookBack = 4 * meaning.RhythmReach

// lastStream returns the stream that the series last got an event in.
func (s *series) lastStream() *store.Stream {
	return slices.MaxFunc(s.streams, func(a, b *store.Stream) int { return cmp.Compare(a.LastSeq(), b.LastSeq()) })
}

// endsOutOfOrder reports whether the series' last event was stamped before its newest
// reading, by more than the readings of an event differ.
func (s *series) endsOutOfOrder() bool {
	return s.lastStream().LastOrigin < shifted(s.Span.End, -together)
}

// afterStepBack returns the reading that came last if the device's clock has
// stepped back since its newest, and otherwise the newest.
func (e *Engine) afterStepBack(r *reader, s *series, newest Row) (Row, error) {
	stream := s.lastStream()
	if stream.LastSeq() <= newest.Event.Seq {
		return newest, nil
	}
	var last Row
	var later []Row
	err := r.eachNewest(s, stream.LastOrigin, stepLookBack, func(row Row) {
		if row.Event.Seq <= newest.Event.Seq {
			return
		}
		later = append(later, Row{Event: detachEvent(row.Event), Reading: &event.Reading{Origin: row.Reading.Origin}})
		if last.Event == nil || row.Event.Seq > last.Event.Seq {
			last = Row{Event: detachEvent(row.Event), Reading: detachReading(row.Reading)}
		}
	})
	if err != nil || later == nil {
		return newest, err
	}
	slices.SortFunc(later, func(a, b Row) int { return cmp.Compare(a.Event.Seq, b.Event.Seq) })
	arrivals := make([]meaning.Arrival, len(later))
	for i, row := range later {
		arrivals[i] = arrivalOf(row)
	}
	described := e.catalog.Series(s.device, s.Resource)
	rhythm, err := r.rhythmUpTo(s, &described, newest.Reading.Origin)
	if err != nil || !meaning.SteppedBack(arrivalOf(newest), arrivals, rhythm) {
		return newest, err
	}
	return last, nil
}

// eachNewest visits some of a series' readings, going back from an origin.
func (r *reader) eachNewest(s *series, end int64, count int, visit func(Row)) error {
	span := event.Span{Start: event.Always.Start, End: end}
	found := s.newestFirst(span, count).Rows(r.ctx, r.view)
	for range count {
		row, _, ok, err := found.Next()
		if !ok {
			return err
		}
		visit(row)
	}
	return nil
}

func arrivalOf(row Row) meaning.Arrival {
	return meaning.Arrival{Origin: row.Reading.Origin, Received: row.Event.Received}
}

// isLive reports whether a series comes from a device that reports to us, and not only from imports.
func (r *reader) isLive(s *series, described *meaning.Series) (live bool, err error) {
	cameLive := func(stream *store.Stream) bool {
		return meaning.Arrival{Origin: stream.LastOrigin, Received: stream.LastReceived}.IsLive()
	}
	hasAutoEvent := described.Device != nil && described.Device.Resources[s.Resource].Sampling != meaning.Unknown
	if hasAutoEvent || slices.ContainsFunc(s.siblings, cameLive) {
		return true, nil
	}
	if len(s.streams) > 0 && s.endsOutOfOrder() {
		err = r.eachNewest(s, event.Always.End, 1, func(row Row) { live = arrivalOf(row).IsLive() })
	}
	return live, err
}
