package control_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/control/controltest"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// plant is the built service, and the devices that it controls.
type plant struct {
	*e2e.Service
	edgex *controltest.EdgeX
}

func startPlant(t *testing.T, devices []string, settings ...string) plant {
	t.Parallel()
	edgex := controltest.Start(t, devices...)
	usual := []string{"HISTORIAN_CONTROL_URL=" + edgex.URL, "HISTORIAN_CONTROL_TIMEOUT=5m"}
	return plant{e2e.Start(t, append(usual, settings...)...), edgex}
}

// setpoint is the body of a request to set it.
func setpoint(id, value string, devices ...string) string {
	names, _ := json.Marshal(devices)
	return fmt.Sprintf(`{"id":%q,"devices":%s,"command":"setpoint","values":{"setpoint":%q}}`, id, names, value)
}

func (p plant) set(body string) apitest.Reply { return p.Call(http.MethodPost, "command/set", body) }

func (p plant) begin(body string) {
	p.Call(http.MethodPost, "command/set?wait=false", body).Expect(http.StatusAccepted)
}

// statesOf gives the state of each device, after checking that only those that are done are ok.
func statesOf(t *testing.T, reply apitest.Reply) (states []string) {
	t.Helper()
	var body struct {
		Results []struct {
			State string
			OK    bool
		}
	}
	reply.Expect(http.StatusOK).Decode(&body)
	for _, result := range body.Results {
		require.Equal(t, result.State == "done", result.OK)
		states = append(states, result.State)
	}
	return states
}

// awaitJob waits for a job's state, and for the number of its devices in each state.
func (p plant) awaitJob(id, state string, want map[string]int) {
	p.T.Helper()
	e2e.Await(p.T, func() error {
		var reply struct {
			Job struct {
				State   string
				Results []struct{ State string }
			}
		}
		p.Get("command/job/id/"+id, &reply)
		got := map[string]int{}
		for _, result := range reply.Job.Results {
			got[result.State]++
		}
		if reply.Job.State != state || fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the job is %s, with %v", reply.Job.State, got)
		}
		return nil
	})
}

func (p plant) awaitSets(count int) {
	p.T.Helper()
	e2e.Await(p.T, func() error {
		if sets := p.edgex.Sets(); len(sets) != count {
			return fmt.Errorf("the devices have taken %q", sets)
		}
		return nil
	})
}

func TestNoFieldIsLeftToItsDefault(t *testing.T) {
	p := startPlant(t, []string{"oven-1", "oven-2"})
	p.set(setpoint("", "75", "oven-1")).Expect(http.StatusOK)
	for body, want := range map[string]string{
		`"command":"settings","values":{"mode":"3"}`:                           `"setpoint", "fan"`,
		`"command":"settings","values":{"mode":"3","fan":"0","setpoint":null}`: `"setpoint"`,
		`"command":"setpoint","values":{"Setpoint":"80"}`:                      `"setpoint"`,
	} {
		reply := p.set(`{"id":"mend-me","devices":["oven-1","oven-2"],` + body + "}").Expect(http.StatusBadRequest)
		require.Contains(t, reply.Message(), "lacks "+want)
	}
	require.Equal(t, []string{"oven-1 75"}, p.edgex.Sets())

	whole := `{"id":"mend-me","devices":["oven-1"],"command":"settings","values":{"mode":"3","fan":"0","setpoint":"75"}}`
	require.Equal(t, []string{"done"}, statesOf(t, p.set(whole)))
}

func TestAHiddenCommandNeedsItsProfile(t *testing.T) {
	t.Parallel()
	const code = `{"devices":["oven-1"],"command":"code","values":{"code":"7"}}`
	edgex := controltest.Start(t, "oven-1")
	p := plant{e2e.Start(t, "HISTORIAN_CONTROL_URL="+edgex.URL), edgex}
	reply := p.set(code)
	require.Equal(t, []string{"failed"}, statesOf(t, reply))
	require.Contains(t, string(reply.Body), "HISTORIAN_METADATA_URL")
	require.Empty(t, edgex.Sets())

	p.Service = e2e.Start(t, "HISTORIAN_CONTROL_URL="+edgex.URL, "HISTORIAN_METADATA_URL="+edgex.URL)
	require.Equal(t, []string{"done"}, statesOf(t, p.set(code)))
	reply = p.set(`{"devices":["oven-1"],"command":"service","values":{"code":"7"}}`).Expect(http.StatusBadRequest)
	require.Contains(t, reply.Message(), `lacks "mode"`)
	require.Equal(t, []string{"failed"}, statesOf(t, p.set(`{"devices":["oven-1"],"command":"x","values":{"x":"7"}}`)))
	require.Len(t, edgex.Sets(), 1)
}

func TestAResendDoesNothingTwice(t *testing.T) {
	p := startPlant(t, []string{"oven-1", "slow-1"})
	body := setpoint("job-1", "75", "oven-1", "slow-1")
	p.begin(body)
	p.awaitSets(2)
	p.begin(body)
	p.edgex.Release()
	require.Equal(t, []string{"done", "done"}, statesOf(t, p.set(body)))
	require.NoError(t, p.Restart())
	require.Equal(t, []string{"done", "done"}, statesOf(t, p.set(body)))
	p.set(setpoint("job-1", "80", "oven-1", "slow-1")).Expect(http.StatusConflict)
	require.Len(t, p.edgex.Sets(), 2)

	for range 2 {
		p.set(setpoint("", "75", "oven-1")).Expect(http.StatusOK)
	}
	require.Len(t, p.edgex.Sets(), 4, "without an id, each is a set of its own")
}

func TestASetOutlivesItsCaller(t *testing.T) {
	devices := controltest.Numbered("slow", 6)
	p := startPlant(t, devices)
	ctx, leave := context.WithCancel(t.Context())
	request := p.Request(http.MethodPost, "command/set", strings.NewReader(setpoint("", "75", devices...)))
	left := make(chan error)
	go func() {
		response, err := http.DefaultClient.Do(request.WithContext(ctx))
		if err == nil {
			err = response.Body.Close()
		}
		left <- err
	}()
	p.awaitSets(4)
	leave()
	require.ErrorIs(t, <-left, context.Canceled)

	var resent struct{ Job struct{ ID string } }
	p.Call(http.MethodPost, "command/set?wait=false", setpoint("", "75", devices...)).Decode(&resent)
	p.edgex.Release()
	p.awaitSets(6)
	p.edgex.Release()
	p.awaitJob(resent.Job.ID, "finished", map[string]int{"done": 6})
	require.Len(t, p.edgex.Sets(), 6, "the same request, while it runs, is the same job")
}

func TestCancelSparesTheRest(t *testing.T) {
	devices := controltest.Numbered("slow", 32)
	p := startPlant(t, devices)
	p.begin(setpoint("job-1", "75", devices...))
	p.awaitSets(4)
	p.Call(http.MethodPost, "command/job/id/job-1/cancel", "").Expect(http.StatusOK)
	p.awaitJob("job-1", "running", map[string]int{"calling": 4, "not-tried": 28})
	p.edgex.Release()
	p.awaitJob("job-1", "cancelled", map[string]int{"done": 4, "not-tried": 28})
	require.NoError(t, p.Restart())
	p.awaitJob("job-1", "cancelled", map[string]int{"done": 4, "not-tried": 28})

	// A cancel may overtake its set.
	p.Call(http.MethodPost, "command/job/id/job-2/cancel", "").Expect(http.StatusNotFound)
	p.set(setpoint("job-2", "80", devices...)).Expect(http.StatusConflict)
	require.Len(t, p.edgex.Sets(), 4)
}

func TestAStopInMidSet(t *testing.T) {
	for name, stop := range map[string]func(*testserver.Server){
		"kill": (*testserver.Server).Kill, "stop": (*testserver.Server).Stop,
	} {
		t.Run(name, func(t *testing.T) {
			devices := append([]string{"oven-1", "locked-1"}, controltest.Numbered("slow", 10)...)
			p := startPlant(t, devices)
			body := setpoint("job-1", "7531", devices...)
			p.begin(body)
			p.awaitSets(5)
			stop(p.Server)
			for _, set := range p.edgex.Sets() {
				require.Regexp(t, strings.Fields(set)[0]+`\b.*7531`, p.Log())
			}
			require.NoError(t, p.Start())
			p.awaitJob("job-1", "interrupted", map[string]int{"done": 1, "failed": 1, "unknown": 4, "not-tried": 6})
			require.Contains(t, string(p.Call(http.MethodGet, "command/job/all", "").Body), `{"setpoint":"7531"}`)
			require.Len(t, statesOf(t, p.set(body)), 12)
			require.Len(t, p.edgex.Sets(), 5, "nothing is taken up again")
		})
	}
}

func TestFailedIsToldFromUnknown(t *testing.T) {
	devices := []string{"oven-1", "locked-1", "faulty-1", "bare-1", "slow-1", "late-1", "cut-1", "mute-1"}
	p := startPlant(t, devices, "HISTORIAN_CONTROL_TIMEOUT=3s")
	require.Equal(t, []string{"done", "failed", "failed", "failed", "unknown", "unknown", "unknown", "unknown", "failed"},
		statesOf(t, p.set(setpoint("", "75", append(devices, "absent")...))))
	require.Len(t, p.edgex.Sets(), 5, "each once")
}

func TestSetsReachADeviceInTheirOrder(t *testing.T) {
	devices := append(controltest.Numbered("slow", 4), "oven-1", "oven-2")
	p := startPlant(t, devices)
	p.begin(setpoint("first", "75", devices[:5]...))
	p.awaitSets(4)
	p.begin(setpoint("second", "0", "oven-1", "oven-2"))
	p.awaitJob("second", "running", map[string]int{"done": 1, "waiting": 1})
	p.edgex.Release()
	p.awaitJob("second", "finished", map[string]int{"done": 2})
	require.Equal(t, []string{"oven-2 0", "oven-1 75", "oven-1 0"}, p.edgex.Sets()[4:])
}

func TestCoreCommandIsFoundThroughTheRegistry(t *testing.T) {
	t.Parallel()
	edgex, consul := controltest.Start(t, "oven-1"), testserver.Start(t, testserver.Consul())
	address, err := url.Parse(edgex.URL)
	require.NoError(t, err)
	port, err := strconv.Atoi(address.Port())
	require.NoError(t, err)
	registration := map[string]any{"Name": "core-command", "Address": testserver.Host, "Port": port}
	require.NoError(t, consul.CallJSON(http.MethodPut, "/v1/agent/service/register", "", registration, nil))
	const ready = "/v1/kv/edgex/v3/core-common-config-bootstrapper/IsCommonConfigReady"
	require.NoError(t, consul.CallJSON(http.MethodPut, ready, "", "true", nil))

	for enabled, status := range map[string]int{"false": http.StatusNotImplemented, "true": http.StatusOK} {
		service := e2e.StartWithArgs(t, []string{"-cp=consul.http://" + consul.Addr(), "-r"},
			"HISTORIAN_CONTROL_ENABLED="+enabled)
		service.Call(http.MethodPost, "command/set", setpoint("", "75", "oven-1")).Expect(status)
		require.Contains(t, string(service.Call(http.MethodGet, "status", "").Body), `"control":{"enabled":`+enabled)
	}
	require.Equal(t, []string{"oven-1 75"}, edgex.Sets())
}

func TestNothingIsSetWhileCoreCommandIsAway(t *testing.T) {
	t.Parallel()
	away := httptest.NewServer(nil)
	away.Close()
	service := e2e.Start(t, "HISTORIAN_CONTROL_URL="+away.URL)
	reply := service.Call(http.MethodPost, "command/set", setpoint("", "75", "oven-1", "oven-2"))
	require.Equal(t, []string{"failed", "failed"}, statesOf(t, reply))
}
