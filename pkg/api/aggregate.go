package api

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/importer"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	maxFunctions = 32
	maxMonths    = 120
	week         = 7 * 24 * time.Hour
	// firstMonday is the first Monday of 1970, on which weeks start.
	firstMonday = 4 * 24 * time.Hour
)

// aggregateRequest is a query, and the names under which its functions are answered.
type aggregateRequest struct {
	query.Aggregation
	names []string
}

func (a *API) aggregate(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	request := p.aggregation()
	if err := a.selectNames(r, p, &request.Filter); err != nil {
		return err
	}
	out := stream{body: newBody(http.StatusOK).key("series"), w: w}
	out.json = append(out.json, '[')
	separator := ""
	err := a.services.Query.Aggregate(r.Context(), request.Aggregation, func(g *query.Group) (err error) {
		out.json, separator = append(out.json, separator...), ","
		out.json, err = request.appendGroup(&out, g)
		return err
	})
	out.json = append(out.json, "]}"...)
	return out.end(err)
}

func (p *params) aggregation() *aggregateRequest {
	q := &aggregateRequest{Aggregation: query.Aggregation{
		Filter:   p.filter(),
		Interval: p.interval(),
		Points:   int(p.int("points", 0, 2, query.MaxBuckets)),
		Combine:  p.bool("combine"),
		Linear:   p.choice("between", "hold", "linear") == "linear",
		MaxGap:   p.duration("maxGap", 0),
	}}
	q.Sampling = meaning.Sampling(p.choice("sampling", string(meaning.Polled), string(meaning.OnChange)))
	usual := "avg"
	if q.Points > 0 {
		usual = "min,max,avg,skipped"
		if !q.Interval.IsZero() {
			p.fail("give interval or points, not both")
		}
	}
	unit := p.duration("per", time.Hour)
	for name := range strings.SplitSeq(cmp.Or(strings.Join(p.all("func"), ","), usual), ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		f, err := query.ParseFunction(name, unit)
		switch {
		case err != nil:
			p.fail("func: %v", err)
		case len(q.names) == maxFunctions:
			p.fail("func names more than %d functions", maxFunctions)
		case !slices.Contains(q.names, name):
			q.names, q.Functions = append(q.names, name), append(q.Functions, f)
		}
	}
	return q
}

// duration reads a length of time above 0.
func (p *params) duration(name string, absent time.Duration) time.Duration {
	if p.Get(name) == "" {
		return absent
	}
	d, err := config.ParseDuration(p.Get(name))
	if err != nil || d <= 0 {
		p.fail("%s must be a length of time such as 30s, 15m, 1h or 7d, not %q", name, p.Get(name))
		return absent
	}
	return d
}

// zone reads timezone, which is UTC when absent.
func (p *params) zone() *time.Location {
	zone, err := importer.ParseZone(strings.ReplaceAll(p.Get("timezone"), " ", "+"))
	if err != nil {
		p.fail("timezone: %v", err)
		return time.UTC
	}
	return zone
}

// interval reads interval, timezone and shift.
func (p *params) interval() query.Interval {
	zone, text, shift := p.zone(), p.Get("interval"), p.duration("shift", 0)
	for unit, months := range map[string]int{"mo": 1, "y": 12} {
		if digits, ok := strings.CutSuffix(text, unit); ok {
			count, err := strconv.Atoi(digits)
			if err != nil || count < 1 || count > maxMonths/months || shift != 0 {
				p.fail("interval %q must be 1mo to %dmo or 1y to %dy, and takes no shift", text, maxMonths, maxMonths/12)
			}
			return query.Months(count*months, zone)
		}
	}
	if strings.HasSuffix(text, "M") {
		p.fail("interval %q is unclear: write m for minutes, or mo for months", text)
	}
	length := p.duration("interval", 0)
	if length == 0 {
		return query.Interval{}
	} else if length%week == 0 {
		shift += firstMonday
	}
	return query.Every(length, shift, zone)
}

func (q *aggregateRequest) appendGroup(out *stream, g *query.Group) (dst []byte, err error) {
	if q.Combine {
		dst = strconv.AppendInt(append(out.json, `{"deviceCount":`...), int64(g.Devices), 10)
	} else {
		dst = wire.AppendString(append(out.json, `{"deviceName":`...), g.Device)
	}
	dst = wire.AppendString(append(dst, `,"resourceName":`...), g.Resource)
	dst = wire.AppendString(append(dst, `,"valueType":`...), g.Type)
	dst = wire.AppendString(append(dst, `,"units":`...), g.Units)
	dst = strconv.AppendInt(append(dst, `,"skippedCount":`...), g.SkippedReadings, 10)
	if q.Points > 0 {
		dst = strconv.AppendInt(append(dst, `,"interval":`...), int64(g.Interval), 10)
	}
	if q.Points > 0 || g.Gaps.Count > 0 {
		dst = appendIncidents(dst, "gapCount", "gaps", g.Gaps)
	}
	if g.Glitches.Count > 0 {
		dst = appendIncidents(dst, "glitchCount", "glitches", g.Glitches)
	}
	if g.Resets.Count > 0 {
		dst = append(strconv.AppendInt(append(dst, `,"resetCount":`...), g.Resets.Count, 10), `,"resetTimes":[`...)
		for _, reset := range g.Resets.Spans {
			dst = append(strconv.AppendInt(dst, reset.Start, 10), ',')
		}
		dst = closeList(dst)
	}
	if g.RollupWidth > 0 {
		dst = append(appendSpan(append(dst, `,"rollups":`...), g.Rollups), `,"interval":`...)
		dst = append(strconv.AppendInt(dst, int64(g.RollupWidth), 10), '}')
	}
	if !slices.Contains(q.names, "skipped") && (g.SkippedReadings > 0 || q.FollowsCourse()) {
		g.Buckets = slices.DeleteFunc(g.Buckets, func(b query.Bucket) bool { return q.isEmpty(&b) })
	}

	dst = append(dst, `,"time":[`...)
	for i := range g.Buckets {
		dst = append(appendOrigin(dst, q.timeOf(&g.Buckets[i])), ',')
	}
	for i, f := range q.Functions {
		if dst, err = out.Flush(closeList(dst)); err != nil {
			return dst, err
		}
		dst = append(wire.AppendString(append(dst, ','), q.names[i]), ":["...)
		for j := range g.Buckets {
			if n, ok := f.Of(&g.Buckets[j]); ok {
				dst = append(n.Append(dst), ',')
			} else {
				dst = append(dst, "null,"...)
			}
		}
	}
	return append(closeList(dst), '}'), nil
}

// isEmpty reports whether a bucket has nothing to say.
func (q *aggregateRequest) isEmpty(b *query.Bucket) bool {
	if !q.FollowsCourse() {
		return b.Count == 0
	}
	return !slices.ContainsFunc(q.Functions, func(f query.Function) bool {
		_, ok := f.Of(b)
		return ok
	})
}

func appendIncidents(dst []byte, countName, listName string, incidents query.Incidents) []byte {
	dst = strconv.AppendInt(append(dst, `,"`+countName+`":`...), incidents.Count, 10)
	dst = append(dst, `,"`+listName+`":[`...)
	for _, span := range incidents.Spans {
		dst = append(appendSpan(dst, span), "},"...)
	}
	return closeList(dst)
}

// timeOf is a bucket's start. For a chart, and for a bucket with no start, it is its first reading's origin.
func (q *aggregateRequest) timeOf(b *query.Bucket) int64 {
	start := b.Start
	if q.Interval.IsZero() && q.Points == 0 {
		start = q.Start
	}
	if (q.Points > 0 || start == event.Always.Start) && b.Seen != event.Never {
		return b.Seen.Start
	}
	return start
}

// appendOrigin is quick for whole seconds, on which most buckets start.
func appendOrigin(dst []byte, origin int64) []byte {
	if origin%1e9 != 0 || origin == 0 {
		return strconv.AppendInt(dst, origin, 10)
	}
	return append(strconv.AppendInt(dst, origin/1e9, 10), "000000000"...)
}

// appendSpan leaves its object open.
func appendSpan(dst []byte, span event.Span) []byte {
	dst = strconv.AppendInt(append(dst, `{"start":`...), span.Start, 10)
	return strconv.AppendInt(append(dst, `,"end":`...), span.End, 10)
}

// closeList ends an array in which a comma follows each item.
func closeList(dst []byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, ']')
}
