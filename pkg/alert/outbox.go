package alert

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
	// dropLogInterval is the least time between two lines in the log about a channel's dropped notices.
	dropLogInterval = time.Minute
)

// A sender sends a notice as it is rendered in m.
type sender func(ctx context.Context, n *Notice, m channel.Message) error

// outbox is one channel's queue. It has a goroutine of its own, so it holds up nothing else.
type outbox struct {
	status ChannelStatus
	send   sender // nil while the channel has no settings
	queue  []*parcel
	filled chan struct{} // wakes an idle sender
	mended chan struct{} // cuts a back-off short
	// revision counts the changes of the settings.
	revision       int
	failuresInARow int
	dropLogged     time.Time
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
	gone     bool      // it has left the queue

	// These are of the tries that have reached the receiver.
	failures, refusals int
	firstFailure, due  time.Time
	// overtaken is set once the receiver has failed this notice and then taken a later one.
	// From then on, each failure is a refusal.
	overtaken bool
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
	// Dropped were pushed out of a full outbox, given up, or cleared.
	Dropped  int64     `json:"dropped"`
	LastDrop Drop      `json:"lastDrop,omitzero"`
	LastSent time.Time `json:"lastSent,omitzero"`
	// Error is why the last try failed.
	Error string `json:"error,omitempty"`
}

// Drop tells of a notice that a channel has not sent, and never will.
type Drop struct {
	Time    time.Time `json:"time"`
	AlertID uint64    `json:"alertId"`
	Rule    string    `json:"rule"`
	State   string    `json:"state"`
	Reason  string    `json:"reason"`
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
		o.revision++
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
	e.stamp(&n)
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
		p := &parcel{Channel: o.status.Name, Notice: &n, key: numberKey(e.journal.last + 1)}
		p.patience = time.Now().Add(savePatience)
		e.journal.set(outboxTable, p.key, p)
		p.change = e.journal.last
		o.push(p)
		e.trimOutbox(o)
	}
}

// stamp gives a notice its id, and says where it comes from.
func (e *Engine) stamp(n *Notice) {
	n.NoticeID, n.Host = uuid.NewString(), e.service.Host
	if e.service.Gateway != nil {
		n.Gateway = e.service.Gateway()
	}
}

func (o *outbox) push(p *parcel) {
	o.queue = append(o.queue, p)
	o.status.WaitingBytes += p.Notice.size()
	pause.Wake(o.filled)
}

func (e *Engine) remove(o *outbox, p *parcel) {
	if p.gone {
		return
	}
	p.gone = true
	e.journal.remove(outboxTable, p.key)
	o.status.WaitingBytes -= p.Notice.size()
	// It is nearly always among the first, so those before it move up.
	at := slices.Index(o.queue, p)
	copy(o.queue[1:], o.queue[:at])
	o.queue[0] = nil
	o.queue = o.queue[1:]
}

// drop is the one way by which a notice leaves an outbox unsent.
func (e *Engine) drop(o *outbox, p *parcel, reason string) {
	if p.gone {
		return
	}
	e.remove(o, p)
	n, now := p.Notice, e.now()
	o.status.Dropped++
	o.status.LastDrop = Drop{Time: now.UTC(), AlertID: n.ID, Rule: n.Rule, State: n.State, Reason: shorten(reason)}
	if now.Sub(o.dropLogged) >= dropLogInterval {
		o.dropLogged = now
		e.log.Warnf("Channel %q has dropped a notice of %q, and %d in all. %s",
			o.status.Name, n.Rule, o.status.Dropped, o.status.LastDrop.Reason)
	}
}

func (e *Engine) trimOutbox(o *outbox) {
	for o.status.WaitingBytes > e.settings.OutboxSize && len(o.queue) > 1 {
		e.drop(o, o.queue[0], "The outbox was full.")
	}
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
	n := &Notice{Alert: Alert{
		Rule: Test, State: Test, Severity: normal, Message: "This is a test of the channel " + name + ".",
		Sample: Sample{Origin: now.UnixNano()}, FiredAt: now.UTC(),
	}}
	e.stamp(n)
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
		for len(o.queue) > 0 {
			e.drop(o, o.queue[0], "The outbox was cleared.")
		}
		return nil
	})
}
