// Package forward sends what the store holds to other systems. The store is the
// queue: each forwarder has a cursor in commit order, which moves only when its
// target has acknowledged.
package forward

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// ErrUnknown says that the settings have no forwarder of a name.
var ErrUnknown = errors.New("no such forwarder")

// Services are what forwarders need of the other parts.
type Services struct {
	Store   *store.Store
	Query   *query.Engine
	Secrets bus.Secrets
	// TakenThrough gives the sequence up to which the size quota has taken events, as of a view.
	TakenThrough func(*store.View) (uint64, error)
	Log          logger.LoggingClient
}

// Manager runs the forwarders that the settings name. It is safe for concurrent use.
type Manager struct {
	Services
	madeUpGateway string
	active        atomic.Pointer[[]*forwarder] // by name

	// control is held to stop, change and start forwarders, and guards the fields below it.
	control sync.Mutex
	ledgers map[string]*ledger // also of forwarders that have left the settings, and may return
	closed  bool
}

// New reads the stored cursors. Nothing runs until Update.
func New(services Services) (*Manager, error) {
	m := &Manager{Services: services}
	m.active.Store(new([]*forwarder))
	var err error
	if m.ledgers, m.madeUpGateway, err = loadLedgers(services.Store); err != nil {
		return nil, fmt.Errorf("read the forwarders' cursors: %w", err)
	}
	if m.madeUpGateway == "" {
		// The host's name alone would not do: every container made from one compose file has the same.
		host, _ := os.Hostname()
		m.madeUpGateway = cmp.Or(host, "gateway") + "-" + strings.ToLower(rand.Text()[:8])
	}
	return m, nil
}

// Update puts valid settings in force. A forwarder whose settings change keeps its cursor.
func (m *Manager) Update(shared Shared, named map[string]Settings) {
	m.control.Lock()
	defer m.control.Unlock()
	if m.closed {
		return
	}
	shared.Gateway = cmp.Or(shared.Gateway, m.madeUpGateway)
	var next, fresh []*forwarder
	for _, f := range *m.active.Load() {
		if f.shared == shared && reflect.DeepEqual(f.settings, named[f.name]) {
			next = append(next, f)
		} else {
			f.stop()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !slices.ContainsFunc(next, func(f *forwarder) bool { return f.name == name }) {
			fresh = append(fresh, newForwarder(&m.Services, name, shared, named[name], m.ledgerOf(name, named[name])))
		}
	}
	next = append(next, fresh...)
	slices.SortFunc(next, func(a, b *forwarder) int { return strings.Compare(a.name, b.name) })
	m.active.Store(&next)
	for _, f := range fresh {
		f.start()
	}
}

// ledgerOf ignores case, as the settings do.
func (m *Manager) ledgerOf(name string, settings Settings) *ledger {
	key := strings.ToLower(name)
	if m.ledgers[key] == nil {
		l := &ledger{store: m.Store, key: key, madeUpGateway: m.madeUpGateway, unsaved: true}
		if isOneOf(settings.Start, "now") {
			l.Cursor = m.Store.LastSeq()
		} else {
			l.Cursor, _ = m.taken() // if the store cannot be read, what is missing shows as a gap
		}
		l.Began = l.Cursor
		m.ledgers[key] = l
	}
	return m.ledgers[key]
}

func (s *Services) taken() (uint64, error) {
	view, err := s.Store.Tables()
	if err != nil {
		return 0, err
	}
	defer view.Close()
	return s.TakenThrough(view)
}

// Close stops the forwarders and saves their cursors.
func (m *Manager) Close() {
	m.control.Lock()
	defer m.control.Unlock()
	m.closed = true
	var stopping sync.WaitGroup
	for _, f := range *m.active.Load() {
		stopping.Go(f.stop)
	}
	stopping.Wait()
}

// Unsent returns the lowest sequence that a forwarder, paused or not, has yet to send.
func (m *Manager) Unsent() uint64 {
	lowest := uint64(math.MaxUint64)
	for _, f := range *m.active.Load() {
		lowest = min(lowest, f.ledger.cursor()+1)
	}
	return lowest
}

// Taken makes the forwarders that have yet to reach a sequence record their gap now, even if their target is away.
func (m *Manager) Taken(through uint64) {
	m.control.Lock()
	defer m.control.Unlock()
	for _, f := range *m.active.Load() {
		if !m.closed && f.ledger.cursor() < through {
			f.stop()
			f.start()
		}
	}
}

func (m *Manager) find(name string) (*forwarder, error) {
	for _, f := range *m.active.Load() {
		if strings.EqualFold(f.name, name) {
			return f, nil
		}
	}
	return nil, fmt.Errorf("%w: %q", ErrUnknown, name)
}

// change edits a forwarder's stored state while it is stopped. The change is on disk when it returns.
func (m *Manager) change(name string, edit func(*state)) error {
	m.control.Lock()
	defer m.control.Unlock()
	f, err := m.find(name)
	if err != nil {
		return err
	} else if m.closed {
		return store.ErrClosed
	}
	f.stop()
	defer f.start()
	return f.ledger.saveWith(edit)
}

// SetPaused pauses or resumes a forwarder, also across restarts. Resuming cuts a back-off short.
func (m *Manager) SetPaused(name string, paused bool) error {
	return m.change(name, func(s *state) { s.Paused = paused })
}

// Rewind makes a forwarder go on with the first event that was received at or
// after a time, in Unix nanoseconds. That may lie ahead of its cursor.
func (m *Manager) Rewind(name string, received int64) error {
	view, err := m.Store.View(nil)
	if err != nil {
		return err
	}
	cursor, err := lastReceivedBefore(view, received)
	taken, takenErr := m.TakenThrough(view)
	if view.Close(); err != nil || takenErr != nil {
		return errors.Join(err, takenErr)
	}
	return m.change(name, func(s *state) { s.rewind(max(cursor, taken)) })
}
