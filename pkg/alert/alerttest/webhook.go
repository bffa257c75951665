package alerttest

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// Notice is the members of a webhook's JSON that tests look at.
type Notice struct {
	Rule, State, DeviceName, ResourceName, Value, Message string
	Origin                                                int64
}

// Call is a request that a Webhook has accepted.
type Call struct {
	Notice
	Header http.Header
	Body   []byte
}

// Webhook is an HTTP server.
type Webhook struct {
	receiver[Call]
	scheme string
}

// NewWebhook answers with the status that answer gives, or with 200 if that is nil.
func NewWebhook(t testing.TB, answer func(Call) int) *Webhook { return newWebhook(t, nil, answer) }

// NewTLSWebhook takes every call, over TLS.
func NewTLSWebhook(t testing.TB, certificate testserver.Certificate) *Webhook {
	return newWebhook(t, serverTLS(t, certificate), nil)
}

func newWebhook(t testing.TB, secure *tls.Config, answer func(Call) int) *Webhook {
	h := &Webhook{scheme: "http"}
	if secure != nil {
		h.scheme = "https"
	}
	h.open(t, func(listener net.Listener) func() {
		if secure != nil {
			listener = tls.NewListener(listener, secure)
		}
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			call, status := Call{Header: r.Header}, http.StatusOK
			call.Body, _ = io.ReadAll(r.Body)
			if json.Unmarshal(call.Body, &call.Notice) != nil {
				status = http.StatusBadRequest
			} else if answer != nil {
				status = answer(call)
			}
			if w.WriteHeader(status); status == http.StatusOK {
				h.add(call)
			}
		})}
		go func() { _ = server.Serve(listener) }()
		return func() { _ = server.Close() }
	})
	return h
}

// URL is where to post.
func (h *Webhook) URL() string { return h.scheme + "://" + h.Addr + "/hook" }
