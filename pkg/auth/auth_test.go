package auth

import (
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
)

var loopback = net.IPv4(127, 0, 0, 1)

func newGuard(t *testing.T, settings Settings, service Service) *Guard {
	t.Helper()
	g, err := NewGuard(settings, service)
	require.NoError(t, err)
	return g
}

// status checks a request such as "GET localhost", with headers such as "Origin: x".
func status(g *Guard, needed Role, request string, headers ...string) int {
	method, host, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, "/", nil)
	r.Host = host
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	if refusal := g.Check(r, needed); refusal != nil {
		return refusal.Status
	}
	return http.StatusOK
}

func tokenGuard(t *testing.T, origin string) (*Guard, Key) {
	settings, dir := Settings{Mode: "Token"}, t.TempDir()
	g := newGuard(t, settings, Service{DataDir: dir, Origin: origin})
	key, created, err := LoadKey(settings.KeyPath(dir), nil)
	require.NoError(t, err)
	require.False(t, created)
	return g, key
}

func sign(t *testing.T, key Key, role Role, lifetime time.Duration) string {
	token, err := key.Sign(role, time.Now().Add(lifetime))
	require.NoError(t, err)
	return token
}

func TestRoles(t *testing.T) {
	g, key := tokenGuard(t, "")
	for role, want := range map[Role][]int{
		Viewer: {200, 200, 403, 403, 403}, Operator: {200, 200, 200, 403, 403}, Admin: {200, 200, 200, 200, 200}, "root": {200, 403, 403, 403, 403},
	} {
		for i, needed := range []Role{Open, Viewer, Operator, Admin, "unheard-of"} {
			require.Equal(t, want[i], status(g, needed, "GET any.name", "Authorization: Bearer "+sign(t, key, role, time.Hour)), "%s as %s", role, needed)
		}
	}
}

func TestTokens(t *testing.T) {
	g, key := tokenGuard(t, "")
	good := sign(t, key, Viewer, time.Hour)
	for _, header := range []string{"bearer " + good, "Token " + good, "Basic " + base64.StdEncoding.EncodeToString([]byte("any:"+good))} {
		require.Equal(t, 200, status(g, Viewer, "GET localhost", "Authorization: "+header))
	}

	_, otherKey := tokenGuard(t, "")
	endless, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims{jwt.RegisteredClaims{Issuer: issuer}, Admin}).SignedString([]byte(key))
	require.NoError(t, err)
	parts, adminParts := strings.Split(good, "."), strings.Split(sign(t, otherKey, Admin, time.Hour), ".")
	for name, token := range map[string]string{
		"missing": "", "text": "x", "expired": sign(t, key, Admin, -time.Second), "endless": endless,
		"another key": sign(t, otherKey, Admin, time.Hour),
		"edited":      parts[0] + "." + adminParts[1] + "." + parts[2],
		"unsigned":    base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + adminParts[1] + ".",
	} {
		require.Equal(t, 401, status(g, Viewer, "GET localhost", "Authorization: Bearer "+token), name)
	}
}

func TestKeyFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "key")
	key, created, err := LoadKey(path, nil)
	require.NoError(t, err)
	require.True(t, created)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	require.NoError(t, os.WriteFile(path, []byte(string(key)+" \r\n"), 0o600))
	again, _, err := LoadKey(path, nil)
	require.NoError(t, err)
	require.Equal(t, key, again)

	require.NoError(t, os.WriteFile(path, []byte("short"), 0o600))
	_, _, err = LoadKey(path, nil)
	require.ErrorContains(t, err, "shorter than 32 bytes")
}

func TestAutoOpensOnlyLoopback(t *testing.T) {
	for address, open := range map[string]bool{"127.0.0.1": true, "127.0.1.1": true, "::1": true, "0.0.0.0": false, "::": false, "192.0.2.1": false} {
		_, err := NewGuard(Settings{Mode: ModeAuto}, Service{Address: net.ParseIP(address)})
		require.Equal(t, open, err == nil, address)
	}
}

func TestSecureModeAsksTheSecretStore(t *testing.T) {
	var valid bool
	var failure error
	g := newGuard(t, Settings{Mode: ModeAuto}, Service{Address: loopback, IsJWTValid: func(string) (bool, error) { return valid, failure }})
	header := "Authorization: Bearer " + sign(t, Key("the secret store's"), "", time.Hour)
	require.Equal(t, 401, status(g, Viewer, "GET localhost", header))
	valid = true
	require.Equal(t, 200, status(g, Admin, "GET localhost", header))
	require.Equal(t, 401, status(g, Viewer, "GET localhost"))
	failure = errors.New("down")
	require.Equal(t, 503, status(g, Viewer, "GET localhost", header))
}

func TestOtherSitesAndNames(t *testing.T) {
	g := newGuard(t, Settings{Mode: ModeNone, AllowedHosts: []string{"Gateway.test:80"}}, Service{Host: "historian", Origin: "https://friend.test"})
	for _, c := range []struct {
		want    int
		request string
		headers []string
	}{
		{200, "DELETE localhost:59760", nil},
		{200, "GET [::1]:59760", nil},
		{200, "GET 192.0.2.1", nil},
		{200, "GET historian:59760", nil},
		{200, "GET gateway.test.", nil},
		{403, "GET rebound.test:59760", []string{"Sec-Fetch-Site: same-origin"}},
		{403, "GET localhost.rebound.test", nil},
		{200, "POST localhost:59760", []string{"Origin: http://localhost:59760"}},
		{200, "POST historian", []string{"Origin: https://proxy.test:8443", "Sec-Fetch-Site: same-origin"}},
		{403, "POST localhost:59760", []string{"Origin: http://localhost:3000"}},
		{403, "POST localhost", []string{"Origin: null"}},
		{403, "GET localhost", []string{"Origin: https://other.test"}},
		{403, "GET localhost", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: script"}},
		{200, "GET localhost", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}},
		{403, "POST localhost", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}},
		{200, "POST localhost", []string{"Origin: https://friend.test", "Sec-Fetch-Site: cross-site"}},
	} {
		require.Equal(t, c.want, status(g, Viewer, c.request, c.headers...), c)
	}
}

func TestAnyOriginNeedsCredentials(t *testing.T) {
	const origin = "Origin: https://other.test"
	require.Equal(t, 403, status(newGuard(t, Settings{Mode: ModeNone}, Service{Origin: "*"}), Viewer, "GET localhost", origin))
	g, key := tokenGuard(t, "*")
	require.Equal(t, 200, status(g, Viewer, "GET localhost", origin, "Authorization: Bearer "+sign(t, key, Viewer, time.Hour)))
}

func TestValidate(t *testing.T) {
	require.ErrorContains(t, Settings{Mode: "off"}.Validate(), "auto, token or none")
	require.ErrorContains(t, Settings{Mode: ModeNone, AllowedHosts: []string{"http://a"}}.Validate(), "plain host names")
	require.Error(t, Open.Validate())
}
