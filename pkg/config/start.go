package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// seeded are the settings that we put in the provider for users to edit. Common
// ones are not among them: our copy would mask the stack's value.
var seeded = []string{ownSection, "Writable.LogLevel", "Writable.Telemetry.Metrics"}

// startFromProvider puts the provider's settings in force, or else the last good ones.
func (l *Live[T]) startFromProvider(ctx context.Context) error {
	s := l.sources
	address, err := s.Flags.providerURL()
	if err != nil {
		return err
	}
	if l.provider, err = newProvider(address, s.Flags.ServiceKey, s.Secrets); err != nil {
		return err
	}

	good := l.readLastGood()
	waiting := ctx
	if good != nil {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, s.Grace)
		defer cancel()
	}
	if err := l.awaitProvider(waiting, s.Patience); err != nil {
		if good == nil || ctx.Err() != nil {
			return fmt.Errorf("read the settings: %w", err)
		}
		return l.startAlone(good, err)
	}

	l.applyOverwrite()
	err = l.checkKeys(l.private)
	if s.FailedStart != "" {
		err = fmt.Errorf("the service could not start with them: %s", s.FailedStart)
	}
	if err == nil {
		err = l.startWith(l.merged())
	}
	switch {
	case err == nil:
		l.unsaved = true
		l.seed(ctx)
		return nil
	case good == nil:
		return err
	}
	return l.startRefusing(good, err)
}

// startAlone starts on the last good settings, because the provider is away.
func (l *Live[T]) startAlone(good *lastGood, cause error) error {
	missing, err := l.fallBack(good, nil)
	if err != nil {
		return errors.Join(fmt.Errorf("read the settings: %w", cause), err)
	}
	l.common, l.private = keysLayer(good.Common, LastGoodFile), keysLayer(good.Own, LastGoodFile)
	l.sources.Log.Errorf("Starting on the last good settings, as the provider's cannot be read: %v", cause)
	l.state.Store(&State{Unreachable: cause.Error(), Missing: missing})
	return nil
}

// startRefusing starts on the last good settings, because the provider's do not work.
func (l *Live[T]) startRefusing(good *lastGood, cause error) error {
	missing, err := l.fallBack(good, merge(l.common, l.private))
	if err != nil {
		missing, err = l.fallBack(good, nil) // the fault may be in a secret
	}
	if err != nil {
		return cause
	}
	l.sources.Log.Errorf("Starting on the last good settings, as the provider's are refused: %v", cause)
	l.state.Store(&State{Refused: cause.Error(), Missing: missing})
	return nil
}

// awaitProvider fills the provider's two layers. A patience of 0 has no end.
func (l *Live[T]) awaitProvider(ctx context.Context, patience time.Duration) error {
	trouble := outage{log: l.sources.Log, what: "Waiting for the settings"}
	var last error
	_, err := backoff.Retry(ctx, func() (any, error) {
		last = l.readProvider(ctx)
		return nil, last
	},
		backoff.WithBackOff(backoff.NewConstantBackOff(retryInterval)),
		backoff.WithMaxElapsedTime(patience),
		backoff.WithNotify(func(err error, _ time.Duration) { trouble.note(err) }))
	return cmp.Or(last, err)
}

func (l *Live[T]) readProvider(ctx context.Context) error {
	common, _, err := l.provider.read(ctx, commonFolder, 0)
	if err != nil {
		return err
	}
	if common[commonReady] != "true" {
		return fmt.Errorf("%s has no common configuration yet; is %s running?", l.provider, commonFolder)
	}
	private, _, err := l.provider.read(ctx, l.sources.Flags.ServiceKey, 0)
	if err != nil {
		return err
	}
	l.common, l.private = commonLayer(l.providerLayer(common)), l.providerLayer(private)
	return nil
}

func (l *Live[T]) providerLayer(keys map[string]string) layer {
	return keysLayer(keys, l.provider.String())
}

// keysLayer takes values by their path with slashes.
func keysLayer(keys map[string]string, source string) layer {
	values := layer{}
	for key, text := range keys {
		values.add(value{strings.Split(key, "/"), text, source})
	}
	return values
}

// applyOverwrite lets the file beat the provider if -o is given, and otherwise warns where it does not.
func (l *Live[T]) applyOverwrite() {
	for _, v := range l.seeds().sorted() {
		key := envName(v.path...)
		held, present := l.private[key]
		_, inFile := l.file[key]
		switch {
		case l.sources.Flags.Overwrite && present:
			l.private.add(value{held.path, v.text, v.source})
		case inFile && present && held.text != v.text:
			l.sources.Log.Warnf("%s (from %s) has no effect, as %s holds another value; -o overwrites that",
				v.name(), v.source, l.provider)
		}
	}
}

func (l *Live[T]) seeds() layer {
	seeds := merge(l.defaults, l.file)
	maps.DeleteFunc(seeds, func(key string, v value) bool {
		_, common := l.common[key]
		return common || !v.within(seeded...)
	})
	return seeds
}

// seed writes the keys that the provider lacks, or with -o all of them. The service can run without.
func (l *Live[T]) seed(ctx context.Context) {
	missing := layer{}
	for key, v := range merge(l.private, l.seeds()) {
		if _, present := l.private[key]; !present || l.sources.Flags.Overwrite {
			missing[key] = v
		}
	}
	if err := l.write(ctx, missing); err != nil {
		l.sources.Log.Warnf("Could not seed the settings: %v", err)
	}
	l.private = merge(l.private, missing)
}

// rejoin waits for the provider that was away at the start, and then does what the start would have done.
func (l *Live[T]) rejoin(ctx context.Context) {
	own := l.private
	if l.awaitProvider(ctx, 0) != nil {
		return // ctx has ended
	}
	if len(l.private) == 0 {
		l.private = own
		if err := l.write(ctx, own); err != nil {
			l.sources.Log.Warnf("%s has lost our settings, and they could not be written again: %v", l.provider, err)
		}
	}
	l.applyOverwrite()
	l.lock.Lock()
	l.applyOrRefuse()
	l.lock.Unlock()

	state := l.State()
	if state.Refused != "" {
		return
	}
	l.sources.Log.Infof("The settings come from %s again", l.provider)
	l.seed(ctx)
	if len(state.RestartNeeded) > 0 && l.sources.Restart != nil {
		l.sources.Restart()
	}
}
