package alert

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/alert/alerttest"
	"github.com/edgehistorian/app-historian/pkg/alert/channel"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func webhook(h *alerttest.Webhook) channel.Settings {
	return channel.Settings{Type: channel.Webhook, URL: h.URL()}
}

func (r *rig) useChannels(channels Channels) {
	r.channels = channels
	r.Update(r.settings, channels)
}

func (r *rig) heat(devices ...string) {
	for _, device := range devices {
		r.commit(r.event(device, 0, 300.0))
	}
}

func devicesOf(calls []alerttest.Call) (devices []string) {
	for _, call := range calls {
		devices = append(devices, call.DeviceName)
	}
	return devices
}

func TestAHungChannelHoldsUpNothingElse(t *testing.T) {
	release := make(chan struct{})
	hung := alerttest.NewWebhook(t, func(alerttest.Call) int { <-release; return http.StatusOK })
	quick := alerttest.NewWebhook(t, nil)
	r := newRig(t, hot)
	r.useChannels(Channels{"hung": webhook(hung), "quick": webhook(quick)})
	r.run()
	devices := []string{"oven-1", "oven-2", "oven-3"}
	r.heat(devices...)
	require.Equal(t, devices, devicesOf(quick.Await(3)))
	require.Equal(t, 3, r.channel("hung").Waiting)
	close(release)
	require.Equal(t, devices, devicesOf(hung.Await(3)))
}

func TestRulesChooseChannels(t *testing.T) {
	r, nowhere := newRig(t), webhook(alerttest.NewWebhook(t, nil))
	r.useChannels(Channels{"night_shift": nowhere, "day": nowhere})
	for name, channels := range map[string][]string{"all": nil, "none": {}, "one": {"Night-Shift", "night_shift"}} {
		require.NoError(t, r.AddRule(t.Context(), Rule{Name: name, When: "true", Channels: channels}))
	}
	r.cutPower(0)
	r.heat("oven")
	require.Equal(t, []int{3, 2, 1}, []int{r.channel("bus").Waiting, r.channel("night_shift").Waiting, r.channel("day").Waiting})
}

func TestOutboxIsBoundedAndFollowsTheSettings(t *testing.T) {
	dead, alive := alerttest.NewWebhook(t, func(alerttest.Call) int { return http.StatusBadGateway }), alerttest.NewWebhook(t, nil)
	r := newRig(t, hot)
	r.settings.OutboxSize = 4 << 10
	r.useChannels(Channels{"ops": webhook(dead)})
	var devices []string
	for i := range 50 {
		devices = append(devices, fmt.Sprint("oven-", i))
	}
	r.heat(devices...)
	kept := r.channel("ops")
	require.LessOrEqual(t, kept.WaitingBytes, r.settings.OutboxSize)
	require.EqualValues(t, 50-kept.Waiting, kept.Dropped)

	require.NoError(t, r.Flush())
	r.channels = nil
	r.cutPower(0)
	stop := r.run()
	r.eventually(func() bool { return r.channel("ops").Error == errNoSettings.Error() })
	r.useChannels(Channels{"ops": webhook(dead)})
	r.eventually(func() bool { return strings.Contains(r.channel("ops").Error, "502") })
	r.useChannels(Channels{"ops": webhook(alive)})
	require.Equal(t, devices[kept.Dropped:], devicesOf(alive.Await(kept.Waiting)))
	stop()
	require.NoError(t, r.Flush())
	r.cutPower(0)
	require.Zero(t, r.channel("ops").Waiting)
}

func TestARefusedNoticeDoesNotBlockTheRest(t *testing.T) {
	t.Parallel()
	picky := alerttest.NewWebhook(t, func(call alerttest.Call) int {
		return map[bool]int{true: http.StatusBadRequest, false: http.StatusOK}[call.DeviceName == "oven-odd"]
	})
	r := newRig(t, hot)
	r.useChannels(Channels{"ops": webhook(picky)})
	r.run()
	r.heat("oven-odd", "oven-2")
	require.Equal(t, []string{"oven-2"}, devicesOf(picky.Await(1)))
	require.EqualValues(t, 1, r.channel("ops").Dropped)
}

func TestNoticesGoOutWhileTheDiskFails(t *testing.T) {
	t.Parallel()
	hook := alerttest.NewWebhook(t, nil)
	r := newRig(t, hot)
	r.useChannels(Channels{"ops": webhook(hook)})
	r.run()
	stored, err := r.commitUnjudged(event.Provenance{}, []*event.Event{r.event("oven", 0, 300.0)})
	require.NoError(t, err)
	r.disk.Before(func(storetest.Op) error { return errors.New("input/output error") })
	r.Follow(stored)
	hook.Await(1)
	require.NotEmpty(t, r.Status().Error)
	r.disk.Before(nil)
	r.eventually(func() bool { return r.Status().Error == "" })
}

func TestNamesStayTextInMail(t *testing.T) {
	server := alerttest.NewMailServer(t, alerttest.MailOptions{})
	r := newRig(t, hot)
	r.useChannels(Channels{"mail": {Type: channel.Email, URL: "smtp://" + server.Addr, From: "a@example.com", To: "b@example.com"}})
	r.run()
	r.heat("oven\r\nBcc: c@example.com\r\n.\r\n<b>炉</b> =?utf-8?q?x?=")
	got := server.Await(1)[0]
	require.Equal(t, []string{"b@example.com"}, got.To)
	require.Empty(t, got.Header.Get("Bcc"))
	require.Contains(t, got.Header.Get("Content-Type"), "text/plain")
	require.Equal(t, "[FIRING] hot: oven  Bcc: c@example.com  .  <b>炉</b> = ?utf-8?q?x?= temp", got.Subject)
	require.True(t, slices.Contains(strings.Split(got.Text, "\r\n"), "Device: oven  Bcc: c@example.com  .  <b>炉</b> =?utf-8?q?x?="), got.Text)
}

func TestAnAddressThatIsPutOffIsTriedAgainAndHoldsUpNoOther(t *testing.T) {
	server := alerttest.NewMailServer(t, alerttest.MailOptions{})
	server.Busy.Store(true)
	r := newRig(t, hot)
	r.useChannels(Channels{"mail": {
		Type: channel.Email, URL: "smtp://" + server.Addr, From: "a@example.com", To: "gone@example.com, busy@example.com, ok@example.com",
	}})
	r.run()
	r.heat("oven-1")
	r.heat("oven-2")
	server.Await(2)
	require.Equal(t, 2, r.channel("mail").Waiting)
	server.Busy.Store(false)
	r.eventually(func() bool { return r.channel("mail").Waiting == 0 })

	var got []string
	for _, m := range server.Received() {
		got = append(got, strings.Join(m.To, ",")+" "+strings.Fields(m.Subject)[2])
	}
	require.Equal(t, []string{"ok@example.com oven-1", "ok@example.com oven-2", "busy@example.com oven-1", "busy@example.com oven-2"}, got)
}
