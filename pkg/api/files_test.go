package api_test

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/importer"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func (r *rig) submit(events []*event.Event) {
	_, err := r.queue.Submit(r.T.Context(), ingest.Batch{Events: events})
	require.NoError(r.T, err)
}

func (r *rig) download(query string) string {
	return string(r.Call(http.MethodGet, "export?download=true&"+query, "").Expect(http.StatusOK).Body)
}

func (r *rig) importText(text string) importer.Tally {
	source, err := importer.Open(r.T.Context(), strings.NewReader(text), int64(len(text)), "logger", importer.Options{})
	require.NoError(r.T, err)
	tally, err := source.Send(r.T.Context(), client.Service{URL: r.URL})
	require.NoError(r.T, err)
	return tally
}

// requireSums holds each series' sum to the exact sum of source's readings. Floats are added a block at a time, and
// stores cut their blocks differently, so a float sum may be off by a rounding for each addition: n × 2⁻⁵³ × Σ|x|.
func (r *rig) requireSums(source *rig) {
	type total struct {
		sum         big.Rat
		count, size float64
		hasFloat    bool
	}
	totals := map[[2]string]*total{}
	for line := range strings.Lines(source.download("format=jsonl")) {
		e, err := wire.Decode([]byte(line))
		require.NoError(r.T, err)
		for _, reading := range e.Readings {
			n, ok := reading.Number()
			if !ok {
				continue
			}
			name := [2]string{e.Device, reading.Resource}
			t := cmp.Or(totals[name], new(total))
			value, _ := new(big.Rat).SetString(n.String())
			t.sum.Add(&t.sum, value)
			totals[name], t.count, t.size, t.hasFloat = t, t.count+1, t.size+math.Abs(n.Float64()), t.hasFloat || n.IsFloat()
		}
	}
	var answer struct {
		Series []struct {
			DeviceName, ResourceName string
			Count                    []float64
			Sum                      []json.Number
		}
	}
	r.Get("aggregate?func=count,sum", &answer)
	for _, s := range answer.Series {
		name := [2]string{s.DeviceName, s.ResourceName}
		want, tolerance := totals[name], 0.0
		if delete(totals, name); want == nil {
			require.Empty(r.T, s.Sum, s)
			continue
		}
		if want.hasFloat {
			tolerance = want.count * want.size / (1 << 53)
		}
		got, _ := new(big.Rat).SetString(s.Sum[0].String())
		off, _ := got.Sub(got, &want.sum).Float64()
		require.Equal(r.T, []float64{want.count}, s.Count, s)
		require.LessOrEqual(r.T, math.Abs(off), tolerance, s)
	}
	require.Empty(r.T, totals)
}

func TestExportThenImportGivesEqualAnswers(t *testing.T) {
	for _, odd := range []float64{0, 0.1} { // the odd values are so large that only the plain ones hold a sum closely
		roundTrip(t, storetest.NewRandom(1, odd).Events(3000))
	}
}

func roundTrip(t *testing.T, events []*event.Event) {
	from := newRig(t)
	from.submit(events)
	readings := int64(from.count("reading/count"))
	from.requireSums(from)
	for format, paths := range map[string][]string{
		"jsonl": {"event/all?limit=1000", "series/all", "aggregate?func=count,first,last,min,max", "export?download=true&format=jsonl"},
		"csv":   {"reading/count", "export?download=true", "aggregate?func=count,min,max&resource=count"},
	} {
		to, file := newRig(t), from.download("format="+format)
		require.Equal(t, importer.Tally{Stored: readings}, to.importText(file), format)
		to.requireSums(from)
		for _, path := range paths {
			answer := func(r *rig) []string {
				return strings.Split(string(r.Call(http.MethodGet, path, "").Expect(http.StatusOK).Body), "{")
			}
			want, got := answer(from), answer(to)
			for i := range want {
				want, _, _ := strings.Cut(want[i], `"next":`) // a cursor holds the store's own sequence
				require.True(t, strings.HasPrefix(got[i], want), "%s: %s, not %s", path, got[i], want)
			}
			require.Len(t, got, len(want), path)
		}
		require.Equal(t, importer.Tally{Duplicates: readings}, to.importText(file), format)
		require.Equal(t, importer.Tally{Duplicates: readings}, from.importText(file), format)
	}
	to := newRig(t)
	for _, resource := range storetest.Resources {
		to.importText(from.download("format=jsonl&resource=" + resource))
	}
	require.EqualValues(t, readings, to.count("reading/count"), "an export per resource")
}

func TestExportPagesMakeTheDownload(t *testing.T) {
	r := newRig(t)
	events := storetest.NewRandom(2, 0).Events(1500)
	for i, e := range events {
		e.Device = fmt.Sprint("d", i%300)
	}
	r.submit(events)
	for query, header := range map[string]int{"format=csv": 1, "layout=wide": 1, "format=jsonl&resource=t": 0} {
		var rows []string
		for path := "export?limit=211&" + query; path != ""; {
			reply := r.Call(http.MethodGet, path, "").Expect(http.StatusOK)
			page := strings.SplitAfter(string(reply.Body), "\n")
			require.LessOrEqual(t, len(page)-1-header, 211)
			rows = append(rows, page[header:]...)
			path = strings.TrimSuffix(strings.TrimPrefix(reply.Header.Get("Link"), "<"), `>; rel="next"`)
		}
		whole := strings.SplitAfter(r.download(query), "\n")[header:]
		require.Greater(t, len(whole), 1500)
		require.Equal(t, strings.Join(whole, ""), strings.Join(rows, ""), query)
	}
	for _, query := range []string{"format=xls", "cursor=x", "limit=0", "limit=100001", "download=true&limit=1", "format=jsonl&layout=wide"} {
		r.Call(http.MethodGet, "export?"+query, "").Expect(http.StatusBadRequest)
	}
}

func TestFormulasStayText(t *testing.T) {
	from := newRig(t)
	texts := []string{"=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "'plain", "a\r\n\"b\",c;=1", "NA", " padded "}
	for i, text := range texts {
		from.submit([]*event.Event{{Device: "=dev", Origin: int64(i+1) * 1e17, Readings: []event.Reading{
			{Resource: "-neg", Type: "Float64", Value: "-1.5e-03"}, {Resource: "@text", Type: "String", Value: text},
		}}})
	}
	for _, query := range []string{"layout=long", "layout=wide&bom=true&timezone=Asia/Kolkata"} {
		file := from.download(query)
		rows, err := csv.NewReader(strings.NewReader(file)).ReadAll()
		require.NoError(t, err)
		require.Contains(t, rows[1], "-1.5e-03")
		for _, row := range rows {
			for _, cell := range row {
				require.NotRegexp(t, `^\s*[=+@]|^-\D|^-2`, cell)
			}
		}
		to := newRig(t)
		to.importText(file)
		require.Equal(t, from.download(""), to.download(""))
	}
}

func TestImportStoresEachReadingOnce(t *testing.T) {
	r := newRig(t)
	const at = "2025-03-14 08:00"
	require.Equal(t, importer.Tally{Stored: 2}, r.importText("time,a\n"+at+",1.5\n"+at+",1.5\n"), "a coarse clock")
	require.Equal(t, importer.Tally{Stored: 2, Duplicates: 2}, r.importText("time;b;a\n"+at+";1;1,50\n"+at+";1;1,50\n"), "a further column")
	stuck := "time,c\n" + strings.Repeat(at+",1\n", 25_000)
	require.Equal(t, importer.Tally{Stored: 25_000}, r.importText(stuck))
	require.Equal(t, importer.Tally{Duplicates: 25_000}, r.importText(stuck))

	good := `{"deviceName":"x","origin":5,"readings":[{"resourceName":"a"}]}` + "\n"
	require.Contains(t, r.Call(http.MethodPost, "import", good+"{").Expect(http.StatusBadRequest).Message(), "line 2")
	require.Contains(t, r.Call(http.MethodPost, "import", strings.Repeat(good, 20_001)).Expect(http.StatusBadRequest).Message(), "at most 20000")
	require.Zero(t, r.count("event/count/device/name/x"))
	r.Call(http.MethodPost, "import", good).Expect(http.StatusOK)
}

func TestWholeEventsAfterAPartOfThemAddOnlyTheRest(t *testing.T) {
	from := newRig(t)
	from.submit(storetest.NewRandom(4, 0.1).Events(600))
	whole, readings := from.download("format=jsonl"), int64(from.count("reading/count"))
	for _, part := range []string{"format=csv", "format=csv&resource=count", "format=jsonl&resource=t"} {
		to := newRig(t)
		had := to.importText(from.download(part)).Stored
		require.Equal(t, importer.Tally{Stored: readings - had, Duplicates: had}, to.importText(whole), part)
		require.Equal(t, importer.Tally{Duplicates: readings}, to.importText(whole), part)
		to.requireSums(from)
	}
	to := newRig(t)
	for _, id := range []string{"a", "b"} {
		line := `{"id":"` + id + `","deviceName":"x","origin":5,"readings":[{"resourceName":"r","valueType":"Int8","value":"1"}]}`
		require.Equal(t, importer.Tally{Stored: 1}, to.importText(line), "whole events that are alike are two")
	}
}

// The historian answers as core-data does, so it stands in for one.
func TestImportFromCoreDataSitsOutAStall(t *testing.T) {
	from, to := newRig(t), newRig(t)
	events := storetest.NewRandom(3, 0).Events(3000)
	for _, e := range events[500:2000] {
		e.Origin = events[499].Origin
	}
	from.submit(events)
	var calls atomic.Int32
	stalling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		to.api.Load().ServeHTTP(w, r)
	}))
	defer stalling.Close()
	source, err := importer.OpenCoreData(t.Context(), client.Service{URL: from.URL}, importer.Options{})
	require.NoError(t, err)
	tally, err := source.Send(t.Context(), client.Service{URL: stalling.URL})
	require.NoError(t, err)
	require.Equal(t, importer.Tally{Stored: 15_000}, tally)
	require.Greater(t, calls.Load(), int32(2))
}

func TestPublicDataSetsImportAsTheyAre(t *testing.T) {
	for name, want := range map[string]struct {
		readings int64
		last     string
	}{
		"air_beijing_pm25":     {43_824*8 - 2067, "2014-12-31T23:00:00Z,logger,Ir,0,Int64"},
		"occupancy_office":     {8143 * 6, "2015-02-10T09:33:00Z,logger,HumidityRatio,0.00561206354418701,Float64"},
		"power_nrel_serf_east": {10_000, "2016-10-13T10:45:00Z,logger,ac_power,-2.9298,Float64"},
		"weather_nrel_rmis":    {1151*12 - 48, "2022-01-04T23:50:00Z,logger,Wind Speed,2.167144,Float64"},
	} {
		text, err := os.ReadFile(filepath.Join("../../../shared/data", name+".csv"))
		if os.IsNotExist(err) {
			t.Skip("../shared/data is not there")
		}
		require.NoError(t, err)
		r := newRig(t)
		require.Equal(t, importer.Tally{Stored: want.readings}, r.importText(string(text)), name)
		require.Contains(t, r.download("start="+want.last[:20]), want.last)
	}
}

func TestWholeEventsWithMadeUpIDsAfterAPartOfThemAddOnlyTheRest(t *testing.T) {
	from := newRig(t)
	from.importText("time,a,b\n2025-03-14 08:00,1,2\n2025-03-14 08:00,1,2\n")
	from.submit([]*event.Event{{Device: "script", Origin: 5, Readings: []event.Reading{
		{Resource: "a", Type: "Int8", Value: "1"}, {Resource: "b", Type: "Int8", Value: "2"},
	}}})
	for _, part := range []string{"format=csv&resource=a", "format=jsonl&resource=a"} {
		to := newRig(t)
		require.Equal(t, importer.Tally{Stored: 3}, to.importText(from.download(part)))
		require.Equal(t, importer.Tally{Stored: 3, Duplicates: 3}, to.importText(from.download("format=jsonl")), part)
		require.Equal(t, importer.Tally{Duplicates: 6}, to.importText(from.download("format=jsonl")), part)
	}
}

func TestAReadingThatARuleChangedIsKnownAsItWasSent(t *testing.T) {
	r := newRig(t)
	r.Call(http.MethodPost, "rule", `{"name": "tenths", "resource": "a", "set": {"resource": "'speed'", "value": "value / 10", "origin": "origin - 3600e9"}}`).Expect(http.StatusCreated)
	require.Equal(t, importer.Tally{Stored: 1}, r.importText("time,a\n2025-03-14 08:00,15\n"))
	require.Equal(t, importer.Tally{Stored: 1, Duplicates: 1}, r.importText("time,a,b\n2025-03-14 08:00,15,2\n"))
}
