package api_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

func described(name string, resource meaning.Resource, labels ...string) *meaning.Device {
	return &meaning.Device{Name: name, Labels: labels, Resources: map[string]meaning.Resource{"v": resource}}
}

func TestSettingsComeBeforeMetadataAndThatBeforeTheReadings(t *testing.T) {
	r := newRig(t)
	catalog := r.engine.Catalog()
	r.sensor("oven-1", "Float64").send(midnight, time.Minute, counting(1, 1, 61))
	const listed = `[{"deviceName":"oven-1","resourceName":"v","valueType":"Float64","count":61,"first":1740960000000000000,"last":1740963600000000000,`
	coverage := func() numbers { return r.figures("func=coverage" + between(0, 2*time.Hour)).Coverage }
	require.JSONEq(t, listed+`"units":"","sampling":"polled","interval":60000000000}]`, r.member("series/all", "series"))
	require.Equal(t, numbers{0.5}, coverage())

	catalog.PutDevice(described("oven-1", meaning.Resource{Sampling: meaning.OnChange, Units: "°C", Description: "Deck", Maximum: new(300.0)}, "hall a"))
	const fromMetadata = `"description":"Deck","maximum":300,"labels":["hall a"]`
	require.JSONEq(t, listed+`"units":"°C","sampling":"on-change","interval":0,`+fromMetadata+`}]`, r.member("series/all", "series"))
	require.Equal(t, numbers{1}, coverage())

	catalog.Configure(meaning.Settings{
		"a": {Device: "oven-*", Interval: 10 * time.Second, Minimum: "0"},
		"b": {Device: "*", Interval: time.Hour, Units: "K"},
	})
	require.JSONEq(t, listed+`"units":"K","sampling":"polled","interval":10000000000,"minimum":0,`+fromMetadata+`}]`, r.member("series/all", "series"))
	require.Equal(t, numbers{0}, coverage())
}

func TestHistoryThatIsSlowerThanTodaysPollsHasNoGaps(t *testing.T) {
	r := newRig(t)
	r.engine.Catalog().PutDevice(described("meter", meaning.Resource{Sampling: meaning.Polled, Interval: 10 * time.Second}))
	r.sensor("meter", "Float64").send(midnight, 15*time.Minute, repeated("4", 97))
	require.Equal(t, numbers{96}, r.figures("func=integral"+between(0, day)).Integral)
}

func TestASetRollover(t *testing.T) {
	r := newRig(t)
	r.engine.Catalog().Configure(meaning.Settings{"meters": {Resource: "v", Rollover: 100000}})
	r.sensor("gas", "Float64").send(midnight, time.Minute, "99999.1 99999.6 0.1 0.6")
	got := r.figures("func=increase,resets")
	require.Equal(t, []numbers{{1.5}, {0}}, []numbers{got.Increase, got.Resets})
}

func TestAValueDoesNotHoldWhileItsDeviceIsGone(t *testing.T) {
	r := newRig(t)
	r.sensor("pump", "Bool").send(midnight, 0, "true")
	pump := described("pump", meaning.Resource{Sampling: meaning.OnChange})
	pump.Absences = []event.Span{{Start: midnight.Add(2 * time.Hour).UnixNano(), End: midnight.Add(5*time.Hour).UnixNano() - 1}}
	pump.Deleted, pump.GoneSince = true, midnight.Add(12*time.Hour).UnixNano()
	r.engine.Catalog().PutDevice(pump)
	for _, query := range []string{"", between(0, day)} {
		got := r.figures("func=integral" + query)
		require.InDelta(t, 9, got.Integral[0], 1e-9)
		require.Positive(t, got.GapCount)
	}
}

func TestAnOutageOfOursLowersTheCoverageOfLiveSeries(t *testing.T) {
	r := newRig(t)
	now := time.Now()
	r.engine.Catalog().SetOutages([]event.Span{{Start: now.Add(-3 * time.Hour).UnixNano(), End: now.Add(-2 * time.Hour).UnixNano()}})
	r.sensor("live", "Bool").send(now.Add(-5*time.Hour), 5*time.Hour, "true false")
	r.sensor("imported", "Bool").send(now.Add(-5*time.Hour), 0, "true")
	r.sensor("filled", "Float64").send(now.Add(-5*time.Hour), time.Second, repeated("1", 18001))
	for device, want := range map[string]float64{"live": 0.75, "imported": 1, "filled": 1} {
		got := r.figures("func=coverage,twavg&start=-5h&end=-1h&device=" + device)
		require.InDelta(t, want, got.Coverage[0], 0.01, device)
		require.Equal(t, numbers{1}, got.Twavg, device)
	}
	require.Equal(t, 1, r.figures("func=integral&device=live").GapCount)
}

func TestDevicesAreListedAndSelectedAsMetadataHasThem(t *testing.T) {
	r := newRig(t)
	catalog := r.engine.Catalog()
	for _, name := range []string{"locked", "deleted", "plain"} {
		r.sensor(name, "Int64").send(time.Now(), 0, "1")
	}
	r.sensor("door", "Bool").send(time.Now().Add(-9*day), 0, "true")
	catalog.PutDevice(&meaning.Device{Name: "locked", Locked: true, Labels: []string{"oven", "hall a"}})
	catalog.PutDevice(&meaning.Device{Name: "deleted", Deleted: true, Labels: []string{"oven"}})
	catalog.PutDevice(&meaning.Device{Name: "deleted-and-empty", Deleted: true})
	catalog.PutDevice(&meaning.Device{Name: "new", Labels: []string{"hall a"}})
	catalog.PutDevice(described("door", meaning.Resource{Sampling: meaning.OnChange}))

	require.Equal(t, "5", r.member("device/all", "totalCount"))
	require.Equal(t, listedDevice{Name: "new", AdminState: "UNLOCKED"}, r.device("new"))
	require.Equal(t, []any{false, "LOCKED"}, []any{r.device("locked").Online, r.device("locked").AdminState})
	require.Equal(t, []bool{false, true}, []bool{r.device("deleted").Online, r.device("deleted").Deleted})
	require.True(t, r.device("door").Online, "it has had nothing to report")
	for query, want := range map[string]string{"label=oven": "2", "label=oven&label=hall+a": "1", "labels=hall+a,oven": "1", "label=oven&device=l*": "1", "label=kiln": "0"} {
		require.Equal(t, want, r.member("device/all?"+query, "totalCount"), query)
		require.Equal(t, want, r.member("reading/latest?"+query, "totalCount"), query)
	}
	require.Len(t, r.allFigures("label=oven"), 2)
}
