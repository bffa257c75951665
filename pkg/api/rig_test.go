package api_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// rig is the API over a real store and queue, and a client of it.
type rig struct {
	apitest.Client
	storeSettings store.Settings
	store         *store.Store
	engine        *query.Engine
	queue         *ingest.Queue
	api           atomic.Pointer[api.API]
}

func newRig(t testing.TB, adjust ...func(*store.Settings)) *rig {
	r := &rig{storeSettings: storetest.Settings(t.TempDir())}
	for _, change := range adjust {
		change(&r.storeSettings)
	}
	r.Client = serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.api.Load().ServeHTTP(w, request) }))
	r.open()
	t.Cleanup(func() {
		defer r.close()
		require.NoError(t, r.store.Check(context.Background()))
	})
	return r
}

func (r *rig) open() {
	log := logger.NewMockClient()
	var err error
	r.store, err = store.Open(r.storeSettings, log)
	require.NoError(r.T, err)
	engine, stages := query.New(r.store), pipeline.New(r.store, r.store.DeadLetters(), log)
	r.engine = engine
	rules, err := rule.New(r.store, engine.Recent, log)
	require.NoError(r.T, err)
	require.NoError(r.T, stages.UseRules(rules, r.store))
	r.queue, err = ingest.New(
		ingest.Settings{GroupSize: 1 << 20, QueueSize: 8 << 20, StallTimeout: time.Minute, DrainTimeout: time.Minute},
		stages, nil, log)
	require.NoError(r.T, err)
	r.queue.Start()
	r.api.Store(api.New(settings, api.Services{Store: r.store, Query: engine, Ingest: r.queue, Rules: rules}, log))
}

func (r *rig) close() {
	r.queue.Close()
	require.NoError(r.T, r.store.Close())
}

func (r *rig) restart() {
	r.close()
	r.open()
}

func (r *rig) post(e *event.Event) apitest.Reply {
	r.T.Helper()
	return r.Call(http.MethodPost, apitest.PostPath(e), string(wire.AppendRequest(nil, e)))
}

func (r *rig) count(path string) int {
	r.T.Helper()
	var reply struct{ Count int }
	r.Get(path, &reply)
	return reply.Count
}
