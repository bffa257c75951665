package alerttest

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// Mail is a message that a MailServer has accepted, decoded.
type Mail struct {
	To            []string
	Header        mail.Header
	Subject, Text string
	Encrypted     bool
}

// MailOptions shape a MailServer.
type MailOptions struct {
	// Certificate turns on STARTTLS or, with Implicit, TLS from the first byte.
	Certificate testserver.Certificate
	Implicit    bool
	// Password, unless empty, is needed. A wrong one is repeated in the refusal.
	Password string
}

// MailServer is an SMTP server. It knows every recipient whose address does not begin with "gone",
// and puts off for ever a mail with "spam" in its subject.
type MailServer struct {
	receiver[Mail]
	// Busy puts off each recipient whose address begins with "busy".
	Busy atomic.Bool
}

// NewMailServer starts one that lasts until the test ends.
func NewMailServer(t testing.TB, options MailOptions) *MailServer {
	m := &MailServer{}
	m.open(t, func(listener net.Listener) func() {
		server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
			return &session{server: m, conn: conn, password: options.Password}, nil
		}))
		server.ErrorLog, server.AllowInsecureAuth = log.New(io.Discard, "", 0), true
		if options.Certificate.CertPEM != "" {
			server.TLSConfig = serverTLS(t, options.Certificate)
		}
		if options.Implicit {
			listener = tls.NewListener(listener, server.TLSConfig)
		}
		go func() { _ = server.Serve(listener) }()
		return func() { _ = server.Close() }
	})
	return m
}

func serverTLS(t testing.TB, certificate testserver.Certificate) *tls.Config {
	pair, err := tls.X509KeyPair([]byte(certificate.CertPEM), []byte(certificate.KeyPEM))
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}}
}

type session struct {
	server   *MailServer
	conn     *smtp.Conn
	password string
	loggedIn bool
	to       []string
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, password string) error {
		if s.loggedIn = password == s.password; !s.loggedIn {
			return fmt.Errorf("%s is the wrong password", password)
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if s.password != "" && !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "gone") {
		return &smtp.SMTPError{Code: 550, Message: "no such mailbox"}
	}
	if strings.HasPrefix(to, "busy") && s.server.Busy.Load() {
		return &smtp.SMTPError{Code: 451, Message: "try again later"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	text, textErr := io.ReadAll(quotedprintable.NewReader(message.Body))
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	if strings.Contains(subject, "spam") {
		return &smtp.SMTPError{Code: 451, Message: "the content filter has failed"}
	}
	_, encrypted := s.conn.TLSConnectionState()
	s.server.add(Mail{To: s.to, Header: message.Header, Subject: subject, Text: string(text), Encrypted: encrypted})
	return cmp.Or(textErr, err)
}

func (s *session) Reset() { s.to = nil }

func (*session) Logout() error { return nil }
