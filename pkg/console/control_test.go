package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/edgehistorian/app-historian/pkg/control/controltest"
	"github.com/edgehistorian/app-historian/pkg/e2e"
)

func TestControlPage(t *testing.T) {
	run := browser(t)
	edgex := controltest.Start(t, slices.Concat([]string{"bare-1"}, controltest.Numbered("oven", 2),
		[]string{"locked-oven", "late-oven"}, controltest.Numbered("slow", 32), controltest.Numbered("spare", 70))...)
	service := e2e.Start(t, "HISTORIAN_CONTROL_URL="+edgex.URL, "HISTORIAN_CONTROL_TIMEOUT=5m")

	// The browser comes through a proxy, which the tests tell to break connections and to crash the service.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: service.Addr()})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	var repliesToLose, sets atomic.Int64
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.HandleFunc("POST /api/v3/command/set", func(w http.ResponseWriter, r *http.Request) {
		sets.Add(1)
		if repliesToLose.Add(-1) >= 0 {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	})
	mux.HandleFunc("POST /lose-replies/{count}", func(w http.ResponseWriter, r *http.Request) {
		count, _ := strconv.ParseInt(r.PathValue("count"), 10, 64)
		repliesToLose.Store(count)
		_, _ = w.Write(strconv.AppendInt(nil, sets.Swap(0), 10)) // the requests since the last call
	})
	mux.HandleFunc("POST /crash", func(http.ResponseWriter, *http.Request) {
		service.Kill()
		assert.NoError(t, service.Start())
	})
	run("control.js", serve(t, mux)+"/", "EDGEX_URL="+edgex.URL)
}
