//go:build keeper

// These tests need EdgeX 4's core-keeper on the PATH:
//
//	go test -tags keeper ./pkg/config [-record]

package config

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/testserver"
)

var record = flag.Bool("record", false, "write "+keeperRecording)

func startKeeper(t *testing.T) stack {
	server := testserver.Start(t, testserver.Keeper(testserver.Start(t, testserver.Redis()), testserver.Start(t, testserver.Mosquitto())))
	const keys = keeperKeys + keeperStem
	return stack{
		Server: server, kind: "keeper",
		put: func(key, text string) {
			require.NoError(t, server.CallJSON(http.MethodPut, keys+key, "", map[string]string{"value": text}, nil))
		},
		remove: func(key string) { require.NoError(t, server.CallJSON(http.MethodDelete, keys+key, "", nil, nil)) },
		get: func(key string) string {
			var reply struct{ Response []struct{ Value string } }
			if server.CallJSON(http.MethodGet, keys+key+"?plaintext=true", "", nil, &reply) != nil {
				return ""
			}
			return reply.Response[0].Value
		},
		health: func(serviceKey string) string {
			var reply struct{ Registration struct{ Status string } }
			_ = server.CallJSON(http.MethodGet, keeperRegistry+"/serviceId/"+serviceKey, "", nil, &reply) // 404 leaves ""
			return strings.ToLower(reply.Registration.Status)
		},
	}
}

func TestKeeper(t *testing.T) { testProvider(t, startKeeper(t)) }

func TestKeeperSession(t *testing.T) {
	keeper := startKeeper(t)
	keeper.putCommon()
	var exchanges []exchange
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: keeper.Addr()})
	recorder := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e, reply := readExchange(r), httptest.NewRecorder()
		r.Body = io.NopCloser(strings.NewReader(e.Body))
		proxy.ServeHTTP(reply, r)
		e.Status, e.Reply = reply.Code, reply.Body.String()
		exchanges = append(exchanges, e)
		w.WriteHeader(e.Status)
		_, _ = io.WriteString(w, e.Reply)
	}))
	keeperSession(t, recorder.URL)
	recorder.Close()
	if *record {
		content, err := json.MarshalIndent(exchanges, "", "  ")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(keeperRecording, append(content, '\n'), 0o600))
	}
}
