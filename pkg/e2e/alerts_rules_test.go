package e2e_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/e2e"
)

func alertsOf(s *e2e.Service) []alert.Alert {
	var reply struct{ Alerts []alert.Alert }
	s.Get("alert/all", &reply)
	return reply.Alerts
}

func TestADeviceWhoseReadingsARuleDropsIsNotSilent(t *testing.T) {
	s := e2e.Start(t, noDiskAlert)
	for _, rule := range []string{
		`{"name": "rename", "set": {"resource": "'heat'"}}`,
		`{"name": "deadband", "check": "abs(value - lastPassed) >= 1", "onFail": "drop"}`,
	} {
		s.Call(http.MethodPost, "rule", rule).Expect(http.StatusCreated)
	}
	s.Post(ovenAt(20)).Expect(http.StatusCreated)
	for _, rule := range []string{
		`{"name": "device", "silent": "4s"}`,
		`{"name": "series", "resource": "heat", "silent": "4s"}`,
		`{"name": "yardstick", "device": "absent", "silent": "6s"}`,
	} {
		s.Call(http.MethodPost, "alertrule", rule).Expect(http.StatusCreated)
	}
	for deadline := time.Now().Add(time.Minute); len(alertsOf(s)) == 0 && time.Now().Before(deadline); {
		s.Post(ovenAt(20)).Expect(http.StatusCreated)
		time.Sleep(100 * time.Millisecond)
	}
	alerts := alertsOf(s)
	require.Len(t, alerts, 1)
	require.Equal(t, "absent", alerts[0].Device)
	require.Equal(t, 1, s.Count("event/count"))
}

func TestDeletingADevicesEventsEndsItsAlerts(t *testing.T) {
	s := e2e.Start(t, noDiskAlert)
	s.Call(http.MethodPost, "alertrule", tooHot).Expect(http.StatusCreated)
	s.Call(http.MethodPost, "alertrule", `{"name": "quiet", "silent": "1h"}`).Expect(http.StatusCreated)
	s.Post(ovenAt(300)).Expect(http.StatusCreated)
	s.Call(http.MethodDelete, "event/device/name/oven-1", "").Expect(http.StatusAccepted)
	e2e.Await(t, func() error {
		var status struct{ Alerts alert.Status }
		s.Get("status", &status)
		if status.Alerts.Watches > 0 {
			return fmt.Errorf("%d watches are left", status.Alerts.Watches)
		}
		return nil
	})
	require.Equal(t, alert.Resolved, alertsOf(s)[0].State)
}
