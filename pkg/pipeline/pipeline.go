// Package pipeline is the write path, as functions of the EdgeX application
// SDK: Validate, Flatten, Dedupe, Rules, Batch and Sink, in that order.
//
// The historian's trigger sends them whole groups of messages. Under a stock
// trigger they take a dtos.Event or a payload, from any number of goroutines.
// Either way an event is stored once, and Sink returns after the fsync.
package pipeline

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// ErrPanic is wrapped by the error of a stage that panicked.
var ErrPanic = errors.New("internal error")

// Pipeline holds what the stages share. It is safe for concurrent use.
type Pipeline struct {
	store   Store
	letters Log
	log     logger.LoggingClient

	rules    atomic.Pointer[func(*Item)]
	removed  func(*event.Event, event.Provenance)
	discards discards
	clocks   clockWatch
	listener Listener // may be nil
	follower Follower // may be nil

	tokens atomic.Uint64
	lent   sync.Map // token to *Group

	gathering sync.Mutex
	open      *batch

	writing sync.Mutex
}

// New makes a pipeline that stores events in s and dead letters in letters, usually s.DeadLetters().
func New(s Store, letters Log, log logger.LoggingClient) *Pipeline {
	return &Pipeline{store: s, letters: letters, log: log}
}

// Functions returns the stages in order, for SetDefaultFunctionsPipeline.
func (p *Pipeline) Functions() []interfaces.AppFunction {
	return []interfaces.AppFunction{p.Validate, p.Flatten, p.Dedupe, p.Rules, p.Batch, p.Sink}
}

// A Runner passes an empty payload with this correlation id through the SDK's
// pipeline, and returns when that has ended.
type Runner func(correlationID string) error

// Process takes a group through the stages: by way of the SDK, or directly when
// run is nil. On success every item is Settled. After ErrPanic the events may be
// half changed; after any other error, a second call resumes where this one stopped.
func (p *Pipeline) Process(g *Group, run Runner) error {
	g.err = nil
	if run == nil {
		for _, function := range p.Functions() {
			if proceed, _ := function(nil, g); !proceed {
				break
			}
		}
	} else {
		// The SDK carries only bytes, so the correlation id stands in for the group.
		token := "historian-group-" + strconv.FormatUint(p.tokens.Add(1), 10)
		p.lent.Store(token, g)
		defer p.lent.Delete(token)
		if err := run(token); err != nil {
			return err
		}
	}
	if g.err == nil && !g.settled() {
		return errors.New("the functions pipeline ended before its sink")
	}
	return g.err
}

type stage int

const (
	validateStage stage = iota
	flattenStage
	dedupeStage
	rulesStage
	batchStage
	sinkStage
)

func (s stage) String() string {
	return [...]string{"Validate", "Flatten", "Dedupe", "Rules", "Batch", "Sink"}[s]
}

// apply does what all stages have in common. Only Rules may be left out of a pipeline.
func (p *Pipeline) apply(s stage, data any, work func(*Group) error) (bool, any) {
	g, ok := data.(*Group)
	if !ok || (g.next < s && (g.next != rulesStage || s != batchStage)) {
		return false, fmt.Errorf("%s needs the result of %s, not this %T", s, s-1, data)
	}
	if g.next > s {
		return true, g
	}
	err := p.guard(s.String(), func() error { return work(g) })
	switch {
	case err == nil:
		g.next = s + 1
		return true, g
	case g.input != nil:
		return false, err
	}
	// The SDK would log each retry twice; the trigger logs a failure once.
	g.next, g.err = min(g.next, batchStage), err
	return false, nil
}

// guard turns a panic into an error: the SDK runs functions in a goroutine that recovers none.
func (p *Pipeline) guard(name string, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w in %s: %v", ErrPanic, name, cause)
			p.log.Debugf("%v\n%s", err, debug.Stack())
		}
	}()
	return work()
}

// groupOf finds or makes the group for the first function's input.
func (p *Pipeline) groupOf(ctx interfaces.AppFunctionContext, data any) (*Group, error) {
	var item Item
	var err error
	switch input := data.(type) {
	case *Group:
		return input, nil
	case []byte:
		if g, ok := p.lent.Load(ctx.CorrelationID()); ok && len(input) == 0 {
			return g.(*Group), nil
		}
		item.Payload, item.ContentType = input, ctx.InputContentType()
	case dtos.Event:
		item.Payload, err = wire.MarshalDTO(input)
	case *dtos.Event:
		item.Payload, err = wire.MarshalDTO(*input)
	default:
		err = fmt.Errorf("the historian's functions take a dtos.Event or a payload, not %T", data)
	}
	item.Topic, _ = ctx.GetValue(interfaces.RECEIVEDTOPIC)
	return &Group{Items: []*Item{&item}, input: data}, err
}
