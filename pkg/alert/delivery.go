package alert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/alert/channel"
)

const (
	firstRetry, lastRetry = 500 * time.Millisecond, 30 * time.Second
	// longestRest bounds the pause that a receiver may ask for.
	longestRest = time.Hour
	// savePatience is how long a notice waits to be on disk first. The news may be that the disk has failed.
	savePatience = 3 * time.Second

	// After failuresToOvertake, the notices of other topics go ahead of one that fails.
	// After failuresToOvertakeOwn, so does the next of its own topic.
	failuresToOvertake, failuresToOvertakeOwn = 5, 10
	// A notice is dropped after refusalsToGiveUp, or once a receiver that answers has failed it for longestFailure.
	refusalsToGiveUp = 5
	longestFailure   = 7 * 24 * time.Hour
)

var errNoSettings = channel.Unavailable(errors.New("the channel is not in the settings"))

// A round is one pass through an outbox, oldest notice first. It ends at a receiver that is
// unavailable. It goes on past a notice that keeps failing, since only that notice may be at fault.
type round struct {
	send     sender
	revision int
	// overtaking is set once the round goes on past failures.
	overtaking bool
	// passed is the notices that failed or were passed over.
	passed map[topic][]*parcel
	// doubted is those that have failed since a notice last arrived.
	doubted []*parcel
	// held is the topics whose later notices wait for an earlier one.
	held map[topic]bool
	// busy is the mail addresses that wait for an earlier notice.
	busy []string

	// progress is set if the oldest notice is done with, and unfinished if any notice is not.
	progress, unfinished bool
	// rest is the pause that the receiver has asked for.
	rest time.Duration
}

// topic is what a notice is about. Notices of one topic keep their order.
type topic struct{ rule, device, resource, subject string }

func (n *Notice) topic() topic { return topic{n.Rule, n.Device, n.Resource, n.Subject} }

// deliver sends a channel's notices until ctx ends.
func (e *Engine) deliver(ctx context.Context, o *outbox) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = firstRetry, lastRetry
	for ctx.Err() == nil {
		r := e.sendRound(ctx, o)
		if r.progress || !r.unfinished {
			retry.Reset()
		}
		var again <-chan time.Time
		if r.unfinished {
			again = time.After(max(retry.NextBackOff(), min(r.rest, longestRest)))
		}
		var filled <-chan struct{}
		if r.overtaking || !r.unfinished {
			filled = o.filled
		}
		select {
		case <-again:
		case <-filled:
		case <-o.mended:
		case <-ctx.Done():
		}
	}
}

func (e *Engine) sendRound(ctx context.Context, o *outbox) *round {
	e.lock.Lock()
	defer e.lock.Unlock()
	drain(o.filled)
	drain(o.mended)
	r := &round{send: o.send, revision: o.revision, passed: map[topic][]*parcel{}, held: map[topic]bool{}}
	for _, p := range slices.Clone(o.queue) {
		switch {
		case ctx.Err() != nil || o.revision != r.revision:
			return r
		case p.gone:
		case r.held[p.Notice.topic()] || r.unfinished && e.now().Before(p.due):
			r.pass(p, true)
		case !e.takeTurn(ctx, o, r, p):
			r.overtaking = false
			return r
		}
	}
	return r
}

func drain(signal <-chan struct{}) {
	select {
	case <-signal:
	default:
	}
}

// pass leaves a notice for a later round.
func (r *round) pass(p *parcel, holdTopic bool) {
	r.unfinished = true
	if p.Left != nil { // it is the addresses that wait, and others may have the next notices
		r.busy = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.busy, p.Left))))
		return
	}
	about := p.Notice.topic()
	r.passed[about] = append(r.passed[about], p)
	r.held[about] = holdTopic
}

// takeTurn tries a notice, and reports whether the round goes on.
func (e *Engine) takeTurn(ctx context.Context, o *outbox, r *round, p *parcel) bool {
	err := e.try(ctx, o, r, p)
	if unavailable, ok := errors.AsType[*channel.UnavailableError](err); ok {
		r.unfinished, r.rest = true, unavailable.RetryAfter
		return false
	}
	if hasArrived(err) {
		r.progress = r.progress || !r.unfinished
		for _, earlier := range r.doubted {
			earlier.overtaken = true
		}
		r.doubted = nil
		if e.sendOvertaken(ctx, o, r, p) {
			e.noteArrival(o, p)
		}
		return true
	}

	e.noteFailure(o, p, err)
	if p.Left != nil || p.overtaken || max(p.failures, o.failuresInARow) >= failuresToOvertake {
		r.overtaking = true
	}
	if p.gone {
		r.progress = r.progress || !r.unfinished
		return true
	}
	r.doubted = append(r.doubted, p)
	r.pass(p, p.failures < failuresToOvertakeOwn)
	return r.overtaking
}

func hasArrived(err error) bool { return err == nil || errors.Is(err, channel.ErrPartly) }

// sendOvertaken gives a last try to the notices of p's topic that p has gone ahead of. If one of
// them arrives after all, it reports false: p is then to be sent again, so that it is the last word.
func (e *Engine) sendOvertaken(ctx context.Context, o *outbox, r *round, p *parcel) (done bool) {
	about := p.Notice.topic()
	done = true
	for _, earlier := range r.passed[about] {
		if earlier.gone {
			continue
		}
		err := e.try(ctx, o, r, earlier)
		_, unavailable := errors.AsType[*channel.UnavailableError](err)
		switch {
		case hasArrived(err):
			e.noteArrival(o, earlier)
			done = false
		case unavailable:
			done = false
		default:
			e.drop(o, earlier, fmt.Sprintf("A later notice has taken its place. The last error: %v", err))
		}
	}
	delete(r.passed, about)
	if !done && !p.gone {
		// A receiver that knows repeats by their id would ignore it.
		p.Notice = new(*p.Notice)
		p.Notice.NoticeID = uuid.NewString()
		e.journal.set(outboxTable, p.key, new(*p))
		r.pass(p, true)
	}
	return done
}

// try sends a notice, for which it lets go of the lock, and notes how the channel has fared.
func (e *Engine) try(ctx context.Context, o *outbox, r *round, p *parcel) error {
	e.lock.Unlock()
	err := e.sendOnceSaved(ctx, r, p)
	e.lock.Lock()
	switch {
	case err != nil && o.status.Error == "":
		e.log.Warnf("A notice did not get through to channel %q: %v", o.status.Name, err)
	case err == nil && o.status.Error != "":
		e.log.Infof("Channel %q works again", o.status.Name)
	}
	o.status.Error = ""
	if err != nil {
		o.status.Error = shorten(err.Error())
		o.status.Failures++
	}
	return err
}

// sendOnceSaved outlasts a stop by a moment. Cut off, the notice would be repeated after the start.
func (e *Engine) sendOnceSaved(ctx context.Context, r *round, p *parcel) error {
	saving, stopWaiting := context.WithDeadline(ctx, p.patience)
	e.journal.await(saving, p.change)
	stopWaiting()
	if r.send == nil {
		return errNoSettings
	}
	m := p.Notice.render()
	m.Only, m.Hold = p.Left, r.busy
	const grace = 2 * time.Second
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	return r.send(sending, p.Notice, m)
}

func (e *Engine) noteArrival(o *outbox, p *parcel) {
	o.failuresInARow = 0
	o.status.Sent++
	o.status.LastSent = time.Now().UTC()
	e.remove(o, p)
}

// noteFailure is for a try that has reached the receiver. It drops a notice that will never arrive.
func (e *Engine) noteFailure(o *outbox, p *parcel, err error) {
	now := e.now()
	if p.failures == 0 {
		p.firstFailure = now
	}
	p.failures++
	o.failuresInARow++
	// Behind the oldest, notices that have failed are tried again at about one a second in all.
	p.due = now.Add(time.Duration(len(o.queue)) * time.Second)

	putOff, partly := errors.AsType[*channel.PutOffError](err)
	if partly && !p.gone && !slices.Equal(p.Left, putOff.Left) {
		p.Left = putOff.Left
		e.journal.set(outboxTable, p.key, new(*p))
	}
	if errors.Is(err, channel.ErrRefused) || p.overtaken && !partly {
		p.refusals++
	}
	if p.refusals >= refusalsToGiveUp || now.Sub(p.firstFailure) >= longestFailure {
		e.drop(o, p, fmt.Sprintf("It was given up after %d tries. The last error: %v", p.failures, err))
	}
}
