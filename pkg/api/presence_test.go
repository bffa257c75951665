package api_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type listedDevice struct {
	Name       string
	Online     bool
	LastSeen   int64
	Interval   time.Duration
	AdminState string
	Deleted    bool
}

func (r *rig) device(name string) listedDevice {
	r.T.Helper()
	var reply struct{ Devices []listedDevice }
	r.Get("device/all?device="+name, &reply)
	require.Len(r.T, reply.Devices, 1)
	return reply.Devices[0]
}

func TestDropoutsDoNotBecomeADevicesInterval(t *testing.T) {
	r := newRig(t)
	for i := range 3 {
		r.sensor("flaky", "Int64").send(time.Now().Add(time.Duration(i-4)*time.Hour), 10*time.Second, "1 2 3")
	}
	got := r.device("flaky")
	require.False(t, got.Online)
	require.Equal(t, 10*time.Second, got.Interval)
}

func TestACommandDoesNotKeepADeviceOnline(t *testing.T) {
	r := newRig(t)
	for device, silence := range map[string]time.Duration{"unplugged": 14 * time.Second, "going": -5 * time.Second} {
		last := time.Now().Add(-silence)
		r.sensor(device, "Int64").send(last.Add(-59*time.Second), time.Second, repeated("1", 60))
		for _, resource := range []string{"setpoint", "mode", "speed", "name"} {
			sensor{r, device, resource, "Int64", ""}.send(last.Add(-time.Second), 0, "1")
		}
	}
	require.False(t, r.device("unplugged").Online)
	require.True(t, r.device("going").Online)
}

func TestAfterAClockStepsBackItsNewValueIsTheLatest(t *testing.T) {
	r := newRig(t)
	steps := map[string]time.Duration{"minutes": 2 * time.Minute, "hour": time.Hour, "1970": time.Since(time.Unix(5, 0))}
	for device := range steps {
		r.sensor(device, "Int64").send(time.Now().Add(-5*time.Minute), time.Second, repeated("1", 301))
	}
	r.sensor("backlog", "Int64").send(time.Now().Add(-time.Minute), time.Second, repeated("1", 61))
	for i := range 3 {
		time.Sleep(50 * time.Millisecond)
		for device, step := range steps {
			r.sensor(device, "Int64").send(time.Now().Add(-step), 0, counting(7+i, 0, 1))
		}
		r.sensor("backlog", "Int64").send(time.Now().Add(time.Duration(i-5)*time.Hour), time.Second, repeated("9", 100))
	}
	for range 2 {
		for device := range steps {
			require.Contains(t, r.member("reading/latest?device="+device, "readings"), `"value":"9"`, device)
			require.True(t, r.device(device).Online, device)
		}
		require.Contains(t, r.member("reading/latest?device=backlog", "readings"), `"value":"1"`)
		require.Contains(t, r.member("reading/latest?device=hour&end=-30s", "readings"), `"value":"1"`)
		require.NoError(t, r.store.Settle())
	}
}
