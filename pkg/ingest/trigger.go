package ingest

import (
	"context"
	"sync"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
)

// TriggerType is the value of the SDK's Trigger.Type setting that selects the queue.
const TriggerType = "historian"

// Register makes the queue the service's trigger, and the pipeline's functions
// its default pipeline. The service's target type must be &[]byte{}. Its Run
// then starts the queue, and closes it on the way out.
func (q *Queue) Register(service interfaces.ApplicationService) error {
	if err := service.SetDefaultFunctionsPipeline(q.pipeline.Functions()...); err != nil {
		return err
	}
	return service.RegisterCustomTriggerFactory(TriggerType, q.Trigger)
}

// Trigger is the factory that Register hands to the SDK, for those who wrap it.
func (q *Queue) Trigger(config interfaces.TriggerConfig) (interfaces.Trigger, error) {
	return trigger{q, config}, nil
}

type trigger struct {
	queue  *Queue
	config interfaces.TriggerConfig
}

func (t trigger) Initialize(wg *sync.WaitGroup, ctx context.Context, _ <-chan interfaces.BackgroundMessage) (bootstrap.Deferred, error) { //nolint:revive // the SDK sets this order
	t.queue.start(func(correlationID string) error {
		envelope := types.MessageEnvelope{CorrelationID: correlationID, ReceivedTopic: TriggerType}
		return t.config.MessageReceived(t.config.ContextBuilder(envelope), envelope, nil)
	})
	wg.Go(func() {
		<-ctx.Done()
		t.queue.Close()
	})
	return func() {}, nil
}
