package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A request has no time limit, so that a backup can cross a slow link. Instead
// it must keep moving.
const (
	headerTimeout  = 10 * time.Second
	stallTimeout   = time.Minute
	idleTimeout    = 2 * time.Minute
	writeChunk     = 128 << 10 // must leave within stallTimeout
	maxHeaderBytes = 64 << 10
	// requestGrace is how long a stop waits for running requests.
	requestGrace = 2 * time.Second
)

// serve runs the SDK's router on our own server.
func (a *App) serve() error {
	listener, err := a.listen()
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           withBodyDeadline(a.sdk.router),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(serverLog{a}, "", 0),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.fail(fmt.Errorf("serve HTTP: %w", err))
		}
	}()
	a.onStop(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), requestGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
	a.log.Infof("Listening on %s", a.url())
	return nil
}

func (a *App) url() string {
	return a.settings.Current().HttpServer.Protocol + "://" + a.address.String()
}

func (a *App) listen() (net.Listener, error) {
	tlsConfig, err := a.tlsConfig()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", a.address.String())
	if err != nil {
		return nil, fmt.Errorf("%w; see SERVICE_PORT and SERVICE_SERVERBINDADDR", err)
	}
	listener = stallListener{listener, &a.traffic}
	if tlsConfig != nil {
		listener = tls.NewListener(listener, tlsConfig)
	}
	return listener, nil
}

func (a *App) tlsConfig() (*tls.Config, error) {
	settings := a.settings.Current().HttpServer
	if settings.Protocol != "https" {
		return nil, nil
	}
	secret, err := a.secret(settings.SecretName)
	if err != nil {
		return nil, fmt.Errorf("HttpServer.SecretName: %w", err)
	}
	pair, err := tls.X509KeyPair([]byte(secret[settings.HTTPSCertName]), []byte(secret[settings.HTTPSKeyName]))
	if err != nil {
		return nil, fmt.Errorf("read %q and %q of the secret %q: %w", settings.HTTPSCertName, settings.HTTPSKeyName, settings.SecretName, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}

type serverLog struct{ app *App }

func (l serverLog) Write(line []byte) (int, error) {
	l.app.log.Warn(strings.TrimSpace(string(line)))
	return len(line), nil
}

// stallListener drops a caller that has stopped reading its reply.
type stallListener struct {
	net.Listener
	traffic *traffic
}

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return stallConn{conn, l.traffic}, err
}

type stallConn struct {
	net.Conn
	traffic *traffic
}

func (c stallConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.traffic.received.Add(int64(n))
	return n, err
}

func (c stallConn) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, writeChunk) {
		_ = c.SetWriteDeadline(time.Now().Add(stallTimeout)) // fails only with Write
		n, err := c.Conn.Write(chunk)
		c.traffic.sent.Add(int64(n))
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// CloseWrite lets the server deliver a refusal to a caller that is still sending.
func (c stallConn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

// withBodyDeadline drops a caller that has stopped sending its body.
func withBodyDeadline(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			body := &stallBody{ReadCloser: r.Body, control: http.NewResponseController(w)}
			body.extend()
			r = r.WithContext(r.Context()) // the server goes on using its own copy
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

type stallBody struct {
	io.ReadCloser
	control *http.ResponseController
	ended   bool // the server has lifted the deadline, and a new one would cancel the request
}

func (b *stallBody) extend() {
	if !b.ended {
		_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout)) // fails only with Read
	}
}

func (b *stallBody) Read(into []byte) (int, error) {
	b.extend()
	n, err := b.ReadCloser.Read(into)
	b.ended = err != nil
	return n, err
}
