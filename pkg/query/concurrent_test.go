package query_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// history holds the model after each change. A state is added before its change is made.
type history struct {
	lock   sync.Mutex
	states []storetest.Model
	made   atomic.Int64 // the last state that the store has surely reached
}

func (h *history) change(next storetest.Model, apply func()) {
	h.lock.Lock()
	h.states = append(h.states, next)
	h.lock.Unlock()
	apply()
	h.made.Add(1)
}

// during returns the states that the store may have been in while ask ran.
func (h *history) during(ask func()) []storetest.Model {
	first := h.made.Load()
	ask()
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.states[first:]
}

func isPageOf[T any](all []T, page query.Page, got query.Result[T], same func(a, b T) bool) bool {
	total := int64(len(all))
	if !page.Ascending {
		slices.Reverse(all)
	}
	all = all[min(page.Offset, total):]
	return got.Total == total && slices.EqualFunc(all[:min(page.Limit, len(all))], got.Items, same)
}

// sameButForArrival passes over the time of the commit, which the model cannot know beforehand.
func sameButForArrival(want, got *event.Event) bool {
	expected := *want
	expected.Received = got.Received
	return sameEvent(&expected, got)
}

// askUntil checks pages against the history until stop is closed. It checks each again after the next has been fetched.
func askUntil(t *testing.T, stop <-chan struct{}, asked chan<- struct{}, engine *query.Engine, h *history, filters []event.Filter, seed uint64) {
	r, checkLast := storetest.NewRandom(seed, 0), func() bool { return true }
	for {
		f := storetest.Pick(r, filters...)
		page := query.Page{Offset: r.Int64N(2) * r.Int64N(1500), Limit: storetest.Pick(r, 1, 20, 300), Ascending: r.IntN(2) == 0}
		var events query.Result[*event.Event]
		var rows query.Result[query.Row]
		var eventsErr, rowsErr error
		eventStates := h.during(func() { events, eventsErr = engine.Events(t.Context(), f, page) })
		rowStates := h.during(func() { rows, rowsErr = engine.Readings(t.Context(), f, page) })
		check := func() bool {
			return slices.ContainsFunc(eventStates, func(m storetest.Model) bool { return isPageOf(eventsOf(m, f), page, events, sameButForArrival) }) &&
				slices.ContainsFunc(rowStates, func(m storetest.Model) bool { return isPageOf(rowsOf(m, f), page, rows, sameRow) })
		}
		assert.NoError(t, eventsErr)
		assert.NoError(t, rowsErr)
		assert.True(t, check(), "%+v %+v", f, page)
		assert.True(t, checkLast(), "an answer has changed since it was given")
		checkLast = check
		select {
		case <-stop:
			return
		case asked <- struct{}{}:
		}
	}
}

func TestQueriesAtOnceEachSeeOneStateOfAChangingStore(t *testing.T) {
	const rounds, readers = 16, 4
	for _, devices := range []int{3, 1000} {
		r, settings := storetest.NewRandom(uint64(devices), 0.002), storetest.Settings(t.TempDir())
		settings.SegmentSize = 200 << 10
		s := storetest.OpenWith(t, settings)
		batches, filters := make([][]*event.Event, rounds), []event.Filter{{Span: event.Always}}
		for i := range batches {
			batches[i] = r.Events(250)
			for j, e := range batches[i] {
				e.Device, e.ID = fmt.Sprint("meter-", r.IntN(devices)), fmt.Sprint(i, "-", j)
			}
			f := r.Filter()
			f.Devices = storetest.Pick(r, nil, nil, []string{"meter-1", "meter-2"})
			filters = append(filters, f)
		}
		h := &history{states: []storetest.Model{nil}}
		engine, stop, asked := query.New(s), make(chan struct{}), make(chan struct{}, readers)
		var running sync.WaitGroup
		for seed := range uint64(readers) {
			running.Go(func() { askUntil(t, stop, asked, engine, h, filters, seed) })
		}
		func() {
			defer running.Wait()
			defer close(stop)
			changeInRounds(t, s, h, batches, func() {
				for range readers {
					<-asked
				}
			})
		}()
	}
}

// changeInRounds commits each batch, and deletes or merges after some.
func changeInRounds(t *testing.T, s *store.Store, h *history, batches [][]*event.Event, letReadersOn func()) {
	var model storetest.Model
	var seq uint64
	for round, events := range batches {
		model = slices.Clip(model)
		for _, e := range events {
			seq++
			expected := *e
			expected.Seq = seq
			model = append(model, &expected)
		}
		letReadersOn()
		h.change(model, func() {
			_, err := s.Commit(events)
			require.NoError(t, err)
			require.Equal(t, seq, s.LastSeq())
		})
		switch round % 6 {
		case 3:
			d := store.Deletion{Selection: store.Events(event.Filter{Span: event.Span{Start: events[10].Origin, End: events[60].Origin}})}
			model.Delete(d)
			h.change(model, func() { require.NoError(t, s.Delete(d)) })
		case 5:
			require.NoError(t, s.Settle())
		}
	}
}
