package app

import (
	"strings"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// These steps build the way from the bus to the store and out through the API.

func (a *App) openStore() (err error) {
	if a.store, err = store.OpenWithKey(a.settings.Current().Historian.Store, a.storeKey, a.log); err != nil {
		return err
	}
	a.onStop(a.store.Close)
	a.query = query.New(a.store)
	a.settings.Follow(func(s *Settings) { a.query.Catalog().Configure(s.Historian.Series) }, "Historian.Series")
	return nil
}

func (a *App) makeBus() (err error) {
	if a.bus, err = bus.New(a.settings.Current().MessageBus, a.secret, a.log); err != nil {
		return err
	}
	a.onStop(func() error { a.bus.Close(); return nil })
	return nil
}

func (a *App) makeQueue() (err error) {
	a.pipeline = pipeline.New(a.store, a.store.DeadLetters(), a.log)
	if a.queue, err = ingest.New(a.settings.Current().Historian.Ingest, a.pipeline, a.bus, a.log); err != nil {
		return err
	}
	a.settings.Follow(func(s *Settings) {
		settings := s.Historian.Ingest
		settings.GroupSize = a.store.FitCommit(settings.GroupSize, s.Historian.Retention.MaxSize)
		_ = a.queue.Update(settings) // fails only on invalid settings
	}, "Historian.Ingest", "Historian.Retention.MaxSize")
	return nil
}

func (a *App) makeAPI() error {
	a.settings.Follow(nil, "Historian.PublishPostedEvents")
	a.markEchoes()
	services := api.Services{Store: a.store, Query: a.query, Ingest: a.queue, Rules: a.rules, Bus: a.bus, Alerts: a.alerts, Forwarders: a.forwarders, Posted: a.publishPosted}
	services.Guard, services.Control = a.guard, a.control
	if a.storeKey == nil { // an encrypted folder takes nothing in clear
		services.SpareDir = a.settings.Current().Historian.Store.Dir
	}
	a.api = api.New(a.settings.Current().Service.Settings, services, a.log)
	return nil
}

// startIngest does not wait for the broker.
func (a *App) startIngest() error {
	if err := a.queue.Register(a.sdk); err != nil {
		return err
	}
	go func() { a.fail(a.sdk.Run()) }() // starts the queue's trigger; a signal ends it
	a.onStop(func() error { a.queue.Close(); return nil })

	s := a.settings.Current()
	var topics []string
	for _, topic := range s.Trigger.SubscribeTopics {
		topics = append(topics, s.MessageBus.Topic(topic))
	}
	if !s.MessageBus.Disabled {
		a.abandonOldTopics(topics)
	}
	base, posted := s.MessageBus.Topic(""), s.MessageBus.Topic(postedTopic)
	return a.bus.Start(topics, func(m bus.Message) {
		switch {
		case strings.HasPrefix(m.Topic, posted) && a.isEcho(m):
			a.queue.ReceiveEcho(m)
		case isServiceTalk(m, base):
			a.queue.Ignore(m)
		default:
			a.queue.Receive(m)
		}
	})
}
