package app

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/container"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/interfaces"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/metrics"
	edgex "github.com/edgexfoundry/go-mod-bootstrap/v3/config"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-messaging/v3/messaging"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	gometrics "github.com/rcrowley/go-metrics"
)

const publishTimeout = 2 * time.Second

// telemetry lists our metrics. Each has a switch under Writable.Telemetry.Metrics,
// which EdgeX matches by prefix, so no name may begin another.
func (a *App) telemetry() map[string]any {
	return map[string]any{
		"EventsReceived":      counter(func() int64 { return a.queue.Counters().Received }),
		"EventsPersisted":     counter(func() int64 { return a.queue.Counters().Stored }),
		"ReadingsPersisted":   counter(func() int64 { return a.queue.Status().ReadingsStored }),
		"EventsDuplicated":    counter(func() int64 { return a.queue.Counters().Duplicates }),
		"EventsDeadLettered":  counter(func() int64 { return a.queue.Counters().DeadLetters }),
		"EventsDroppedByRule": counter(func() int64 { return a.queue.Counters().DroppedByRule }),
		"EventsRefused":       counter(func() int64 { return a.queue.Counters().Refused }),
		"EventsReturned":      counter(func() int64 { return a.queue.Counters().Returned }),
		"EventsShed":          counter(func() int64 { return a.queue.Counters().Shed }),
		"EventsPending":       gometrics.NewFunctionalGauge(func() int64 { return a.queue.Counters().Pending }),
		"StoreBytes":          gometrics.NewFunctionalGauge(func() int64 { return a.store.Stats().Bytes }),
	}
}

// startTelemetry gives the SDK a metrics manager that knows our settings and our
// bus. The SDK adds the pipeline's metrics to it.
func (a *App) startTelemetry() error {
	manager := replacingManager{metrics.NewManager(logger.NewMockClient(), math.MaxInt64, reporter{a})}
	a.sdk.provide(container.MetricsManagerInterfaceName, manager)
	a.sdk.provide(container.MessagingClientName, sdkPublisher{app: a})
	for _, group := range []map[string]any{a.telemetry(), a.sdk.secrets.GetMetricsToRegister()} {
		for name, metric := range group {
			if err := manager.Register(name, metric, nil); err != nil {
				return err
			}
		}
	}
	manager.Run(a.ctx, &a.workers)
	a.settings.Follow(func(s *Settings) {
		manager.ResetInterval(cmp.Or(s.Writable.Telemetry.Interval, math.MaxInt64))
	}, "Writable.Telemetry")
	return nil
}

// replacingManager lets the SDK register a name twice, as it does with a custom trigger.
type replacingManager struct{ interfaces.MetricsManager }

func (m replacingManager) Register(name string, metric any, tags map[string]string) error {
	m.Unregister(name)
	return m.MetricsManager.Register(name, metric, tags)
}

// reporter runs EdgeX's own with the settings of the moment, while there is a bus.
type reporter struct{ app *App }

func (r reporter) Report(registry gometrics.Registry, tags map[string]map[string]string) error {
	a := r.app
	if !a.bus.State().Connected {
		return nil
	}
	s := a.settings.Current()
	info := &edgex.TelemetryInfo{Metrics: s.Writable.Telemetry.Metrics, Tags: s.Writable.Telemetry.Tags}
	base := edgex.MessageBusInfo(s.MessageBus).GetBaseTopicPrefix()
	err := metrics.NewMessageBusReporter(a.log, base, a.sources.Flags.ServiceKey, a.sdk.container, info).Report(registry, tags)
	if err != nil && a.ctx.Err() == nil {
		a.log.Warnf("Could not publish telemetry: %v", err)
	}
	return err
}

// sdkPublisher stands in for the SDK's bus client, which is only asked to publish.
type sdkPublisher struct {
	messaging.MessageClient
	app *App
}

func (p sdkPublisher) Publish(envelope types.MessageEnvelope, topic string) error {
	ctx, cancel := context.WithTimeout(p.app.ctx, publishTimeout)
	defer cancel()
	return p.app.bus.PublishEnvelope(ctx, topic, envelope)
}

// functionalCounter reads a count that is kept elsewhere.
type functionalCounter struct {
	gometrics.NilCounter
	count func() int64
}

func counter(count func() int64) gometrics.Counter { return functionalCounter{count: count} }

func (c functionalCounter) Snapshot() gometrics.Counter { return gometrics.CounterSnapshot(c.count()) }
