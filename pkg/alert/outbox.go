package alert

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/alert/channel"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	// busChannel gets every notice.
	busChannel = "bus"
	// allChannels stands for every channel in the settings.
	allChannels = "*"

	firstRetry, lastRetry = 500 * time.Millisecond, 30 * time.Second
	// refusalsToGiveUp keeps one notice that a receiver dislikes from holding up the rest.
	refusalsToGiveUp = 5
	// savePatience is how long a notice waits to be on disk first. The news may be that the disk has failed.
	savePatience = 3 * time.Second
)

var errNoSettings = errors.New("the channel is not in the settings")

// A sender sends a notice as it is rendered in m.
type sender func(ctx context.Context, n *Notice, m channel.Message) error

// outbox is one channel's queue. It has a goroutine of its own, so it holds up nothing else.
type outbox struct {
	status ChannelStatus
	send   sender // nil while the channel has no settings
	queue  []*parcel
	filled chan struct{} // wakes an idle sender
	mended chan struct{} // cuts a back-off short
}

// parcel is a notice that waits for a channel.
type parcel struct {
	Channel string  `json:"channel"`
	Notice  *Notice `json:"notice"`
	// Left is the mail addresses that are yet to get it, once others have.
	Left []string `json:"left,omitempty"`

	key      string
	change   uint64    // the journal's number for it
	patience time.Time // when it goes, on disk or not
	refusals int
}

// ChannelStatus describes a channel. The counts are since the start.
type ChannelStatus struct {
	Name string `json:"name"`
	// Type is empty for a channel that has left the settings.
	Type         string `json:"type"`
	Waiting      int    `json:"waiting"`
	WaitingBytes int64  `json:"waitingBytes"`
	Sent         int64  `json:"sent"`
	Failures     int64  `json:"failures"`
	// Dropped were pushed out of a full outbox, refused for good, or cleared.
	Dropped  int64     `json:"dropped"`
	LastSent time.Time `json:"lastSent,omitzero"`
	// Error is why the last try failed.
	Error string `json:"error,omitempty"`
}

// findOutbox takes names as the settings do, where the environment knows no case and no hyphen.
func (e *Engine) findOutbox(name string) *outbox {
	for _, o := range e.outboxes {
		if config.SameName(o.status.Name, name) {
			return o
		}
	}
	return nil
}

func (e *Engine) openOutbox(name string) *outbox {
	o := e.findOutbox(name)
	if o == nil {
		o = &outbox{status: ChannelStatus{Name: name}, filled: make(chan struct{}, 1), mended: make(chan struct{}, 1)}
		e.outboxes = append(e.outboxes, o)
		pause.Wake(e.opened)
	}
	return o
}

// setChannels keeps the notices of a channel that has gone, for the day it is back.
func (e *Engine) setChannels(channels Channels) {
	for _, o := range e.outboxes {
		o.send, o.status.Type = nil, ""
	}
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		o, settings := e.openOutbox(name), channels[name]
		o.status.Name, o.status.Type = name, strings.ToLower(settings.Type)
		o.send = func(ctx context.Context, _ *Notice, m channel.Message) error {
			return channel.Send(ctx, settings, e.service.Credentials, m)
		}
	}
	if e.service.Publish != nil {
		o := e.openOutbox(busChannel)
		o.status.Type = busChannel
		o.send = func(ctx context.Context, n *Notice, m channel.Message) error {
			return e.service.Publish(ctx, n.Rule, m.JSON)
		}
	}
	for _, o := range e.outboxes {
		e.trimOutbox(o)
		pause.Wake(o.mended)
	}
}

// post queues a notice for the bus and the named channels. nil names them all.
func (e *Engine) post(n Notice, channels []string) {
	n.NoticeID, n.Host = uuid.NewString(), e.service.Host
	toAll := channels == nil || slices.Contains(channels, allChannels)
	var named []*outbox
	for _, name := range channels {
		if name != allChannels {
			named = append(named, e.openOutbox(name))
		}
	}
	for _, o := range e.outboxes {
		if !slices.Contains(named, o) && o.status.Type != busChannel && (!toAll || o.send == nil) {
			continue
		}
		p := &parcel{Channel: o.status.Name, Notice: &n, key: numberKey(e.journal.last + 1), patience: time.Now().Add(savePatience)}
		e.journal.set(outboxTable, p.key, p)
		p.change = e.journal.last
		o.push(p)
		e.trimOutbox(o)
	}
}

func (o *outbox) push(p *parcel) {
	o.queue = append(o.queue, p)
	o.status.WaitingBytes += p.Notice.size()
	if pause.Wake(o.filled); o.queue[0].Left != nil { // the other addresses need not wait
		pause.Wake(o.mended)
	}
}

func (e *Engine) pop(o *outbox) {
	e.journal.remove(outboxTable, o.queue[0].key)
	o.status.WaitingBytes -= o.queue[0].Notice.size()
	o.queue[0], o.queue = nil, o.queue[1:]
}

func (e *Engine) trimOutbox(o *outbox) {
	for o.status.WaitingBytes > e.settings.OutboxSize && len(o.queue) > 1 {
		if e.pop(o); o.status.Dropped == 0 {
			e.log.Warnf("The outbox of channel %q is full, and its oldest notices are being dropped", o.status.Name)
		}
		o.status.Dropped++
	}
}

// deliver sends a channel's notices, oldest first, until ctx ends.
func (e *Engine) deliver(ctx context.Context, o *outbox) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = firstRetry, lastRetry
	for ctx.Err() == nil {
		e.lock.Lock()
		var p *parcel
		if len(o.queue) > 0 {
			p = o.queue[0]
		}
		send := o.send
		e.lock.Unlock()
		if p == nil {
			select {
			case <-o.filled:
			case <-ctx.Done():
			}
			continue
		}
		if e.settle(o, p, e.try(ctx, send, p, nil)) {
			retry.Reset()
		} else {
			e.overtake(ctx, o, send, p.Left)
			pause.OrUntil(ctx, retry.NextBackOff(), o.mended)
		}
	}
}

// overtake sends the later notices to all mail addresses but those that wait for an earlier one.
func (e *Engine) overtake(ctx context.Context, o *outbox, send sender, waiting []string) {
	if waiting == nil {
		return
	}
	e.lock.Lock()
	queue := slices.Clone(o.queue)
	e.lock.Unlock()
	for _, p := range queue {
		if p.Left == nil && ctx.Err() == nil {
			err := e.try(ctx, send, p, waiting)
			e.lock.Lock()
			e.noteLeft(o, p, err)
			e.lock.Unlock()
		}
		if p.Left == nil {
			return
		}
		waiting = slices.Compact(slices.Sorted(slices.Values(slices.Concat(waiting, p.Left))))
	}
}

func (e *Engine) noteLeft(o *outbox, p *parcel, err error) {
	if putOff, ok := errors.AsType[*channel.PutOffError](err); ok && !slices.Equal(p.Left, putOff.Left) && slices.Contains(o.queue, p) {
		p.Left = putOff.Left
		e.journal.set(outboxTable, p.key, new(*p))
	}
}

// try outlasts a stop by a moment. Cut off, it would be repeated after the start.
func (e *Engine) try(ctx context.Context, send sender, p *parcel, hold []string) error {
	saving, saved := context.WithDeadline(ctx, p.patience)
	e.journal.await(saving, p.change)
	if saved(); send == nil {
		return errNoSettings
	}
	m := p.Notice.render()
	m.Only, m.Hold = p.Left, hold
	const grace = 2 * time.Second
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	return send(sending, p.Notice, m)
}

// settle records a try, and reports whether the notice is done with.
func (e *Engine) settle(o *outbox, p *parcel, err error) bool {
	e.lock.Lock()
	defer e.lock.Unlock()
	switch {
	case err != nil && o.status.Error == "":
		e.log.Warnf("A notice did not get through to channel %q: %v", o.status.Name, err)
	case err == nil && o.status.Error != "":
		e.log.Infof("Channel %q works again", o.status.Name)
	}
	if o.status.Error = ""; err != nil {
		o.status.Error = shorten(err.Error())
		o.status.Failures++
	}
	if e.noteLeft(o, p, err); errors.Is(err, channel.ErrRefused) {
		p.refusals++
	}
	switch {
	case len(o.queue) == 0 || o.queue[0] != p: // dropped meanwhile
		return true
	case err == nil || errors.Is(err, channel.ErrPartly):
		o.status.Sent, o.status.LastSent = o.status.Sent+1, time.Now().UTC()
	case p.refusals >= refusalsToGiveUp:
		o.status.Dropped++
	default:
		return false
	}
	e.pop(o)
	return true
}

// Channels lists the channels by name, and any that has left the settings while notices wait for it.
func (e *Engine) Channels() []ChannelStatus {
	e.lock.Lock()
	defer e.lock.Unlock()
	list := []ChannelStatus{}
	for _, o := range e.outboxes {
		if o.status.Waiting = len(o.queue); o.send != nil || len(o.queue) > 0 {
			list = append(list, o.status)
		}
	}
	slices.SortFunc(list, func(a, b ChannelStatus) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// TestChannel sends a trial notice now, past the outbox. If it arrives, those that wait follow at once.
func (e *Engine) TestChannel(ctx context.Context, name string) error {
	e.lock.Lock()
	var send sender
	o := e.findOutbox(name)
	if o != nil {
		send = o.send
	}
	e.lock.Unlock()
	if send == nil {
		return fmt.Errorf("the channel %q is %w", name, ErrNotFound)
	}
	now := time.Now()
	n := &Notice{NoticeID: uuid.NewString(), Host: e.service.Host, Alert: Alert{
		Rule: Test, State: Test, Severity: normal, Message: "This is a test of the channel " + name + ".",
		Sample: Sample{Origin: now.UnixNano()}, FiredAt: now.UTC(),
	}}
	if err := send(ctx, n, n.render()); err != nil {
		return fmt.Errorf("%w: %s", ErrChannel, err.Error())
	}
	pause.Wake(o.mended)
	return nil
}

// ClearOutbox drops the notices that wait for a channel.
func (e *Engine) ClearOutbox(name string) error {
	return e.change(func() error {
		o := e.findOutbox(name)
		if o == nil {
			return fmt.Errorf("the channel %q is %w", name, ErrNotFound)
		}
		for o.status.Dropped += int64(len(o.queue)); len(o.queue) > 0; {
			e.pop(o)
		}
		return nil
	})
}
