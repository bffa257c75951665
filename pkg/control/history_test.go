package control_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/control"
	"github.com/edgehistorian/app-historian/pkg/control/controltest"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// rig is a Client without its service.
type rig struct {
	*control.Client
	t     *testing.T
	edgex *controltest.EdgeX
	store *store.Store
	isOff atomic.Bool
	log   recordedLog
}

type recordedLog struct {
	logger.LoggingClient
	mu   sync.Mutex
	text string
}

func (l *recordedLog) Infof(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text += fmt.Sprintf(format, args...) + "\n"
}

func newRig(t *testing.T, devices ...string) *rig {
	r := &rig{t: t, edgex: controltest.Start(t, devices...), store: storetest.Open(t)}
	r.log.LoggingClient = logger.NewMockClient()
	r.open()
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) open() {
	r.Client = control.New(control.Services{
		Settings: func() control.Settings { return control.Settings{Enabled: !r.isOff.Load(), Timeout: time.Hour} },
		Command:  client.PeerAt(r.edgex.URL), Metadata: client.PeerAt(""), Store: r.store, Log: &r.log,
	})
}

func request(id, value string, devices ...string) control.Request {
	values := map[string]json.RawMessage{"setpoint": json.RawMessage(`"` + value + `"`)}
	return control.Request{ID: id, Devices: devices, Command: "setpoint", Values: values}
}

func (r *rig) set(request control.Request, wait bool) control.Job {
	job, err := r.Set(r.t.Context(), request, "test", wait)
	require.NoError(r.t, err)
	return job
}

func (r *rig) awaitSets(count int) {
	e2e.Await(r.t, func() error {
		if len(r.edgex.Sets()) != count {
			return errors.New("the devices have not been called")
		}
		return nil
	})
}

func TestResendsAtOnceMakeOneJob(t *testing.T) {
	devices := controltest.Numbered("oven", 10)
	r := newRig(t, devices...)
	var callers sync.WaitGroup
	for n := range 40 {
		callers.Go(func() {
			job, err := r.Set(t.Context(), request(fmt.Sprint("job-", n%4), "75", devices...), "test", true)
			if err != nil || job.State != control.Finished || !job.Results[9].OK {
				t.Errorf("%+v, %v", job, err)
			}
		})
	}
	callers.Wait()
	require.Len(t, r.edgex.Sets(), 40)
}

func TestTheRecordIsBounded(t *testing.T) {
	r := newRig(t, "slow-1", "oven-1")
	r.set(request("running", "1", "slow-1"), false)
	r.awaitSets(1)
	for n := range 12 {
		r.set(request(fmt.Sprint("job-", n), strings.Repeat("7", 1<<20), "oven-1"), true)
	}
	r.edgex.Release()
	r.Close()
	r.open()
	jobs, total, err := r.Jobs(0, 100)
	require.NoError(t, err)
	require.Equal(t, 8, total)
	require.Equal(t, []string{"job-11", "job-5", "running"}, []string{jobs[0].ID, jobs[6].ID, jobs[7].ID})

	view, err := r.store.Tables()
	require.NoError(t, err)
	defer view.Close()
	keys := 0
	require.NoError(t, view.Scan("control-jobs", "", func(string, []byte) bool { keys++; return true }))
	require.Equal(t, 2*total, keys)
}

func TestNoCallIsMadeOffTheRecord(t *testing.T) {
	devices := controltest.Numbered("slow", 6)
	r := newRig(t, devices...)
	r.set(request("job-1", "75", devices...), false)
	r.awaitSets(4)
	require.NoError(t, r.store.Close())
	_, err := r.Set(t.Context(), request("job-2", "80", devices...), "test", true)
	require.ErrorIs(t, err, store.ErrClosed)
	r.edgex.Release()
	require.Eventually(t, func() bool {
		_, err := r.Job("job-1") // which fails once the job has left memory
		return err != nil
	}, time.Minute, 10*time.Millisecond)
	require.Len(t, r.edgex.Sets(), 4)
}

func TestSwitchingOffInterruptsAJob(t *testing.T) {
	devices := controltest.Numbered("slow", 6)
	r := newRig(t, devices...)
	r.set(request("job-1", "75", devices...), false)
	r.awaitSets(4)
	r.isOff.Store(true)
	r.edgex.Release()
	job := r.set(request("job-1", "75", devices...), true)
	require.Equal(t, []any{control.Interrupted, control.NotTried}, []any{job.State, job.Results[5].State})
	require.Len(t, r.edgex.Sets(), 4)
}

func TestTooManyJobsAreRefused(t *testing.T) {
	r := newRig(t, "slow-1")
	for n := range 64 {
		r.set(request(fmt.Sprint("job-", n), "75", "slow-1"), false)
	}
	_, err := r.Set(t.Context(), request("", "80", "slow-1"), "test", false)
	require.ErrorIs(t, err, control.ErrBusy)
}

func TestTheLogHidesSecrets(t *testing.T) {
	r := newRig(t, "oven-1")
	set := request("", "75", "oven-1")
	set.Values["WifiPassword"] = json.RawMessage(`"hush"`)
	r.set(set, true)
	require.Contains(t, r.log.text, `"setpoint":"75"`)
	require.NotContains(t, r.log.text, "hush")
}
