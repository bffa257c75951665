package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"
)

const millisecond = int64(time.Millisecond)

// add files a value under what every dialect can tell: for last, the series and no time.
func (q question) add(p points, device, resource string, milliseconds int64, value float64) {
	switch {
	case q.function == "last":
		p.add(device+" "+resource, 0, value)
	case q.isOfMeters():
		p.add(device, milliseconds, value)
	default:
		p.add("", milliseconds, value)
	}
}

func restDialect(api string) dialect {
	return dialect{
		name: "app-historian",
		url: func(q question) string {
			which := "device=" + q.device
			if q.device == "" {
				which = "combine=true"
			}
			if q.isOfMeters() {
				which = "func=" + q.function
			}
			switch q.function {
			case "last":
				return api + "/reading/latest"
			case "raw":
				return fmt.Sprintf("%s/reading/device/name/%s/resourceName/%s/start/%d/end/%d?offset=-1&limit=1000", api, q.device, q.resource, q.Start, q.End)
			case "max":
				which += "&func=max"
			}
			return fmt.Sprintf("%s/aggregate?%s&resource=%s&start=%d&end=%d&interval=%v", api, which, q.resource, q.Start, q.End, q.every)
		},
		read: func(q question, data []byte) (points, error) {
			var reply struct {
				Readings []struct {
					DeviceName, ResourceName string
					Origin                   int64
					Value                    float64 `json:",string"`
				}
				Series []struct {
					DeviceName                        string
					Time                              []int64
					Avg, Max, Increase, Integral, P95 []float64
				}
			}
			p, err := points{}, json.Unmarshal(data, &reply)
			for _, r := range reply.Readings {
				q.add(p, r.DeviceName, r.ResourceName, r.Origin/millisecond, r.Value)
			}
			for _, s := range reply.Series {
				for i, value := range slices.Concat(s.Avg, s.Max, s.Increase, s.Integral, s.P95) {
					q.add(p, s.DeviceName, "", s.Time[i]/millisecond, value)
				}
			}
			return p, err
		},
	}
}

func influxDialect(name, base string) dialect {
	return dialect{
		name: name,
		url: func(q question) string {
			from := fmt.Sprintf("FROM %q WHERE time >= %d AND time <= %d", q.resource, q.Start, q.End)
			if q.device != "" {
				from += " AND device = '" + q.device + "'"
			}
			statement := fmt.Sprintf("SELECT %s(value) %s GROUP BY time(%ds) fill(none)", q.function, from, q.every/time.Second)
			switch q.function {
			case "last":
				statement = "SELECT last(value) FROM /./ GROUP BY device"
			case "raw":
				statement = "SELECT value " + from
			}
			return base + "/query?db=edgex&epoch=ms&q=" + url.QueryEscape(statement)
		},
		read: func(q question, data []byte) (points, error) {
			var reply struct {
				Results [1]struct {
					Series []struct {
						Name   string
						Tags   struct{ Device string }
						Values [][2]float64
					}
				}
			}
			p, err := points{}, json.Unmarshal(data, &reply)
			for _, s := range reply.Results[0].Series {
				for _, row := range s.Values {
					q.add(p, s.Tags.Device, s.Name, int64(row[0]), row[1])
				}
			}
			return p, err
		},
	}
}

// victoriaDialect keeps out of VictoriaMetrics' cache of results, as the others have none.
// Its windows end at their time, so each bucket is asked for at its last millisecond.
func victoriaDialect(base string) dialect {
	return dialect{
		name: "VictoriaMetrics",
		url: func(q question) string {
			seconds := func(at int64) string { return fmt.Sprintf("%d.%03d", at/1e9, at%1e9/millisecond) }
			series := fmt.Sprintf("%s{device=%q}", q.resource, q.device)
			values := url.Values{"nocache": {"1"}, "start": {seconds(q.Start + int64(q.every) - 1)}, "end": {seconds(q.End)}}
			step := fmt.Sprintf("%ds", q.every/time.Second)
			switch q.function {
			case "last":
				return fmt.Sprintf("%s/api/v1/query?nocache=1&time=%s&query=%s", base, seconds(q.End),
					url.QueryEscape(fmt.Sprintf(`last_over_time({device!=""}[%ds])`, (q.End-q.Start)/1e9)))
			case "raw":
				return fmt.Sprintf("%s/api/v1/export?start=%s&end=%s&match[]=%s", base, seconds(q.Start), seconds(q.End), url.QueryEscape(series))
			case "mean":
				if values.Set("query", "avg_over_time("+series+"["+step+"])"); q.device == "" {
					values.Set("query", "avg(avg_over_time("+q.resource+"["+step+"]))") // all devices have as many readings
				}
			case "max":
				values.Set("query", "max(max_over_time("+q.resource+"["+step+"]))")
			default:
				values.Set("query", fmt.Sprintf(meterFunctions[q.function], q.resource+"["+step+"]"))
			}
			return base + "/api/v1/query_range?step=" + step + "&" + values.Encode()
		},
		read: readVictoria,
	}
}

func readVictoria(q question, data []byte) (points, error) {
	var reply struct {
		Values     []float64
		Timestamps []int64
		Data       struct {
			Result []struct {
				Metric map[string]string
				Value  *[2]json.Number
				Values [][2]json.Number
			}
		}
	}
	p, err := points{}, json.Unmarshal(data, &reply)
	for i, value := range reply.Values {
		q.add(p, "", "", reply.Timestamps[i], value)
	}
	for _, s := range reply.Data.Result {
		if s.Value != nil {
			s.Values = append(s.Values, *s.Value)
		}
		for _, pair := range s.Values {
			seconds, _ := strconv.ParseFloat(string(pair[0]), 64) // Unmarshal has checked both
			value, _ := pair[1].Float64()
			q.add(p, s.Metric["device"], s.Metric["__name__"], int64(seconds*1000+0.5)+1-q.every.Milliseconds(), value)
		}
	}
	return p, err
}
