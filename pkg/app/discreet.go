package app

import (
	"fmt"
	"regexp"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
)

// quoted matches text in double quotes as Go writes them, or in single ones as many servers do.
// It also matches from the start of a JSON object to the end of the line.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\B'[^']*'|\{".*`)

// discreetLog is the log of an encrypted store. The log often lies on the same card, so it
// leaves out names and values, which our messages always put in quotes.
type discreetLog struct{ logger.LoggingClient }

func withoutQuoted(message string) string { return quoted.ReplaceAllString(message, "(hidden)") }

func hide(format string, args []any) string { return withoutQuoted(fmt.Sprintf(format, args...)) }

func (l discreetLog) Trace(text string, args ...any) {
	l.LoggingClient.Trace(withoutQuoted(text), args...)
}

func (l discreetLog) Debug(text string, args ...any) {
	l.LoggingClient.Debug(withoutQuoted(text), args...)
}

func (l discreetLog) Info(text string, args ...any) {
	l.LoggingClient.Info(withoutQuoted(text), args...)
}

func (l discreetLog) Warn(text string, args ...any) {
	l.LoggingClient.Warn(withoutQuoted(text), args...)
}

func (l discreetLog) Error(text string, args ...any) {
	l.LoggingClient.Error(withoutQuoted(text), args...)
}

func (l discreetLog) Tracef(format string, args ...any) { l.LoggingClient.Trace(hide(format, args)) }
func (l discreetLog) Debugf(format string, args ...any) { l.LoggingClient.Debug(hide(format, args)) }
func (l discreetLog) Infof(format string, args ...any)  { l.LoggingClient.Info(hide(format, args)) }
func (l discreetLog) Warnf(format string, args ...any)  { l.LoggingClient.Warn(hide(format, args)) }
func (l discreetLog) Errorf(format string, args ...any) { l.LoggingClient.Error(hide(format, args)) }
