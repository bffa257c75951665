// Package channel sends one message to a webhook, a mail server or EdgeX's
// support-notifications. Queueing and retrying are its caller's.
package channel

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/client"
)

// Errors after which the same message should not be sent again and again.
var (
	// ErrRefused says that the receiver works, but will not take this message.
	ErrRefused = errors.New("the message was refused")
	// ErrPartly says that some recipients have the message, and the others never will.
	ErrPartly = errors.New("not every recipient has the message")
)

// UnavailableError says that no message can get through for now, so the failure says nothing of this one.
type UnavailableError struct {
	error
	// RetryAfter is the pause that the receiver has asked for, or 0.
	RetryAfter time.Duration
}

// Unavailable marks an error as an *UnavailableError.
func Unavailable(err error) error { return &UnavailableError{error: err} }

func (e *UnavailableError) Unwrap() error { return e.error }

// PutOffError says that some recipients are done with, and that others are yet to get the message.
type PutOffError struct {
	error
	Left []string
}

func (e *PutOffError) Unwrap() error { return e.error }

// Message is a notice in each of the forms that channels need.
type Message struct {
	// ID is a UUID that stays the same on every try.
	ID string
	// Severity is minor, normal or critical.
	Severity string
	Subject  string
	Text     string
	JSON     []byte
	// Only, unless nil, is the mail addresses that an earlier try has left. Those in Hold are put off untried.
	Only, Hold []string
}

// Credentials are asked for before every message, so a change needs no restart.
type Credentials struct {
	// Secret returns the named secret: username, password, token, cacert, clientcert and clientkey.
	Secret func(name string) (map[string]string, error)
	// ServiceToken, unless nil, returns the JWT that other EdgeX services ask of us.
	ServiceToken func() (string, error)
}

// Send delivers m, or says why not in words that hold no credential. s must be valid.
func Send(ctx context.Context, s Settings, credentials Credentials, m Message) (err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	to := target{Settings: s}
	if s.SecretName != "" {
		if to.secret, err = credentials.Secret(s.SecretName); err != nil {
			return Unavailable(fmt.Errorf("read the secret %q: %w", s.SecretName, err))
		}
	}
	if to.tls, err = client.TLSConfig(to.secret); err != nil {
		return Unavailable(fmt.Errorf("the secret %q: %w", s.SecretName, err))
	}
	switch strings.ToLower(s.Type) {
	case Email:
		err = to.sendMail(ctx, m)
	case EdgeX:
		err = to.notify(ctx, credentials.ServiceToken, m)
	default:
		err = to.callWebhook(ctx, m)
	}
	_, putOff := errors.AsType[*PutOffError](err)
	deadline, _ := ctx.Deadline()
	if err == nil || putOff || time.Now().Before(deadline) {
		return err
	}
	timeout := fmt.Errorf("there was no answer within %s", s.timeout())
	if _, ok := errors.AsType[*UnavailableError](err); ok {
		return Unavailable(timeout)
	}
	return timeout
}

// target is a channel with its credentials of the moment.
type target struct {
	Settings
	secret map[string]string
	tls    *tls.Config
}
