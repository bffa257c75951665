// Package app wires the parts into an EdgeX application service, and starts and
// stops them in order.
//
// To add a part, write a file with a method that starts it, and list that in
// buildSteps. The method takes its settings from a.settings (Follow makes them live)
// and its credentials from a.secret, adds routes and monitors to a.api, and
// leaves its work with a.background or its ending with a.onStop.
package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/auth"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/catchup"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/control"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/metadata"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// ServiceKey is the service's name in EdgeX, unless -sk gives another.
const ServiceKey = "app-historian"

// stopMargin is what a stop may take beyond the draining of the queue. With the
// default DrainTimeout it ends within the ten seconds that Docker allows.
const stopMargin = 4 * time.Second

// App is a running service.
type App struct {
	ctx  context.Context // ends when the service begins to stop
	fail context.CancelCauseFunc

	sources  config.Sources
	settings *config.Live[Settings]
	sdk      *sdk
	log      logger.LoggingClient
	address  *net.TCPAddr
	guard    *auth.Guard
	control  *control.Client

	storeKey *crypt.Key // nil for a plain store
	store    *store.Store
	query    *query.Engine
	metadata *metadata.Follower // nil if it is not enabled
	bus      *bus.Client
	pipeline *pipeline.Pipeline
	queue    *ingest.Queue
	echoMark string // see markEchoes
	rules    *rule.Engine
	api      *api.API
	alerts   *alert.Engine

	journal        *catchup.Journal
	forwarders     *forward.Manager
	retentionGuard *retention.Guard // nil without a provider

	traffic traffic
	workers sync.WaitGroup
	stops   []func() error
}

type step func(*App) error

// buildSteps make the parts, and runSteps open them to the outside.
var (
	buildSteps = []step{
		(*App).startSDK,
		(*App).loadSettings,
		(*App).useSecrets,
		(*App).loadStoreKey,
		(*App).chooseAccess,
		(*App).openStore,
		(*App).sealOtherFiles,
		(*App).loadMetadata,
		(*App).makeBus,
		(*App).makeQueue,
		(*App).loadRules,
		(*App).startTelemetry,
		(*App).startForwarders,
		(*App).guardRetention,
		(*App).startAlerts,
		(*App).limitMemory,
		(*App).makeControl,
		(*App).makeAPI,
		(*App).addConsole,
		(*App).watchResources,
		(*App).startCatchup,
		(*App).startRetention,
		(*App).followMetadata,
	}
	runSteps = []step{
		(*App).mountRoutes,
		(*App).serve,
		(*App).startIngest,
		(*App).joinStack,
	}
)

func run(ctx context.Context, sources config.Sources, extras ...step) error {
	a := &App{sources: sources}
	a.ctx, a.fail = context.WithCancelCause(ctx)
	if err := a.start(slices.Concat(buildSteps, runSteps, extras)); err != nil {
		a.failStart(err)
	}
	<-a.ctx.Done()
	cause := context.Cause(a.ctx)
	if errors.Is(cause, context.Canceled) || errors.Is(cause, context.Cause(ctx)) {
		cause = nil
	}
	return errors.Join(cause, a.stop())
}

func (a *App) start(steps []step) error {
	for _, step := range steps {
		if err := step(a); err != nil {
			return err
		}
	}
	return nil
}

// background runs work that must return when its context ends. A stop waits for it before any onStop.
func (a *App) background(work func(context.Context)) {
	a.workers.Go(func() { work(a.ctx) })
}

// onStop adds a step to the stop. The last added runs first.
func (a *App) onStop(stop func() error) { a.stops = append(a.stops, stop) }

func (a *App) stop() error {
	if a.settings == nil {
		return nil
	}
	stopped := make(chan error, 1)
	go func() {
		a.workers.Wait()
		var err error
		for _, stop := range slices.Backward(a.stops) {
			err = errors.Join(err, stop())
		}
		stopped <- err
	}()
	limit := a.settings.Current().Historian.Ingest.DrainTimeout + stopMargin
	select {
	case err := <-stopped:
		return err
	case <-time.After(limit):
		return fmt.Errorf("the stop did not end within %s; all that was acknowledged is on disk", limit)
	}
}

// startSDK leaves the SDK behind if we are stopped while it waits for the secret store.
func (a *App) startSDK() error {
	if isSecure() {
		ctx, cancel := context.WithCancel(a.ctx)
		defer cancel()
		go replaceExpiredToken(ctx, a.sources.Flags.ServiceKey)
	}
	var started *sdk
	done := make(chan error, 1)
	go func() {
		var err error
		started, err = newSDK(a.sources.Flags.ServiceKey)
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil {
			a.sdk, a.log = started, started.LoggingClient()
		}
		return err
	case <-a.ctx.Done():
		return a.ctx.Err()
	}
}
