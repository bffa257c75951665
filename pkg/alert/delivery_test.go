package alert

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/alert/alerttest"
	"github.com/edgehistorian/app-historian/pkg/alert/channel"
)

// rounds runs the sender of the channel ops so many times, with no pause but on the rig's clock.
func (r *rig) rounds(n int) {
	for range n {
		require.NoError(r.t, r.Flush())
		r.sendRound(r.t.Context(), r.findOutbox("ops"))
		r.clock.Add(int64(lastRetry))
	}
}

// answering returns a rig whose channel ops is a webhook with these answers.
func answering(t *testing.T, answer func(alerttest.Call) int) (*rig, *alerttest.Webhook) {
	r, hook := newRig(t, hot), alerttest.NewWebhook(t, answer)
	r.useChannels(Channels{"ops": webhook(hook)})
	return r, hook
}

func statusIf(fails bool, status int) int {
	if fails {
		return status
	}
	return http.StatusOK
}

func statesOf(calls []alerttest.Call) (states []string) {
	for _, call := range calls {
		states = append(states, call.State)
	}
	return states
}

func TestNoticesThatAlwaysFailStopOnlyThemselves(t *testing.T) {
	const hangUp = 0
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusInternalServerError, hangUp} {
		r, hook := answering(t, func(call alerttest.Call) int {
			odd := strings.HasPrefix(call.DeviceName, "oven-odd")
			if odd && status == hangUp {
				panic(http.ErrAbortHandler)
			}
			return statusIf(odd, status)
		})
		for i := range 20 {
			r.heat(fmt.Sprint("oven-odd-", i))
		}
		r.heat("oven-1", "oven-2")
		r.rounds(5)
		require.Equal(t, []string{"oven-1", "oven-2"}, devicesOf(hook.Received()), status)

		r.rounds(10)
		ops := r.channel("ops")
		require.Zero(t, ops.Waiting, status)
		require.EqualValues(t, 20, ops.Dropped)
		require.Equal(t, "hot", ops.LastDrop.Rule)
	}
}

func TestAMailThatIsAlwaysPutOffStopsOnlyItself(t *testing.T) {
	r, server := newRig(t, hot), alerttest.NewMailServer(t, alerttest.MailOptions{})
	r.useChannels(Channels{
		"ops": {Type: channel.Email, URL: "smtp://" + server.Addr, From: "a@example.com", To: "b@example.com"},
	})
	r.heat("oven-spam", "oven-2")
	r.rounds(10)
	require.Len(t, server.Received(), 1)
	require.Contains(t, r.channel("ops").LastDrop.Reason, "content filter")
}

func TestAFailingNoticeDoesNotHoldUpTheNextOfItsAlert(t *testing.T) {
	r, hook := answering(t, func(call alerttest.Call) int {
		return statusIf(call.State == Firing, http.StatusInternalServerError)
	})
	r.send(300.0, 20.0)
	r.rounds(12)
	require.Equal(t, []string{Resolved}, statesOf(hook.Received()))
	require.Zero(t, r.channel("ops").Waiting)
	require.EqualValues(t, 1, r.channel("ops").Dropped)
}

func TestWheneverAReceiverRecoversNothingIsLostAndTheLastWordIsRight(t *testing.T) {
	r := newRig(t, hot)
	for failures := range int64(40) {
		var calls atomic.Int64
		hook := alerttest.NewWebhook(t, func(alerttest.Call) int {
			return statusIf(calls.Add(1) <= failures, http.StatusInternalServerError)
		})
		r.useChannels(Channels{"ops": webhook(hook)})
		for _, value := range []float64{300, 20} {
			r.commit(r.event("oven-1", 0, value), r.event("oven-2", 0, value))
		}
		r.rounds(30)
		told := map[string]string{}
		for _, call := range hook.Received() {
			told[call.DeviceName] += " " + call.State
		}
		for _, device := range []string{"oven-1", "oven-2"} {
			require.True(t, strings.HasSuffix(told[device], "firing resolved"), "after %d failures: %v", failures, told)
		}
		require.Zero(t, r.channel("ops").Dropped)
	}
}

func TestNoticesWaitOutAnOutageButNotAWeekOfFailures(t *testing.T) {
	r, hook := answering(t, func(alerttest.Call) int { return http.StatusNotFound })
	r.heat("oven-1", "oven-2")
	hook.Stop()
	r.rounds(10)
	r.clock.Add(int64(30 * 24 * time.Hour))
	r.rounds(10)
	hook.Start()
	r.rounds(50)
	require.Equal(t, 2, r.channel("ops").Waiting)

	r.clock.Add(int64(7 * 24 * time.Hour))
	r.rounds(1)
	require.EqualValues(t, 2, r.channel("ops").Dropped)
	require.Contains(t, r.channel("ops").LastDrop.Reason, "404")
}

func TestAChatWebhookGetsTextAndTheRestItAsksFor(t *testing.T) {
	t.Parallel()
	type call struct {
		at   time.Time
		Text string
	}
	calls := make(chan call, 10)
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		got := call{at: time.Now()}
		_ = json.NewDecoder(request.Body).Decode(&got)
		calls <- got
		if count.Add(1) == 1 {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	r := newRig(t, hot)
	r.useChannels(Channels{"ops": {Type: channel.Webhook, URL: server.URL}})
	r.run()
	r.heat("oven <!channel> [a](b)")
	first, second := <-calls, <-calls
	require.GreaterOrEqual(t, second.at.Sub(first.at), 2*time.Second)
	require.Equal(t, "[FIRING] hot: oven &lt;!channel> [a] (b) temp\nThe condition value > 250 holds.\nValue: 300", second.Text)
}
