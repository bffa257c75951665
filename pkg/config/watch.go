package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	commonFolder  = "core-common-config-bootstrapper"
	commonReady   = "IsCommonConfigReady"
	retryInterval = time.Second
)

// seeded are the settings that we put in the provider for users to edit. Common
// ones are not among them: our copy would mask the stack's value.
var seeded = []string{ownSection, "Writable.LogLevel", "Writable.Telemetry.Metrics"}

// readProvider fills the provider's two layers for the first time.
func (l *Live[T]) readProvider(ctx context.Context) error {
	s := l.sources
	address, err := s.Flags.providerURL()
	if err != nil {
		return err
	}
	if l.provider, err = newProvider(address, s.Flags.ServiceKey, s.Secrets); err != nil {
		return err
	}
	trouble := outage{log: s.Log, what: "Waiting for the settings"}
	_, err = backoff.Retry(ctx, func() (any, error) {
		common, _, err := l.provider.read(ctx, commonFolder, 0)
		if err == nil && common[commonReady] != "true" {
			err = fmt.Errorf("%s has no common configuration yet; is %s running?", l.provider, commonFolder)
		}
		if err != nil {
			return nil, err
		}
		private, _, err := l.provider.read(ctx, s.Flags.ServiceKey, 0)
		l.common, l.private = commonLayer(l.providerLayer(common)), l.providerLayer(private)
		return nil, err
	},
		backoff.WithBackOff(backoff.NewConstantBackOff(retryInterval)),
		backoff.WithMaxElapsedTime(s.Patience),
		backoff.WithNotify(func(err error, _ time.Duration) { trouble.note(err) }))
	if err != nil {
		return fmt.Errorf("read the settings: %w", err)
	}

	for _, v := range l.seeds().sorted() {
		key := envName(v.path...)
		held, present := l.private[key]
		_, inFile := l.file[key]
		switch {
		case s.Flags.Overwrite && present:
			l.private.add(value{held.path, v.text, v.source})
		case inFile && present && held.text != v.text:
			s.Log.Warnf("%s (from %s) has no effect, as %s holds another value; -o overwrites that", v.name(), v.source, l.provider)
		}
	}
	return l.checkKeys(l.private)
}

func (l *Live[T]) providerLayer(keys map[string]string) layer {
	values := layer{}
	for key, text := range keys {
		values.add(value{strings.Split(key, "/"), text, l.provider.String()})
	}
	return values
}

func (l *Live[T]) seeds() layer {
	seeds := merge(l.defaults, l.file)
	maps.DeleteFunc(seeds, func(key string, v value) bool {
		_, common := l.common[key]
		return common || !v.within(seeded...)
	})
	return seeds
}

// seed writes the keys that the provider lacks, or with -o all of them.
func (l *Live[T]) seed(ctx context.Context) error {
	missing := layer{}
	for key, v := range merge(l.private, l.seeds()) {
		if _, present := l.private[key]; !present || l.sources.Flags.Overwrite {
			missing[key] = v
		}
	}
	if err := l.write(ctx, missing); err != nil {
		return fmt.Errorf("seed the settings: %w", err)
	}
	l.private = merge(l.private, missing)
	return nil
}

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
func (l *Live[T]) Watch(ctx context.Context) {
	if l.provider == nil {
		return
	}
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
