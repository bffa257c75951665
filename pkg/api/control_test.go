package api_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/control"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func controlling(t *testing.T, address string, timeout time.Duration) apitest.Client {
	core := client.PeerAt(address)
	core.Token = func() (string, error) { return "own-jwt", nil }
	controller := control.New(control.Services{
		Settings: func() control.Settings { return control.Settings{URL: address, Timeout: timeout} },
		Command:  core, Metadata: client.PeerAt(""), Store: storetest.Open(t), Log: logger.NewMockClient(),
	})
	t.Cleanup(controller.Close)
	return serve(t, api.New(settings, api.Services{Control: controller}, logger.NewMockClient()))
}

// listing answers the question for a device's commands with one that has one field. It passes on all else.
func listing(command, field string, others http.HandlerFunc) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", others)
	mux.HandleFunc("GET /api/v3/device/name/{device}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"deviceCoreCommand":{"coreCommands":[{"name":%q,"parameters":[{"resourceName":%q}]}]}}`, command, field)
	})
	return mux
}

func results(reply apitest.Reply) []control.Result {
	var body struct{ Results []control.Result }
	reply.Expect(http.StatusOK).Decode(&body)
	return body.Results
}

func TestCommandsReachCoreCommandUnchanged(t *testing.T) {
	calls := make(chan string, 1)
	core := serve(t, listing("x y", "o", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("Authorization"), " ", string(body))
		fmt.Fprint(w, `{"totalCount":7,"deviceCoreCommands":[{"deviceName":"d","profileName":"p"}],"event":{"readings":[{"origin":9007199254740993}]}}`)
	}))
	client := controlling(t, core.URL+"/api/v3/", time.Minute)

	set := client.Call(http.MethodPost, "command/set", `{"devices":["a/b?c"],"command":"x y","values":{"o":{"n":9007199254740993}}}`)
	require.True(t, results(set)[0].OK)
	require.Equal(t, `PUT /api/v3/device/name/a%2Fb%3Fc/x%20y Bearer own-jwt {"o":{"n":9007199254740993}}`, <-calls)

	read := client.Call(http.MethodPost, "command/read", `{"devices":["d"],"command":"x"}`)
	require.Equal(t, `{"origin":9007199254740993}`, string(results(read)[0].Readings[0]))
	require.Equal(t, "GET /api/v3/device/name/d/x Bearer own-jwt ", <-calls)

	require.Contains(t, string(client.Call(http.MethodGet, "command/all?offset=6&limit=-1", "").Body), `"totalCount":7`)
	require.Contains(t, <-calls, "/api/v3/device/all?offset=6&limit=100 ")
}

func TestEachDeviceHasItsOwnResult(t *testing.T) {
	var calls atomic.Int32
	core := serve(t, listing("x", "x", func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1); strings.Split(r.URL.Path, "/")[5] {
		case "locked":
			http.Error(w, `{"message":"it is locked"}`, http.StatusLocked)
		case "moved":
			http.Redirect(w, r, "/api/v3/device/name/fine/x", http.StatusTemporaryRedirect)
		case "cut":
			panic(http.ErrAbortHandler)
		}
	}))
	got := results(controlling(t, core.URL, time.Minute).Call(http.MethodPost, "command/set", `{"devices":["fine","locked","moved","cut"],"command":"x","values":{"x":"1"}}`))
	for i := range got {
		require.WithinDuration(t, time.Now(), time.Unix(0, got[i].Called), time.Hour)
		got[i].Called = 0
	}
	require.Equal(t, []control.Result{
		{Device: "fine", State: control.Done, OK: true},
		{Device: "locked", State: control.Failed, Message: "core-command answered 423: it is locked"},
		{Device: "moved", State: control.Failed, Message: "core-command answered 307: no reason was given"},
	}, got[:3])
	require.Contains(t, got[3].Message, "gave no answer")
	require.EqualValues(t, 4, calls.Load(), "nothing is sent twice")
}

func TestControlRefusals(t *testing.T) {
	silent := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	require.Contains(t, controlling(t, silent.URL, 50*time.Millisecond).Call(http.MethodGet, "command/all", "").Expect(http.StatusBadGateway).Message(), "within 50ms")

	off := controlling(t, "", time.Minute)
	require.Contains(t, off.Call(http.MethodGet, "command/all", "").Expect(http.StatusNotImplemented).Message(), "HISTORIAN_CONTROL_URL")
	for body, want := range map[string]string{
		`{"devices":["a"]}`: "command is missing",
		`{"id":"a/b","devices":["a"],"command":"x","values":{"x":"1"}}`: "id must be",
		`{"command":"x"}`:                                  "1 to 100 names",
		`{"devices":["a","b","a"],"command":"x"}`:          "twice",
		`{"devices":["a"],"command":"x"}`:                  "values is missing",
		`{"devices":"a","command":"x","values":{"x":"1"}}`: "not the JSON expected",
	} {
		require.Contains(t, off.Call(http.MethodPost, "command/set", body).Expect(http.StatusBadRequest).Message(), want)
	}
	for _, address := range []string{"edgex-core-command:59882", "ftp://host", "http://user:secret@host", "http://host?x"} {
		require.ErrorContains(t, control.Settings{URL: address, Timeout: time.Second}.Validate(), "URL", address)
	}
}

func TestStatesNeedOneSeriesAndARange(t *testing.T) {
	r := newRig(t)
	r.Call(http.MethodGet, "reading/states?device=a&resource=b&start=-1h&end=now", "").Expect(http.StatusOK)
	r.Call(http.MethodGet, "reading/states?device=a&start=-1h&end=now", "").Expect(http.StatusBadRequest)
	r.Call(http.MethodGet, "reading/states?device=a&resource=b", "").Expect(http.StatusBadRequest)
}
