package client

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPeerURL(t *testing.T) {
	var configured, registered string
	peer := &Peer{Configured: func() string { return configured }}
	_, err := peer.URL(t.Context())
	require.ErrorIs(t, err, ErrNoAddress)

	errAway := errors.New("the registry is away")
	peer.Find = func(context.Context) (string, error) {
		if registered == "" {
			return "", errAway
		}
		return registered, nil
	}
	_, err = peer.URL(t.Context())
	require.ErrorIs(t, err, errAway)

	for _, step := range []struct{ configured, registered, want string }{
		{"", "http://first", "http://first"},
		{"", "", "http://first"},
		{"", "http://moved", "http://moved"},
		{"http://set/api/v3/", "http://moved", "http://set"},
	} {
		configured, registered = step.configured, step.registered
		address, err := peer.URL(t.Context())
		require.NoError(t, err)
		require.Equal(t, step.want, address)
	}
}

func TestPeerSendsAFreshJWTAndFollowsNoRedirect(t *testing.T) {
	seen := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization")
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer server.Close()
	issued := 0
	peer := PeerAt(server.URL)
	peer.Token = func() (string, error) {
		issued++
		return strconv.Itoa(issued), nil
	}
	service, err := peer.Service(t.Context())
	require.NoError(t, err)
	for _, want := range []string{"Bearer 1", "Bearer 2"} {
		_, err = service.Call(t.Context(), http.MethodGet, "/api/v3/ping", nil) //nolint:bodyclose // it fails
		require.ErrorContains(t, err, "302")
		require.Equal(t, want, <-seen)
	}
}

func TestValidatePeerURL(t *testing.T) {
	for _, address := range []string{"", "http://core:59881", "https://gateway/core-metadata/"} {
		require.NoError(t, ValidatePeerURL(address, "this"))
	}
	for _, address := range []string{"core:59881", "http://", "ftp://core", "http://a:b@core", "http://core?a=b"} {
		require.EqualError(t, ValidatePeerURL(address, "this"), "URL must look like this")
	}
}
