package storetest

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// Model is what a store should hold: a plain list of events in commit order.
type Model []*event.Event

// Add notes the events that a commit stored.
func (m *Model) Add(events []*event.Event, outcomes []store.Outcome) {
	for i, e := range events {
		if outcomes[i] == store.Stored {
			*m = append(*m, new(*e))
		}
	}
}

// Delete does to the model what the store should do. It changes no event that it was given.
func (m *Model) Delete(d store.Deletion) {
	var left Model
	for _, e := range *m {
		e := new(*e)
		if d.HasDevice(e.Device) && e.Seq >= d.FirstSeq && (d.LastSeq == 0 || e.Seq <= d.LastSeq) {
			e.Readings = slices.DeleteFunc(slices.Clone(e.Readings), func(r event.Reading) bool {
				if d.WholeEvents {
					return d.Has(e.Origin)
				}
				return d.Has(r.Origin) && d.HasResource(r.Resource)
			})
		}
		if len(e.Readings) > 0 {
			left = append(left, e)
		}
	}
	*m = left
}

// Filter makes a filter over the names and times that r has used.
func (r *Random) Filter() event.Filter {
	f := event.Filter{Span: event.Always}
	for range r.IntN(3) {
		f.Devices = append(f.Devices, Pick(r, Devices...))
	}
	for range r.IntN(3) {
		f.Resources = append(f.Resources, Pick(r, Resources...))
	}
	if r.IntN(4) > 0 {
		seconds := (r.Now-1_700_000_000e9)/1e9 + 1
		f.Start = r.Now - r.Int64N(seconds)*1e9
		f.End = f.Start + r.Int64N(seconds)/Pick[int64](r, 1, 10, 1000)*1e9
	}
	return f
}

// Deletion makes a deletion of some of what r has made.
func (r *Random) Deletion(lastSeq uint64) store.Deletion {
	f := r.Filter()
	if f.Span == event.Always {
		return store.Deletion{Selection: store.Events(f), LastSeq: 1 + r.Uint64N(lastSeq/2+1)}
	}
	return store.Deletion{Selection: Pick(r, store.Events, store.Readings)(f)}
}

// ReadAll returns a store's events in commit order, fetched a few at a time.
func ReadAll(s *store.Store, limits store.FollowLimits) (Model, error) {
	view, err := s.View(nil)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return ReadView(view, limits)
}

// ReadView is ReadAll for a view of all devices.
func ReadView(view *store.View, limits store.FollowLimits) (all Model, err error) {
	err = new(store.Sweep).Run(view, limits, func(string) bool { return true }, func(e *event.Event) error {
		kept := *e
		kept.Readings = slices.Clone(e.Readings)
		all = append(all, &kept)
		return nil
	})
	slices.SortFunc(all, func(a, b *event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return all, err
}
