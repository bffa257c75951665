package api

import (
	"math"
	"net/http"
	"strconv"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// maxListed is the most series or devices on a page, and the default.
const maxListed = 10_000

func (a *API) seriesRoutes() []Route {
	return []Route{
		{http.MethodGet, Base + "/series/all", Viewer, a.listSeries},
		{http.MethodGet, Base + "/device/all", Viewer, a.listDevices},
		{http.MethodGet, Base + "/reading", Viewer, a.listMatchingReadings},
		{http.MethodGet, Base + "/reading/latest", Viewer, a.listLatest},
		{http.MethodGet, Base + "/reading/states", Viewer, a.listStates},
		{http.MethodGet, Base + "/aggregate", Viewer, a.aggregate},
	}
}

// listing reads search, cursor, offset and limit.
func (p *params) listing(filter event.Filter) query.Listing {
	l := query.Listing{Filter: filter, Search: p.Get("search"), Limit: maxListed}
	l.Offset = p.int("cursor", 0, 0, math.MaxInt32) + max(p.int("offset", 0, -1, math.MaxInt32), 0)
	if p.Get("limit") != "" {
		l.Limit = p.limit(maxListed)
	}
	return l
}

func (a *API) listSeries(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	listing := p.listing(p.filter())
	if err := a.selectNames(r, p, &listing.Filter); err != nil {
		return err
	}
	result, err := a.services.Query.Series(r.Context(), listing)
	if err != nil {
		return err
	}
	return sendPage(w, "series", query.Page{}, result, func(dst []byte, s query.DescribedSeries) []byte {
		dst = wire.AppendString(append(dst, `{"deviceName":`...), s.Device)
		dst = wire.AppendString(append(dst, `,"resourceName":`...), s.Resource)
		dst = wire.AppendString(append(dst, `,"valueType":`...), s.Type)
		dst = wire.AppendString(append(dst, `,"units":`...), s.Units)
		dst = strconv.AppendInt(append(dst, `,"count":`...), s.Count, 10)
		if s.RolledUp > 0 {
			dst = strconv.AppendInt(append(dst, `,"rolledUp":`...), s.RolledUp, 10)
		}
		dst = strconv.AppendInt(append(dst, `,"first":`...), s.Span.Start, 10)
		dst = strconv.AppendInt(append(dst, `,"last":`...), s.Span.End, 10)
		return append(appendMeaning(dst, &s), '}')
	})
}

func appendMeaning(dst []byte, s *query.DescribedSeries) []byte {
	dst = wire.AppendString(append(dst, `,"sampling":`...), string(s.Rhythm.Sampling))
	dst = strconv.AppendInt(append(dst, `,"interval":`...), int64(s.Rhythm.Interval), 10)
	dst = appendDescription(dst, s.Meaning.Description, s.Meaning.Labels())
	if s.Meaning.Minimum != nil {
		dst = event.Float(*s.Meaning.Minimum).Append(append(dst, `,"minimum":`...))
	}
	if s.Meaning.Maximum != nil {
		dst = event.Float(*s.Meaning.Maximum).Append(append(dst, `,"maximum":`...))
	}
	return dst
}

func appendDescription(dst []byte, description string, labels []string) []byte {
	if description != "" {
		dst = wire.AppendString(append(dst, `,"description":`...), description)
	}
	if len(labels) == 0 {
		return dst
	}
	dst = append(dst, `,"labels":[`...)
	for _, label := range labels {
		dst = append(wire.AppendString(dst, label), ',')
	}
	return closeList(dst)
}

// appendDeviceState uses core-metadata's words.
func appendDeviceState(dst []byte, d *meaning.Device) []byte {
	adminState, operatingState := "UNLOCKED", "UP"
	if d.Locked {
		adminState = "LOCKED"
	}
	if d.Down {
		operatingState = "DOWN"
	}
	if d.Deleted {
		dst = append(dst, `,"deleted":true`...)
	} else {
		dst = append(dst, `,"adminState":"`+adminState+`","operatingState":"`+operatingState+`"`...)
	}
	return appendDescription(dst, d.Description, d.Labels)
}

func (a *API) listDevices(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	listing := p.listing(event.Filter{Devices: p.names("device")})
	var online *bool
	if p.Get("online") != "" {
		online = new(p.bool("online"))
	}
	if err := a.selectNames(r, p, &listing.Filter); err != nil {
		return err
	}
	result, err := a.services.Query.Devices(r.Context(), listing, online)
	if err != nil {
		return err
	}
	return sendPage(w, "devices", query.Page{}, result, func(dst []byte, d query.Device) []byte {
		dst = wire.AppendString(append(dst, `{"name":`...), d.Name)
		dst = strconv.AppendInt(append(dst, `,"lastSeen":`...), d.LastSeen, 10)
		dst = strconv.AppendBool(append(dst, `,"online":`...), d.Online)
		dst = strconv.AppendInt(append(dst, `,"interval":`...), int64(d.Interval), 10)
		dst = strconv.AppendInt(append(dst, `,"count":`...), d.Readings, 10)
		if d.Described != nil {
			dst = appendDeviceState(dst, d.Described)
		}
		return append(dst, '}')
	})
}

func (a *API) listLatest(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	listing, numeric := p.listing(p.filter()), p.bool("numeric")
	if err := a.selectNames(r, p, &listing.Filter); err != nil {
		return err
	}
	result, done, err := fetchInTurn(r.Context(), a, a.latestFetches, func() (result query.Result[query.Row], size int, err error) {
		result, err = a.services.Query.Latest(r.Context(), listing)
		for _, row := range result.Items {
			size += row.Reading.Size()
		}
		return result, size, err
	})
	defer done()
	if err != nil {
		return err
	}
	return sendPage(w, "readings", query.Page{}, result, func(dst []byte, row query.Row) []byte {
		return wire.AppendReading(dst, row.Event, row.Reading, numeric)
	})
}
