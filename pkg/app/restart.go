package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/edgehistorian/app-historian/pkg/config"
)

// The SDK runs once in a process, so to start again with other settings the process replaces itself.
// One of these variables tells the new process why.
const (
	failedStartVariable  = "APP_HISTORIAN_FAILED_START"
	providerBackVariable = "APP_HISTORIAN_PROVIDER_BACK"
)

// providerGrace is how long a start waits for the provider before it takes the last good settings.
const providerGrace = 3 * time.Second

// restartError ends a run that is to be followed by another.
type restartError struct{ variable, cause string }

func (s *restartError) Error() string { return s.cause }

// Run runs the service until ctx ends or a part fails. A process can run only one.
func Run(ctx context.Context, flags config.Flags) error {
	sources := newSources(flags)
	err := run(ctx, sources)
	again, ok := errors.AsType[*restartError](err)
	if !ok || ctx.Err() != nil {
		return err
	}
	program, execErr := os.Executable()
	if execErr == nil {
		execErr = syscall.Exec(program, os.Args, append(sources.Environ, again.variable+"="+again.cause))
	}
	return errors.Join(err, fmt.Errorf("start again: %w", execErr))
}

// allowFallback lets the settings fall back on the last good ones. Neither kind of new start can repeat itself.
func (a *App) allowFallback() {
	s := &a.sources
	s.LastGoodDir, s.LastGoodCipher = "Historian.Store.Dir", lastGoodCipher{a}
	s.FailedStart = os.Getenv(failedStartVariable)
	if s.FailedStart != "" || os.Getenv(providerBackVariable) != "" {
		s.Grace = s.Patience // the provider answered a moment ago
		return
	}
	s.Grace = providerGrace
	s.Restart = func() {
		const cause = "the provider is back, with settings that need a restart"
		a.log.Warn("Starting again: " + cause)
		a.fail(&restartError{providerBackVariable, cause})
	}
}

// failStart ends a start. If the provider's settings have changed since the last good one, they may be why.
func (a *App) failStart(err error) {
	if a.ctx.Err() == nil && a.settings != nil && a.settings.CanFallBack() {
		a.log.Errorf("Could not start with the provider's settings: %v", err)
		err = &restartError{failedStartVariable, err.Error()}
	}
	a.fail(err)
}
