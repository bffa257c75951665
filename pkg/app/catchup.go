package app

import (
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/catchup"
)

// startCatchup keeps the record of outages also when there is no core-data to fill them.
func (a *App) startCatchup() error {
	a.settings.Follow(nil, "Historian.Catchup")
	s := a.settings.Current()
	peer := a.locate(common.CoreDataServiceKey, func() string { return a.settings.Current().Historian.Catchup.URL })
	// In core-data's place, its address and its entry in the registry are our own.
	isCoreData := a.sources.Flags.ServiceKey == common.CoreDataServiceKey
	enabled := func() bool {
		settings := a.settings.Current().Historian.Catchup
		return settings.Enabled && !isCoreData && (settings.URL != "" || peer.Find != nil)
	}
	path := catchup.WritePath{Store: a.store, Pipeline: a.pipeline, Queue: a.queue}
	journal, err := catchup.Open(path, a.query.Catalog(), !s.MessageBus.Disabled || enabled(), a.log)
	if err != nil {
		return err
	}
	a.journal = journal
	a.bus.Watch(journal)
	if s.MessageBus.Disabled {
		journal.Connected()
	}
	a.background(journal.Run)
	a.onStop(func() error { journal.Close(); return nil })

	fetcher := catchup.NewFetcher(journal, catchup.Services{
		CoreData: peer, Enabled: enabled, Query: a.query, Rules: a.rules, Topics: s.Trigger.SubscribeTopics,
	})
	a.api.Watch(api.CatchupMonitor(fetcher))
	a.background(fetcher.Run)
	return nil
}
