package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

func TestWhatMakesAGroupDue(t *testing.T) {
	update := func(change func(*ingest.Settings)) func(*fixture) {
		return func(f *fixture) {
			settings := patient()
			change(&settings)
			require.NoError(t, f.Update(settings))
		}
	}
	for name, cause := range map[string]func(*fixture){
		"the interval passes": update(func(s *ingest.Settings) { s.FlushInterval = 100 * time.Millisecond }),
		"the group is full": func(f *fixture) {
			m := atQoS0(11)
			m.Payload = append(m.Payload, slices.Repeat([]byte(" "), 5<<20)...)
			f.Receive(m)
		},
		"the broker waits": func(f *fixture) {
			m := atQoS0(11)
			m.Waiting = true
			f.Receive(m)
		},
		"a poster waits": func(f *fixture) {
			_, err := f.Post(t.Context(), address, body(11))
			require.NoError(t, err)
		},
		"the service stops": func(f *fixture) { f.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, patient())
			for n := range 10 {
				f.Receive(atQoS1(n + 1))
			}
			time.Sleep(20 * time.Millisecond)
			require.Zero(t, f.disk.commits.Load())
			cause(f)
			c := f.drained()
			require.Equal(t, c.Received, c.Stored)
			require.EqualValues(t, 1, f.disk.commits.Load())
			require.EqualValues(t, 10, f.broker.acked.Load())
			require.Zero(t, f.lines.count.Load())
		})
	}
}

func TestAnIdleQueueWritesNothing(t *testing.T) {
	settings := patient()
	settings.FlushInterval, settings.StallTimeout = time.Millisecond, time.Millisecond
	f := start(t, settings)
	time.Sleep(50 * time.Millisecond)
	require.Zero(t, f.disk.commits.Load())
	require.NoError(t, f.Health())
}

func TestNobodyIsAnsweredBeforeTheCommit(t *testing.T) {
	const posters = 50
	f := start(t, patient())
	f.disk.hang.Lock()
	f.Receive(atQoS1(1))
	answers := make(chan error, posters)
	for n := range posters {
		go func() {
			_, err := f.Post(t.Context(), address, body(n+2))
			answers <- err
		}()
	}
	f.until(func(c ingest.Counters) bool { return c.Pending == posters+1 && f.disk.commits.Load() == 1 })
	require.Zero(t, f.broker.acked.Load())
	require.Empty(t, answers)
	require.Positive(t, f.Status().OldestPendingSeconds)

	f.disk.hang.Unlock()
	for range posters {
		require.NoError(t, <-answers)
	}
	require.EqualValues(t, 1, f.broker.acked.Load())
	require.LessOrEqual(t, f.disk.commits.Load(), int64(2))
}

func TestPostAnswers(t *testing.T) {
	f := start(t, patient())
	e, err := f.Post(t.Context(), address, body(1))
	require.NoError(t, err)
	require.Equal(t, pump(1).ID, e.ID)
	_, err = f.Post(t.Context(), address, body(1))
	require.ErrorIs(t, err, ingest.ErrDuplicate)
	_, err = f.Post(t.Context(), address, []byte("{"))
	require.ErrorIs(t, err, ingest.ErrInvalid)
	require.ErrorContains(t, err, "invalid JSON")

	f.Receive(atQoS0(1)) // as when we publish what was posted
	f.Close()
	_, err = f.Post(t.Context(), address, body(2))
	require.ErrorIs(t, err, ingest.ErrClosed)
	require.Equal(t, ingest.Counters{Received: 5, Result: ingest.Result{Stored: 1, Duplicates: 2}, Refused: 1, Returned: 1}, f.drained())
	require.Empty(t, f.letters())
}

func TestAPosterMayLeave(t *testing.T) {
	f := start(t, patient())
	f.disk.hang.Lock()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for f.disk.commits.Load() == 0 {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	_, err := f.Post(ctx, address, body(1))
	require.ErrorIs(t, err, context.Canceled)
	f.disk.hang.Unlock()
	require.EqualValues(t, 1, f.drained().Stored)
}

func TestSubmitTakesMoreThanTheQueueHolds(t *testing.T) {
	settings := patient()
	settings.GroupSize, settings.QueueSize = 20_000, 20_000
	f := start(t, settings)
	var history []bool
	f.onCommit(func(_ *event.Event, from event.Provenance) { history = append(history, from.History) })
	events := []*event.Event{{Device: "no-readings"}, pump(1)}
	for n := range 300 {
		events = append(events, pump(n+1))
	}
	events[5].Readings[0].Value = "abc"

	result, err := f.Submit(t.Context(), ingest.Batch{Source: "import", History: true, Events: events})
	require.NoError(t, err)
	require.Equal(t, ingest.Result{Stored: 300, Duplicates: 1, DeadLetters: 1}, result)
	require.Empty(t, events[5].Readings[0].Flags, "the caller's events are not changed")
	require.Equal(t, []bool{true}, slices.Compact(history))
	require.Equal(t, "import", f.letters()[0].Topic)
	require.Contains(t, string(f.letters()[0].Payload), `"no-readings"`)
	status := f.Status()
	require.Equal(t, []int64{300, 1, 0}, []int64{status.ReadingsStored, status.ReadingsFlagged, status.QueueBytes})
	require.Zero(t, status.LagSeconds)

	live := pump(400)
	live.Origin = time.Now().Add(-time.Hour).UnixNano()
	_, err = f.Submit(t.Context(), ingest.Batch{Events: []*event.Event{live}})
	require.NoError(t, err)
	require.InDelta(t, 3600, f.Status().LagSeconds, patience.Seconds())
}

func TestTinyReadingsAreCommittedInParts(t *testing.T) {
	f := start(t, patient())
	for n := range 6 {
		readings := slices.Repeat([]byte(`{"resourceName":"r"},`), 15_000)
		f.Receive(bus.Message{Receipt: bus.Receipt(n + 1), Payload: fmt.Appendf(nil, `{"deviceName":"d","origin":%d,"readings":[%s]}`, n+1, readings[:len(readings)-1])})
	}
	f.Close()
	require.EqualValues(t, 6, f.drained().Stored)
	require.Greater(t, f.disk.commits.Load(), int64(1))
	require.EqualValues(t, 6, f.broker.acked.Load())
}

// markOrPanic is a rule that must not be applied twice, and panics on the value 13.
func markOrPanic(item *pipeline.Item) {
	r := &item.Event.Readings[0]
	if r.Value == "13" {
		panic("bug")
	}
	r.Units += "x"
}

func TestAPanicCostsOnlyItsMessage(t *testing.T) {
	f := start(t, patient())
	f.pipeline.SetRules(markOrPanic)
	var units string
	f.onCommit(func(e *event.Event, _ event.Provenance) { units += e.Readings[0].Units })
	f.Receive(bus.Message{Payload: []byte("junk")})
	for n := range 100 {
		f.Receive(atQoS1(n + 1))
	}
	_, err := f.Post(t.Context(), address, body(13))
	require.ErrorIs(t, err, pipeline.ErrPanic)

	require.Equal(t, ingest.Counters{Received: 102, Result: ingest.Result{Stored: 99, DeadLetters: 2}, Refused: 1}, f.drained())
	require.Len(t, units, 99)
	require.EqualValues(t, 100, f.broker.acked.Load())
	letters := f.letters()
	require.Len(t, letters, 2)
	require.Equal(t, "internal error in Rules: bug", letters[1].Reason)
	require.Equal(t, atQoS1(13).Payload, letters[1].Payload)
}

func TestAPanicBesideAnEchoDoesNotStoreIt(t *testing.T) {
	f := start(t, patient())
	f.pipeline.SetRules(markOrPanic)
	f.ReceiveEcho(atQoS1(12))
	last := atQoS1(13)
	last.Waiting = true
	f.Receive(last)
	require.Equal(t, ingest.Counters{Received: 2, Result: ingest.Result{Duplicates: 1, DeadLetters: 1}}, f.drained())
}

type allergicStore struct{ *store.Store }

func (s allergicStore) CommitWith(
	events []*event.Event, from []event.Provenance, also func(*store.Tx, []store.Outcome) error,
) ([]store.Outcome, error) {
	if slices.ContainsFunc(events, func(e *event.Event) bool { return e.ID == pump(2).ID }) {
		panic("bug")
	}
	return s.Store.CommitWith(events, from, also)
}

func TestAPanicInTheStoreCostsOnlyItsEvent(t *testing.T) {
	f := newFixture(t, patient(), nil)
	q, err := ingest.New(patient(), pipeline.New(allergicStore{f.disk.Store}, f.disk.DeadLetters(), f.lines), nil, f.lines)
	require.NoError(t, err)
	q.Start()
	defer q.Close()
	result, err := q.Submit(t.Context(), ingest.Batch{Events: []*event.Event{{}, pump(1), pump(2), pump(3)}})
	require.NoError(t, err)
	require.Equal(t, ingest.Result{Stored: 2, DeadLetters: 2}, result)
	require.Len(t, f.letters(), 2)
}

func TestCountersAddUpWhateverHappens(t *testing.T) {
	f := start(t, ingest.Settings{
		FlushInterval: time.Millisecond, GroupSize: 4000, QueueSize: 8000, StallTimeout: 20 * time.Millisecond, DrainTimeout: patience,
	})
	f.pipeline.SetRules(func(item *pipeline.Item) {
		if markOrPanic(item); item.Event.Origin%17 == 0 {
			item.Drop()
		}
	})
	const senders, each = 4, 300
	var confirmed sync.Map
	var running sync.WaitGroup
	for sender := range senders {
		running.Go(func() {
			random := rand.New(rand.NewPCG(7, uint64(sender)))
			for range each {
				n := random.IntN(600)
				payload := body(n)[:len(body(n))-random.IntN(10)/9]
				var err error
				switch sender {
				case 0:
					f.Receive(bus.Message{Payload: payload, Receipt: bus.Receipt(n % 2)})
					err = errors.New("unknown")
				case 1:
					_, err = f.Submit(t.Context(), ingest.Batch{Events: []*event.Event{pump(n)}})
				default:
					_, err = f.Post(t.Context(), address, payload)
				}
				if err == nil && n != 13 && pump(n).Origin%17 != 0 {
					confirmed.Store(n, true)
				}
				if random.IntN(150) == 0 {
					f.disk.failing.Store(true)
					time.Sleep(60 * time.Millisecond)
					f.disk.failing.Store(false)
				} else if errors.Is(err, ingest.ErrStalled) {
					time.Sleep(3 * time.Millisecond)
				}
			}
		})
	}
	c := f.until(func(c ingest.Counters) bool { return c.Received == senders*each && c.Pending == 0 })
	running.Wait()
	t.Logf("%+v", c)
	require.Equal(t, c.Stored, f.disk.Stats().Events)
	require.Equal(t, c.DeadLetters, f.Status().DeadLettersKept)
	confirmed.Range(func(n, _ any) bool {
		found, err := f.disk.Contains([]*event.Event{pump(n.(int))})
		require.NoError(t, err)
		require.True(t, found[0], "event %d", n)
		return true
	})
}

func TestSettingsNameTheirFault(t *testing.T) {
	f := newFixture(t, patient(), nil)
	for field, change := range map[string]func(*ingest.Settings){
		"FlushInterval": func(s *ingest.Settings) { s.FlushInterval = -1 },
		"GroupSize":     func(s *ingest.Settings) { s.GroupSize = 0 },
		"QueueSize":     func(s *ingest.Settings) { s.QueueSize = s.GroupSize - 1 },
		"StallTimeout":  func(s *ingest.Settings) { s.StallTimeout = 0 },
		"DrainTimeout":  func(s *ingest.Settings) { s.DrainTimeout = 0 },
	} {
		settings := patient()
		change(&settings)
		require.ErrorContains(t, f.Update(settings), field)
	}
}
