package forward

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// table holds each forwarder's state, as JSON, under its name in lower case.
	table = "forwarders"
	// gatewayTable holds the made-up name of the gateway.
	gatewayTable, gatewayKey = "gateway", "name"

	mostGaps      = 32
	setAsideBytes = 4 << 20
	// A ledger is saved before its time once it holds this much news.
	mostUnsavedReadings, mostUnsavedRefusals = 1_000_000, 1000
)

// Gap is a stretch of commit order that the size quota took before the target had acknowledged it.
type Gap struct {
	// Time is when the gap last grew.
	Time time.Time `json:"time"`
	// The events have sequences above After, up to Through.
	After   uint64 `json:"after"`
	Through uint64 `json:"through"`
	Events  int64  `json:"events"`
	// The events were received between From and To, where those are known.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// state is what outlasts a restart.
type state struct {
	Cursor    uint64 `json:"cursor"`
	Reached   int64  `json:"reached"` // when the event at the cursor was received, or 0
	Paused    bool   `json:"paused"`
	SetAside  int64  `json:"setAside"`
	GapEvents int64  `json:"gapEvents"`
	Gaps      []Gap  `json:"gaps"`
	// Began is where the cursor started, or was last rewound to. Earlier is what had been sent before that.
	Began   uint64    `json:"began,omitempty"`
	Earlier stretches `json:"earlier,omitempty"`
}

// rewind moves the cursor back or forth.
func (s *state) rewind(cursor uint64) {
	s.Earlier = s.Earlier.with(stretch{s.Began, s.Cursor})
	s.Cursor, s.Began, s.Reached = cursor, cursor, 0
}

// ledger is a forwarder's account. Only one goroutine at a time may change or save it.
type ledger struct {
	store         *store.Store
	key           string
	madeUpGateway string // to be stored with the next save
	traffic       traffic

	unsaved         bool
	unsavedReadings int64
	unsavedRefusals [][]byte

	mu sync.Mutex // guards the fields below it against readers
	state
	sent     int64
	lastSent time.Time
}

func loadLedgers(s *store.Store) (ledgers map[string]*ledger, gateway string, err error) {
	view, err := s.Tables()
	if err != nil {
		return nil, "", err
	}
	defer view.Close()
	name, err := view.Get(gatewayTable, gatewayKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, "", err
	}
	ledgers = map[string]*ledger{}
	var parseErr error
	err = view.Scan(table, "", func(key string, value []byte) bool {
		l := &ledger{store: s, key: key}
		parseErr = json.Unmarshal(value, &l.state)
		if l.Cursor > view.LastSeq() { // a repair has cut the store short
			l.Cursor, l.unsaved = view.LastSeq(), true
		}
		l.Began, l.Earlier = min(l.Began, l.Cursor), l.Earlier.upTo(view.LastSeq())
		ledgers[key] = l
		return parseErr == nil
	})
	return ledgers, string(name), errors.Join(err, parseErr)
}

func (l *ledger) cursor() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Cursor
}

func (l *ledger) setAside() *store.Log { return l.store.Log("setaside/"+l.key, setAsideBytes) }

// advance books a batch that the target has acknowledged, apart from its rejections.
func (l *ledger) advance(b *batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sent := b.readings
	for _, r := range b.rejections {
		sent, l.SetAside = sent-r.readings, l.SetAside+r.readings
		l.unsavedRefusals = append(l.unsavedRefusals, r.entry())
	}
	if sent > 0 {
		l.sent, l.lastSent = l.sent+sent, time.Now()
	}
	l.unsaved = l.unsaved || b.through != l.Cursor || len(b.rejections) > 0
	l.Cursor, l.Reached, l.unsavedReadings = b.through, max(l.Reached, b.reached), l.unsavedReadings+sent
}

// skip moves the cursor over events that are gone. next is when the first that is left was received, or 0.
func (l *ledger) skip(through uint64, next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gaps := slices.Clone(l.Gaps)
	if len(gaps) == 0 || gaps[len(gaps)-1].Through != l.Cursor {
		gaps = append(gaps[max(0, len(gaps)+1-mostGaps):], Gap{After: l.Cursor, From: timeOf(l.Reached)})
	}
	gap := &gaps[len(gaps)-1]
	gap.Time, gap.Through, gap.Events, gap.To = time.Now().UTC(), through, int64(through-gap.After), timeOf(next)
	l.Gaps, l.GapEvents, l.Cursor, l.unsaved = gaps, l.GapEvents+int64(through-l.Cursor), through, true
}

func timeOf(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC()
}

func (l *ledger) isOverdue() bool {
	return l.unsavedReadings >= mostUnsavedReadings || len(l.unsavedRefusals) >= mostUnsavedRefusals
}

// save writes nothing if nothing has changed.
func (l *ledger) save() error {
	if !l.unsaved {
		return nil
	}
	return l.saveWith(func(*state) {})
}

// saveWith makes a change once it is on disk.
func (l *ledger) saveWith(edit func(*state)) error {
	next := l.state
	edit(&next)
	value, err := json.Marshal(next)
	if err != nil {
		return err
	}
	err = l.store.Update(func(t *store.Tx) error {
		if t.Put(table, l.key, value); l.madeUpGateway != "" {
			t.Put(gatewayTable, gatewayKey, []byte(l.madeUpGateway))
		}
		return l.setAside().AppendIn(t, l.unsavedRefusals...)
	})
	if err != nil {
		// Only the newest would stay in the log anyway.
		l.unsavedRefusals = l.unsavedRefusals[max(0, len(l.unsavedRefusals)-16*mostUnsavedRefusals):]
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.madeUpGateway, l.unsaved, l.unsavedReadings, l.unsavedRefusals = next, "", false, 0, nil
	return nil
}
