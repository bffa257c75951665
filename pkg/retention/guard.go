package retention

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	guardKey = "limits"
	// waitStep is how often the time that a change has waited is saved. A stop forgets at most that much of it.
	waitStep = 10 * time.Minute
)

// A Guard stands between settings that change live and a Keeper. It holds back a change that
// would remove most of the history for ChangeDelay, so that a slip can be undone.
type Guard struct {
	store   *store.Store
	log     logger.LoggingClient
	time    Time
	inDoubt func() bool

	wanted  atomic.Pointer[Settings]
	changed chan struct{}
	held    atomic.Pointer[Held]

	state   guardState
	saved   []byte        // the state as it is in the store
	running time.Duration // at the last step
}

// guardState is stored, so that a restart neither ends the wait nor lets a change slip by.
type guardState struct {
	Accepted limits
	// Pending is the change that waits, Loss what it would remove, and Waited the service's running time since.
	Pending *limits
	Loss    string
	Waited  time.Duration
}

// Held describes a change that waits.
type Held struct {
	// Loss says what the change would remove, such as "98% of the readings".
	Loss string `json:"loss"`
	// Until is when it takes effect, if the service keeps running.
	Until time.Time `json:"until"`
}

// NewGuard reads the limits that were last accepted. The first that a store sees are accepted as they are.
// While inDoubt is true, an attempt to undo a change might not have reached the guard, so the wait stands still.
func NewGuard(
	s *store.Store, wanted Settings, inDoubt func() bool, now Time, log logger.LoggingClient,
) (*Guard, error) {
	g := &Guard{store: s, log: log, time: now, inDoubt: inDoubt, changed: make(chan struct{}, 1)}
	g.wanted.Store(&wanted)
	_, g.running = now()
	view, err := s.Tables()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	value, err := view.Get(table, guardKey)
	if errors.Is(err, store.ErrNotFound) {
		g.state.Accepted = wanted.limits()
		return g, nil
	}
	if err == nil {
		err = json.Unmarshal(value, &g.state)
	}
	if err != nil {
		return nil, fmt.Errorf("read retention's last limits: %w", err)
	}
	g.saved = bytes.Clone(value)
	return g, nil
}

// AcceptMaxAge takes the wanted MaxAge with no wait. Call it before the first step.
func (g *Guard) AcceptMaxAge() { g.state.Accepted.MaxAge = g.wanted.Load().MaxAge }

// AcceptMaxSize takes the wanted MaxSize with no wait. Call it before the first step.
func (g *Guard) AcceptMaxSize() { g.state.Accepted.MaxSize = g.wanted.Load().MaxSize }

// Cautious returns the settings for a Keeper to start with. They remove nothing that the accepted ones keep.
func (g *Guard) Cautious() Settings { return g.wanted.Load().keepingAllOf(g.state.Accepted) }

// Update takes other settings, from the next step on.
func (g *Guard) Update(settings Settings) {
	g.wanted.Store(&settings)
	pause.Wake(g.changed)
}

// Held returns the change that waits, or nil.
func (g *Guard) Held() *Held { return g.held.Load() }

// Run passes the settings that are to be in force to apply, until ctx ends.
func (g *Guard) Run(ctx context.Context, apply func(Settings)) {
	for ctx.Err() == nil {
		settings, err := g.Step(ctx)
		apply(settings)
		var again <-chan time.Time
		switch {
		case err != nil && ctx.Err() == nil:
			g.log.Warnf("Could not check the change to retention; trying again in a minute: %v", err)
			again = time.After(time.Minute)
		case g.state.Pending != nil:
			left := max(settings.ChangeDelay-g.state.Waited, time.Second)
			again = time.After(min(left, waitStep))
		}
		select {
		case <-ctx.Done():
		case <-g.changed:
		case <-again:
		}
	}
}

// Step returns the settings that are to be in force, also after an error.
func (g *Guard) Step(ctx context.Context) (Settings, error) {
	wanted := *g.wanted.Load()
	next := wanted.limits()
	wall, running := g.time()
	elapsed := running - g.running
	g.running = running
	if g.inDoubt() {
		elapsed = 0
	}

	if reflect.DeepEqual(g.state.Pending, &next) {
		g.state.Waited += elapsed
	} else {
		loss, err := g.weigh(ctx, next, wall)
		if err != nil {
			return wanted.keepingAllOf(g.state.Accepted), err
		}
		g.state = guardState{Accepted: g.state.Accepted, Pending: &next, Loss: loss}
	}

	if g.state.Loss == "" || g.state.Waited >= wanted.ChangeDelay {
		g.state = guardState{Accepted: next}
		g.held.Store(nil)
		return wanted, g.save()
	}
	err := g.save()
	held := &Held{Loss: g.state.Loss, Until: wall.Add(wanted.ChangeDelay - g.state.Waited).UTC().Truncate(time.Second)}
	if g.held.Swap(held) == nil {
		g.log.Warnf("The change to retention would remove %s, so it waits until %s",
			held.Loss, held.Until.Format(time.RFC3339))
	}
	return wanted.keepingAllOf(g.state.Accepted), err
}

func (g *Guard) save() error {
	value, err := json.Marshal(g.state)
	if err != nil || bytes.Equal(value, g.saved) {
		return err
	}
	err = g.store.Update(func(t *store.Tx) error {
		t.Put(table, guardKey, value)
		return nil
	})
	if err == nil {
		g.saved = value
	}
	return err
}
