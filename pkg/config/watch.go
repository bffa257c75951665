package config

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	commonFolder  = "core-common-config-bootstrapper"
	commonReady   = "IsCommonConfigReady"
	retryInterval = time.Second
)

func (l *Live[T]) write(ctx context.Context, values layer) error {
	if len(values) == 0 {
		return nil
	}
	keys := map[string]string{}
	for _, v := range values {
		keys[strings.Join(v.path, "/")] = v.text
	}
	return l.provider.write(ctx, l.sources.Flags.ServiceKey, keys)
}

// Put stores settings in the provider, by their path with slashes. Watch then applies them.
func (l *Live[T]) Put(ctx context.Context, keys map[string]string) error {
	if l.provider == nil {
		return errors.New("there is no configuration provider to keep it in")
	}
	return l.provider.write(ctx, l.sources.Flags.ServiceKey, keys)
}

// Watch follows the provider until ctx ends. The settings stay as they are
// while it is away, and if it comes back empty it is given ours again.
// Call it once the service has started: from then on its settings count as good.
func (l *Live[T]) Watch(ctx context.Context) {
	if l.provider == nil {
		return
	}
	if l.State().Unreachable != "" {
		l.rejoin(ctx)
	}
	l.saveLastGood()
	var watchers sync.WaitGroup
	watchers.Go(func() {
		l.watch(ctx, commonFolder, func(keys map[string]string) error {
			if keys[commonReady] == "true" {
				l.update(&l.common, commonLayer(l.providerLayer(keys)))
			}
			return nil
		})
	})
	l.watch(ctx, l.sources.Flags.ServiceKey, func(keys map[string]string) error {
		if len(keys) == 0 {
			l.sources.Log.Warnf("%s has lost our settings; writing them again", l.provider)
			return l.write(ctx, l.private)
		}
		l.update(&l.private, l.providerLayer(keys))
		return nil
	})
	watchers.Wait()
}

func (l *Live[T]) watch(ctx context.Context, folder string, take func(map[string]string) error) {
	trouble := outage{log: l.sources.Log, what: "Watching the settings of " + folder}
	var version uint64
	for {
		keys, next, err := l.provider.read(ctx, folder, version)
		if err == nil {
			err = take(keys)
		}
		l.saveLastGood()
		if ctx.Err() != nil {
			return
		}
		trouble.note(err)
		version = next
		if err != nil {
			version = 0
			pause.For(ctx, retryInterval)
		}
	}
}
