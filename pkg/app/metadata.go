package app

import (
	"context"
	"maps"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/metadata"
)

// loadMetadata comes before the parts that ask the catalog, so that they find the stored copy in it.
func (a *App) loadMetadata() error {
	settings := func() metadata.Settings { return a.settings.Current().Historian.Metadata }
	if !settings().Enabled {
		return nil
	}
	peer := a.locate(common.CoreMetaDataServiceKey, func() string { return settings().URL })
	interval := func() time.Duration { return settings().Interval }
	a.metadata = metadata.New(peer, interval, a.store, a.query.Catalog(), a.log)
	return nil
}

// followMetadata waits neither for core-metadata nor for the broker.
func (a *App) followMetadata() error {
	if a.metadata == nil {
		a.api.Watch(api.Monitor{Name: "metadata", Status: func() any { return metadata.Status{} }})
		return nil
	}
	a.api.Watch(metadataMonitor(a.metadata))
	if !a.metadata.HasSource() {
		return nil
	}
	a.settings.Follow(func(*Settings) { a.metadata.Resync() }, "Historian.Metadata.URL", "Historian.Metadata.Interval")
	systemEvents, err := a.subscribeToSystemEvents()
	if err != nil {
		return err
	}
	a.background(func(ctx context.Context) {
		defer systemEvents.Close()
		a.metadata.Run(ctx, systemEvents.State)
	})
	return nil
}

// subscribeToSystemEvents makes a connection apart from that of ingest. So system events neither wait
// behind readings nor count among them, and a broker that refuses their topics stops no reading.
func (a *App) subscribeToSystemEvents() (*bus.Client, error) {
	settings := a.settings.Current().MessageBus
	settings.Optional = maps.Clone(settings.Optional)
	settings.Optional["ClientId"] += "-metadata"
	settings.Optional["Deliver"] = "new"
	connection, err := bus.New(settings, a.secret, logger.NewMockClient()) // its trouble shows in /status
	if err != nil {
		return nil, err
	}
	var topics []string
	for _, topic := range metadata.Topics {
		topics = append(topics, settings.Topic(topic))
	}
	connection.KeepNoSession()
	return connection, connection.Start(topics, func(m bus.Message) {
		a.metadata.Receive(m)
		connection.Ack(m.Receipt)
	})
}

func metadataMonitor(follower *metadata.Follower) api.Monitor {
	return api.Monitor{
		Name:   "metadata",
		Status: func() any { return follower.Status() },
		Metrics: func(m api.Metrics) {
			status := follower.Status()
			if status.Following {
				m.Flag("metadata_in_sync", status.LastSync != 0 && status.Error == "")
			}
		},
	}
}
