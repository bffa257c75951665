package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestTheManualsRulesWorkAndSurviveAKill(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/rules.md")
	require.NoError(t, err)
	service := e2e.Start(t)
	for _, rule := range regexp.MustCompile(`(?m)^\{"name".*`).FindAllString(string(manual), -1) {
		service.Call(http.MethodPost, "rule", rule).Expect(http.StatusCreated)
	}
	const epoch = 1_700_000_000_000_000_000
	post := func(device string, origin int64, resourcesAndValues ...string) *event.Event {
		e := &event.Event{ID: uuid.NewString(), Device: device, Profile: "p", Source: "s", Origin: origin}
		for i := 0; i < len(resourcesAndValues); i += 2 {
			e.Readings = append(e.Readings, event.Reading{Resource: resourcesAndValues[i], Type: "Float64", Value: resourcesAndValues[i+1], Origin: origin})
		}
		service.Post(e).Expect(http.StatusCreated)
		return e
	}
	post("plc-1", 1_600_000_000_123, "ai_3", "215")
	post("oven-1", epoch, "temp", "212", "level", "10", "flow", "1", "pressure", "5")
	dropped := post("oven-1", epoch+1e9, "pressure", "5.1")
	post("meter-1", epoch+2e9, "volts", "230", "amps", "2", "gps", "0")

	service.Kill()
	require.NoError(t, service.Start())
	service.Post(dropped).Expect(http.StatusConflict)
	post("oven-1", epoch+3e9, "level", "90", "pressure", "5.2", "humidity", "101")
	post("oven-1", epoch+600e9, "flow", "1", "level", "11", "temp", "32")

	var reply struct {
		Readings []struct {
			ResourceName, Value string
			Flags               []string
			Origin              int64
		}
	}
	service.Get("reading/all?order=asc", &reply)
	var got []string
	for _, r := range reply.Readings {
		got = append(got, fmt.Sprint(r.ResourceName, " ", r.Value, r.Flags))
	}
	require.Equal(t, []string{
		"speed 21.5[]", "temp 100[]", "level 10[]", "flow 1[]", "pressure 5[]", "volts 230[]", "amps 2[]", "watts 460[]",
		"level 90[rule:no-spikes]", "humidity 101[rule:plausible]", "flow 1[rule:not-stuck]", "level 11[]", "temp 0[]",
	}, got)
	require.EqualValues(t, int64(1_600_000_000_123_000_000), reply.Readings[0].Origin)
	require.Contains(t, string(service.Call(http.MethodGet, "deadletter/all", "").Body), "rule position: gps: ")
}
