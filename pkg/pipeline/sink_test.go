package pipeline_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/edgexfoundry/app-functions-sdk-go/v3/pkg"
	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// chain calls functions as the SDK does.
func chain(data any, functions ...interfaces.AppFunction) (proceed bool, result any) {
	ctx := sdk.NewAppFuncContextForTest("c", logger.NewMockClient())
	for _, function := range functions {
		if proceed, data = function(ctx, data); !proceed {
			break
		}
	}
	return proceed, data
}

func newDTO(t *testing.T) dtos.Event {
	dto := dtos.NewEvent("Pump", "pump", "flow")
	require.NoError(t, dto.AddSimpleReading("flow", "Int32", int32(1)))
	return dto
}

func TestConcurrentCallsShareAnFsyncAndStoreOnce(t *testing.T) {
	const events, copies = 20, 3
	f := newFixture(t)
	var commits, handedOn, early atomic.Int64
	f.commit = func(events []*event.Event) ([]store.Outcome, error) {
		commits.Add(1)
		return f.store.Commit(events)
	}
	var batched, done sync.WaitGroup
	batched.Add(events * copies)
	gate := func(_ interfaces.AppFunctionContext, data any) (bool, any) {
		batched.Done()
		batched.Wait()
		return true, data
	}
	for range events {
		dto := newDTO(t)
		for range copies {
			done.Go(func() {
				proceed, result := chain(dto, f.Validate, f.Flatten, f.Dedupe, f.Batch, gate, f.Sink)
				if proceed && result.(dtos.Event).Id == dto.Id {
					handedOn.Add(1)
				}
				if f.store.Stats().Events < events {
					early.Add(1)
				}
			})
		}
	}
	done.Wait()
	require.EqualValues(t, 1, commits.Load())
	require.EqualValues(t, events, handedOn.Load())
	require.Zero(t, early.Load())
	require.Len(t, f.events(), events)
}

func TestAStockTriggerHearsOfEveryFailure(t *testing.T) {
	f, dto := newFixture(t), newDTO(t)
	requireError := func(cause string, data any, functions ...interfaces.AppFunction) {
		t.Helper()
		proceed, result := chain(data, functions...)
		require.False(t, proceed)
		require.ErrorContains(t, result.(error), cause)
	}
	requireError("not string", "text", f.Functions()...)
	requireError("Sink needs the result of Batch", dto, f.Sink)
	requireError("Dedupe needs the result of Flatten", dto, f.Validate, f.Dedupe)
	requireError("kept as a dead letter: invalid JSON", []byte("junk"), f.Functions()...)
	require.Len(t, f.letters(), 1)
	f.commit = func([]*event.Event) ([]store.Outcome, error) { return nil, errors.New("disk full") }
	requireError("disk full", &dto, f.Functions()...)
	f.commit = func([]*event.Event) ([]store.Outcome, error) { panic("bug") }
	requireError("internal error in Sink: bug", dto, f.Functions()...)

	f.commit = f.store.Commit
	proceed, _ := chain(dto, f.Functions()...)
	require.True(t, proceed)
}

func TestARetryResumesAfterTheRules(t *testing.T) {
	f := newFixture(t)
	var ruled int
	f.SetRules(func(*pipeline.Item) { ruled++ })
	f.commit = func(events []*event.Event) ([]store.Outcome, error) {
		_, err := f.store.Commit(events)
		require.NoError(t, err)
		return nil, errors.New("the write landed, and yet failed")
	}
	g := group(message(0, goodReading), "junk")
	require.ErrorContains(t, f.Process(g, nil), "yet failed")

	f.commit = f.store.Commit
	require.Equal(t, []pipeline.Fate{pipeline.Stored, pipeline.DeadLettered}, f.process(g))
	require.Equal(t, 1, ruled)
	require.Len(t, f.letters(), 1)
	require.Len(t, f.events(), 1)
}

func TestAPipelineThatStopsShortIsAnError(t *testing.T) {
	require.ErrorContains(t, newFixture(t).Process(group("junk"), func(string) error { return nil }), "before its sink")
}

func TestRulesDropAndSetAside(t *testing.T) {
	f, seen := newFixture(t), 0
	f.SetRules(func(item *pipeline.Item) {
		seen++
		item.Sift(func(r *event.Reading) (bool, error) {
			if r.Resource == "doubt" {
				return false, errors.New("implausible")
			}
			return r.Resource != "noise", nil
		})
	})
	noise, doubt := reading("noise", "Int8", "1"), reading("doubt", "Int8", "2")
	mixed := message(0, noise+","+goodReading+","+doubt)
	g := group(mixed, mixed, message(1, noise), message(2, doubt))
	require.Equal(t, []pipeline.Fate{pipeline.Stored, pipeline.Duplicate, pipeline.Dropped, pipeline.DeadLettered}, f.process(g))
	require.Equal(t, []int{1, 1, 1}, []int{g.Items[0].ReadingsDropped, g.Items[0].ReadingsDeadLettered, g.Items[2].ReadingsDropped})
	require.Equal(t, []pipeline.Fate{pipeline.Duplicate}, f.send(mixed))
	require.Equal(t, 3, seen)
	require.Len(t, f.events()[0].Readings, 1)

	letters := f.letters()
	require.Len(t, letters, 2)
	require.Equal(t, "implausible", letters[0].Reason)
	require.Equal(t, message(2, doubt), string(letters[1].Payload))
	f.SetRules(nil)
	require.Equal(t, []pipeline.Fate{pipeline.Stored}, f.send(string(letters[0].Payload)))
	require.Equal(t, []event.Reading{{Origin: origin, Resource: "doubt", Type: "Int8", Value: "2"}}, f.events()[1].Readings)

	f.SetRules(func(item *pipeline.Item) { item.Event.Readings = nil })
	require.Equal(t, []pipeline.Fate{pipeline.DeadLettered}, f.send(message(3, goodReading)))
}

func TestAnEventPastTheSeriesLimitIsADeadLetter(t *testing.T) {
	settings := storetest.Settings(t.TempDir())
	settings.MaxSeries = 1
	f, second := fixtureOn(t, storetest.OpenWith(t, settings)), message(1, reading("other", "Int8", "1"))
	require.Equal(t, []pipeline.Fate{pipeline.Stored, pipeline.DeadLettered}, f.send(message(0, goodReading), second))
	require.Equal(t, second, string(f.letters()[0].Payload))
	require.ErrorIs(t, f.post(second).Reason, pipeline.ErrTooManySeries)
}
