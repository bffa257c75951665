package metadata

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// A fixture is a Follower with a real store, a clock that the test sets, and a stand-in for core-metadata.
type fixture struct {
	*Follower
	t       *testing.T
	store   *store.Store
	catalog *meaning.Catalog
	clock   time.Time
	url     string
	server  *fakeMetadata
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, store: storetest.Open(t), clock: time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)}
	f.server = &fakeMetadata{maxResultCount: 1024, profiles: []string{mixerProfile}}
	server := httptest.NewServer(f.server)
	t.Cleanup(server.Close)
	f.url = server.URL
	f.restart()
	return f
}

func (f *fixture) newFollower(catalog *meaning.Catalog) *Follower {
	peer := &client.Peer{Configured: func() string { return f.url }}
	follower := New(peer, func() time.Duration { return time.Hour }, f.store, catalog, logger.NewMockClient())
	follower.now = func() time.Time { return f.clock }
	return follower
}

func (f *fixture) restart() {
	f.catalog = meaning.NewCatalog()
	f.Follower = f.newFollower(f.catalog)
}

func (f *fixture) pass(d time.Duration) (now int64) {
	f.clock = f.clock.Add(d)
	return f.clock.UnixNano()
}

// trySync syncs as Run does, and returns the error that Status shows.
func (f *fixture) trySync() string {
	f.Resync()
	f.syncIfDue(f.t.Context())
	f.save()
	return f.Status().Error
}

func (f *fixture) mustSync() {
	f.t.Helper()
	require.Empty(f.t, f.trySync())
}

// requireSaved checks that a restart would find the catalog as it is.
func (f *fixture) requireSaved() {
	f.t.Helper()
	f.save()
	loaded := meaning.NewCatalog()
	f.newFollower(loaded)
	require.Equal(f.t, f.catalog.Devices(), loaded.Devices())
}

func systemEventOf(action, device string, at int64) bus.Message {
	const form = `{"type": "device", "action": %q, "timestamp": %d, "details": %s}`
	return bus.Message{Payload: fmt.Appendf(nil, form, action, at, device)}
}

func (f *fixture) tell(action, device string, at int64) {
	f.Receive(systemEventOf(action, device, at))
	f.apply(<-f.events)
}

// mixer gives a device's JSON. Each of the fields begins with a comma.
func mixer(name, fields string) string {
	return fmt.Sprintf(`{"name": %q, "profileName": "dough-mixer"%s}`, name, fields)
}

func mixers(n int, fields string) (devices []string) {
	for i := range n {
		devices = append(devices, mixer(fmt.Sprint("mixer-", i), fields))
	}
	return devices
}

const locked = `, "adminState": "LOCKED"`

// fakeMetadata pages as core-metadata does.
type fakeMetadata struct {
	lock              sync.Mutex
	devices, profiles []string
	services          []string
	maxResultCount    int
	// intercept may change the lists before a request is served, or answer it and return true.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func (m *fakeMetadata) set(devices ...string) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.devices = devices
}

func (m *fakeMetadata) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.intercept != nil && m.intercept(w, r) {
		return
	}
	field, all := "devices", m.devices
	switch r.URL.Path {
	case profileListing.path:
		field, all = "profiles", m.profiles
	case serviceListing.path:
		field, all = "services", m.services
	}
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	switch {
	case limit > m.maxResultCount:
		w.WriteHeader(http.StatusBadRequest)
		return
	case offset > len(all):
		w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		return
	case limit == -1:
		limit = m.maxResultCount
	}
	var items []json.RawMessage
	for _, item := range all[offset:min(offset+limit, len(all))] {
		items = append(items, json.RawMessage(item))
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"totalCount": len(all), field: items})
}
