package api_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// slowCaller takes its answer only as the other end of its pipe reads.
type slowCaller struct {
	http.ResponseWriter
	pipe io.Writer
}

func (c slowCaller) Write(data []byte) (int, error) { return c.pipe.Write(data) }

func (r *rig) briefly(method, path string, body string) int {
	ctx, cancel := context.WithTimeout(r.T.Context(), 50*time.Millisecond)
	defer cancel()
	reply := httptest.NewRecorder()
	r.api.Load().ServeHTTP(reply, httptest.NewRequestWithContext(ctx, method, api.Base+"/"+path, strings.NewReader(body)))
	return reply.Code
}

func TestLargePagesTakeTurns(t *testing.T) {
	r := newRig(t)
	large := sample(1, "String", strings.Repeat("x", 2<<20))
	r.post(large).Expect(http.StatusCreated)
	r.submit([]*event.Event{{Readings: large.Readings}}) // a dead letter, as it has no device
	small := sample(2, "Int8", "1")
	small.Device = "other"
	r.post(small).Expect(http.StatusCreated)

	paths := []string{"event/all", "reading/all", "reading/latest", "event/id/" + large.ID, "deadletter/all"}
	for i, path := range paths {
		var callers []*io.PipeReader
		for _, held := range []string{path, paths[(i+1)%len(paths)]} {
			caller, pipe := io.Pipe()
			go r.api.Load().ServeHTTP(slowCaller{httptest.NewRecorder(), pipe}, httptest.NewRequest(http.MethodGet, api.Base+"/"+held, nil))
			_, err := caller.Read(make([]byte, 1))
			require.NoError(t, err)
			callers = append(callers, caller)
		}
		require.Equal(t, http.StatusServiceUnavailable, r.briefly(http.MethodGet, path, ""), path)
		for _, smallOne := range []string{"event/device/name/other", "reading/latest?device=other", "event/id/" + small.ID} {
			r.Call(http.MethodGet, smallOne, "").Expect(http.StatusOK)
		}

		for _, caller := range callers {
			require.NoError(t, caller.Close())
		}
		require.Greater(t, len(r.Call(http.MethodGet, path, "").Expect(http.StatusOK).Body), 2<<20)
	}
}

func TestMediumPostsTakeTurns(t *testing.T) {
	r := newRig(t)
	e := sample(1, "String", strings.Repeat("x", 100<<10))
	path, body := apitest.PostPath(e), string(wire.AppendRequest(nil, e))
	var senders []*io.PipeWriter
	for range 4 {
		pipe, sender := io.Pipe()
		request := httptest.NewRequest(http.MethodPost, api.Base+"/"+path, pipe)
		request.ContentLength = int64(len(body))
		go r.api.Load().ServeHTTP(httptest.NewRecorder(), request)
		_, err := sender.Write([]byte("{"))
		require.NoError(t, err)
		senders = append(senders, sender)
	}
	require.Equal(t, http.StatusServiceUnavailable, r.briefly(http.MethodPost, path, body))
	r.post(sample(2, "Int8", "1")).Expect(http.StatusCreated)

	for _, sender := range senders {
		sender.CloseWithError(io.ErrUnexpectedEOF)
	}
	r.post(e).Expect(http.StatusCreated)
}

// stalledCaller takes nothing of its answer until it is let go.
type stalledCaller struct {
	*httptest.ResponseRecorder
	writing chan<- struct{}
	letGo   <-chan struct{}
	once    sync.Once
}

func (c *stalledCaller) Write(data []byte) (int, error) {
	c.once.Do(func() { c.writing <- struct{}{} })
	<-c.letGo
	return len(data), nil
}

func TestManyLongPagesAtOnceHoldLittleMemory(t *testing.T) {
	const callers = 200
	r := newRig(t)
	var events []*event.Event
	for i := range 1024 {
		e := sample(int64(i+1), "Int8", "1")
		e.Readings = slices.Repeat(e.Readings, 3)
		events = append(events, e)
	}
	r.submit(events)
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := liveBytes()

	writing, letGo := make(chan struct{}, callers), make(chan struct{})
	var served sync.WaitGroup
	for range callers {
		served.Go(func() {
			caller := &stalledCaller{ResponseRecorder: httptest.NewRecorder(), writing: writing, letGo: letGo}
			r.api.Load().ServeHTTP(caller, httptest.NewRequest(http.MethodGet, api.Base+"/event/all?limit=-1", nil))
			assert.Equal(t, http.StatusOK, caller.Code)
		})
	}
	<-writing
	// While pages are still being fetched, their garbage would pass for memory that is held.
	for allocated := uint64(0); ; {
		r.Call(http.MethodGet, "event/all?limit=101&offset=1023", "").Expect(http.StatusOK) // it queues behind them
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		if stats.TotalAlloc-allocated < 1<<20 {
			break
		}
		allocated = stats.TotalAlloc
		time.Sleep(20 * time.Millisecond)
	}
	held := liveBytes() - before
	close(letGo)
	served.Wait()
	require.Less(t, held, int64(40<<20))
}
