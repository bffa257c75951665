package api_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// pathOf is the part of a core-data path that stands for the filter.
func pathOf(f event.Filter) (path string) {
	if len(f.Devices) == 1 {
		path += "/device/name/" + url.PathEscape(f.Devices[0])
	}
	if len(f.Resources) == 1 {
		path += "/resourceName/" + url.PathEscape(f.Resources[0])
	}
	if f.Span != event.Always {
		path += fmt.Sprintf("/start/%d/end/%d", f.Start, f.End)
	}
	return path
}

// compare asks a few random questions, one of each kind.
func (x *trial) compare() {
	g := x.generator
	all, ranged := event.Filter{Span: event.Always}, event.Filter{Span: x.span()}
	device := event.Filter{Devices: []string{pick(g, pick(g, [][]string{deviceNames, g.devices}))}, Span: event.Always}

	counted := pick(g, []event.Filter{all, device})
	require.Equal(x.t, len(x.selectEvents(counted)), x.count("event/count"+pathOf(counted)), "events of %v", counted)
	require.Equal(x.t, len(x.selectReadings(counted)), x.count("reading/count"+pathOf(counted)), "readings of %v", counted)

	x.eventList(pick(g, []event.Filter{all, device, ranged})).compareSomePages()
	for i := range 2 {
		f := pick(g, []event.Filter{all, device, ranged, {Devices: device.Devices, Span: ranged.Span}})
		if x.IntN(2) == 0 {
			f.Resources = []string{pick(g, resourceNames)}
		} else if len(f.Devices) > 0 && f.Span != event.Always && x.IntN(2) == 0 {
			f.Resources = []string{pick(g, resourceNames), pick(g, resourceNames)}
		}
		list := x.readingList(f)
		list.compareSomePages()
		if i == 0 {
			x.compareAggregate(f, list)
		}
	}
	if len(x.made) > 0 {
		x.compareEvent(pick(g, x.made).ID)
	}
}

func (x *trial) compareEverything() {
	all := event.Filter{Span: event.Always}
	x.eventList(all).comparePages(0, 1024, len(x.events)+1)
	x.readingList(all).comparePages(0, 1024, len(x.events)+1)
}

func (x *trial) compareEvent(id string) {
	reply := x.Call(http.MethodGet, "event/id/"+id, "")
	switch want := x.model.event(id); {
	case want != nil:
		var got struct{ Event json.RawMessage }
		reply.Expect(http.StatusOK).Decode(&got)
		require.Equal(x.t, string(wire.AppendEvent(nil, want, false)), string(got.Event))
	case uuid.Validate(id) == nil:
		reply.Expect(http.StatusNotFound)
	default:
		reply.Expect(http.StatusBadRequest)
	}
}

// list is a list route and what the model says it holds.
type list struct {
	*trial
	path, body string
	total      int
	row        func(i int, numeric bool) []byte // oldest first
}

func (x *trial) eventList(f event.Filter) list {
	events := x.selectEvents(f)
	return list{x, "event" + cmp.Or(pathOf(f), "/all"), "", len(events), func(i int, numeric bool) []byte {
		return wire.AppendEvent(nil, events[i], numeric)
	}}
}

func (x *trial) readingList(f event.Filter) list {
	rows, body := x.selectReadings(f), ""
	if len(f.Resources) > 1 {
		body = fmt.Sprintf(`{"resourceNames":[%q,%q]}`, f.Resources[0], f.Resources[1])
	}
	return list{x, "reading" + cmp.Or(pathOf(f), "/all"), body, len(rows), func(i int, numeric bool) []byte {
		return wire.AppendReading(nil, rows[i].event, rows[i].reading, numeric)
	}}
}

func (l list) compareSomePages() {
	offset := pick(l.generator, []int{0, -1, l.IntN(l.total + 1), l.IntN(l.total + 1), max(0, l.total-l.IntN(10)), l.total + 1})
	l.comparePages(offset, pick(l.generator, []int{0, 1, 2, 7, 20, 60}), 3)
}

// comparePages starts at the offset and goes on by cursor.
func (l list) comparePages(offset, limit, pages int) {
	order, numeric := pick(l.generator, []string{"asc", "desc"}), l.IntN(4) == 0
	place, cursor := max(offset, 0), ""
	for range pages {
		path := fmt.Sprintf("%s?offset=%d&limit=%d&order=%s&numeric=%t&cursor=%s", l.path, offset, limit, order, numeric, url.QueryEscape(cursor))
		reply, about := l.Call(http.MethodGet, path, l.body), fmt.Sprint(path, " ", l.body, " at row ", place)
		if offset > l.total && limit > 0 {
			reply.Expect(http.StatusRequestedRangeNotSatisfiable)
			return
		}
		var page struct {
			TotalCount       int
			Next             string
			Events, Readings []json.RawMessage
		}
		reply.Expect(http.StatusOK).Decode(&page)
		if offset < 0 {
			require.Zero(l.t, page.TotalCount, about)
		} else {
			require.Equal(l.t, l.total, page.TotalCount, about)
		}
		rows := slices.Concat(page.Events, page.Readings)
		require.Equal(l.t, min(limit, max(0, l.total-place)), len(rows), about)
		for _, got := range rows {
			i := place
			if order == "desc" {
				i = l.total - 1 - place
			}
			require.Equal(l.t, string(l.row(i, numeric)), string(got), about)
			place++
		}
		if limit > 0 {
			require.Equal(l.t, place < l.total, page.Next != "", "whether there is a next page: %s", about)
		}
		if cursor, offset = page.Next, min(offset, 0); cursor == "" {
			return
		}
	}
}

var booleans = map[string]string{"true": "1", "false": "0"}

// exactValue is what aggregates should make of a reading, or nil.
func exactValue(r *event.Reading) *big.Rat {
	if r.Flags != "" || r.Kind != event.Text || r.Type == "String" {
		return nil
	}
	value, _ := new(big.Rat).SetString(cmp.Or(booleans[r.Value], r.Value))
	return value
}

func aggregate(function string, values []*big.Rat) *big.Rat {
	count, sum := big.NewRat(int64(len(values)), 1), new(big.Rat)
	for _, value := range values {
		sum.Add(sum, value)
	}
	switch {
	case function == "COUNT":
		return count
	case len(values) == 0:
		return nil
	case function == "MIN":
		return slices.MinFunc(values, (*big.Rat).Cmp)
	case function == "MAX":
		return slices.MaxFunc(values, (*big.Rat).Cmp)
	case function == "AVG":
		return sum.Quo(sum, count)
	}
	return sum
}

func (x *trial) compareAggregate(f event.Filter, l list) {
	function := pick(x.generator, []string{"MIN", "MAX", "SUM", "AVG", "COUNT"})
	series, hasFloats := map[string][]*big.Rat{}, map[string]bool{}
	for _, r := range x.selectReadings(f) {
		name := r.event.Device + "\x00" + r.reading.Resource
		values := series[name]
		if value := exactValue(r.reading); value != nil {
			values = append(values, value)
			hasFloats[name] = hasFloats[name] || strings.HasPrefix(r.reading.Type, "Float")
		}
		series[name] = values
	}
	var got struct {
		Readings []struct {
			DeviceName, ResourceName string
			Value                    json.Number
		}
	}
	about := fmt.Sprint(function, " of ", l.path, " ", l.body)
	names := slices.Sorted(maps.Keys(series))
	offset := max(0, x.IntN(len(names)+1)-50)
	x.Call(http.MethodGet, fmt.Sprintf("%s?offset=%d&limit=100&aggregateFunc=%s", l.path, offset, function), l.body).Expect(http.StatusOK).Decode(&got)
	names = names[offset:min(offset+100, len(names))]
	require.Equal(x.t, len(names), len(got.Readings), about)
	for i, name := range names {
		r := got.Readings[i]
		require.Equal(x.t, name, r.DeviceName+"\x00"+r.ResourceName, about)
		switch want := aggregate(function, series[name]); {
		case want == nil:
			require.Empty(x.t, r.Value, "%s: %q", about, name)
		case function == "COUNT" || function != "AVG" && !hasFloats[name]:
			require.Equal(x.t, want.RatString(), r.Value.String(), "%s: %q", about, name)
		default:
			near, _ := want.Float64()
			value, err := strconv.ParseFloat(r.Value.String(), 64)
			require.NoError(x.t, err)
			require.InDelta(x.t, near, value, 1e-6+1e-11*max(near, -near), "%s: %q", about, name)
		}
	}
}
