package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/edgehistorian/app-historian/pkg/client"
)

func (t target) sendMail(ctx context.Context, m Message) error {
	recipients, err := netmail.ParseAddressList(t.To)
	if err != nil {
		return err
	}
	if m.Only != nil {
		recipients = slices.DeleteFunc(recipients, func(a *netmail.Address) bool { return !slices.Contains(m.Only, a.Address) })
		if len(recipients) == 0 { // they have left the settings
			return nil
		}
	}
	client, err := t.mailClient(ctx)
	if err != nil {
		return err
	}
	if err := client.DialWithContext(ctx); err != nil {
		return Unavailable(t.withoutPassword(err))
	}
	defer client.Close()
	if m.Only == nil && m.Hold == nil {
		err = t.mailTo(client, m, recipients...)
		if failure, ok := errors.AsType[*mail.SendError](err); !ok || failure.Reason != mail.ErrSMTPRcptTo || len(recipients) == 1 {
			return err
		}
	}
	return t.mailToEach(client, m, recipients)
}

var errHeld = errors.New("an address waits for an earlier message")

// mailToEach lets no address keep the message from the others.
func (t target) mailToEach(client *mail.Client, m Message, recipients []*netmail.Address) error {
	var left []string
	var failures error
	reached := m.Only != nil
	for _, recipient := range recipients {
		err := errHeld
		if !slices.Contains(m.Hold, recipient.Address) {
			err = t.mailTo(client, m, recipient)
		}
		if err != nil && !failedForGood(err, mail.ErrSMTPRcptTo) {
			left = append(left, recipient.Address)
		}
		reached, failures = reached || err == nil, errors.Join(failures, err)
	}
	switch {
	case failures == nil || !reached:
		return failures
	case left != nil:
		return &PutOffError{failures, left}
	}
	return fmt.Errorf("%w: %w", ErrPartly, failures)
}

func (t target) mailTo(client *mail.Client, m Message, recipients ...*netmail.Address) error {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := letter.From(t.From); err != nil {
		return err
	}
	letter.ToMailAddress(recipients...)
	letter.Subject(m.Subject)
	letter.SetMessageIDWithValue(m.ID + "@" + sender)
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.Text)
	err := client.Send(letter)
	switch {
	case letter.IsDelivered():
		return nil
	case failedForGood(err, mail.ErrSMTPDataClose):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

func failedForGood(err error, step mail.SendErrReason) bool {
	failure, ok := errors.AsType[*mail.SendError](err)
	return ok && failure.Reason == step && failure.ErrorCode() >= 500
}

// mailClient insists on TLS, unless the server is on this host or the settings waive it.
func (t target) mailClient(ctx context.Context) (*mail.Client, error) {
	u, err := url.Parse(t.URL)
	if err != nil {
		return nil, client.WithoutURL(err)
	}
	host, policy, usualPort := u.Hostname(), mail.TLSMandatory, "587"
	t.tls.ServerName = host
	dial := (&net.Dialer{}).DialContext
	options := []mail.Option{mail.WithTimeout(t.timeout()), mail.WithTLSConfig(t.tls)}
	switch {
	case u.Scheme == "smtps":
		dial, usualPort, options = (&tls.Dialer{Config: t.tls}).DialContext, "465", append(options, mail.WithSSL())
	case t.Plaintext:
		policy, usualPort = mail.NoTLS, "25"
	case host == "localhost" || net.ParseIP(host).IsLoopback():
		policy = mail.TLSOpportunistic
	}
	port, err := strconv.Atoi(cmp.Or(u.Port(), usualPort))
	if err != nil {
		return nil, err
	}
	// The library's context covers only the dialling, and a server may fall silent at any step.
	options = append(options, mail.WithPort(port), mail.WithTLSPolicy(policy),
		mail.WithDialContextFunc(func(dialling context.Context, network, _ string) (net.Conn, error) {
			conn, err := dial(dialling, network, net.JoinHostPort(host, strconv.Itoa(port)))
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		}))
	if user := t.secret["username"]; user != "" {
		// The policy has settled whether a password may be sent.
		login := mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5)
		options = append(options, login, mail.WithUsername(user), mail.WithPassword(t.secret["password"]))
	}
	return mail.NewClient(host, options...)
}

// withoutPassword covers for a server that repeats a login in its refusal.
func (t target) withoutPassword(err error) error {
	password, encode := t.secret["password"], base64.StdEncoding.EncodeToString
	if password == "" {
		return err
	}
	plainLogin := encode([]byte("\x00" + t.secret["username"] + "\x00" + password))
	return errors.New(strings.NewReplacer(plainLogin, "***", encode([]byte(password)), "***", password, "***").Replace(err.Error()))
}
