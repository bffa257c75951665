package influx

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

var epochs = map[string]time.Duration{
	"": 0, "rfc3339": 0, "n": 1, "ns": 1, "u": time.Microsecond, "us": time.Microsecond, "µ": time.Microsecond,
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour,
}

// answer writes results, each a list of tables. A table with no rows is left out.
type answer struct {
	json    []byte
	flush   Flush
	failure error         // of flush
	unit    time.Duration // of times; 0 for RFC 3339

	tables   int      // written in this result
	heading  []byte   // of the table whose first row is awaited
	warnings []string // about this result
}

// maxWarnings bounds the messages of one result.
const maxWarnings = 20

// warn tells the caller what the result rests on or lacks.
func (a *answer) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	switch {
	case len(a.warnings) > maxWarnings || slices.Contains(a.warnings, text):
	case len(a.warnings) == maxWarnings:
		a.warnings = append(a.warnings, "there are more warnings; ask for fewer series to see them")
	default:
		a.warnings = append(a.warnings, text)
	}
}

func (a *answer) beginResult(index int) {
	if index > 0 {
		a.json = append(a.json, ',')
	}
	a.json = strconv.AppendInt(append(a.json, `{"statement_id":`...), int64(index), 10)
	a.tables, a.warnings = 0, nil
}

func (a *answer) endResult(err error) {
	if a.tables > 0 {
		a.json = append(a.json, "]}]"...)
	}
	if a.warnings != nil {
		a.json = append(a.json, `,"messages":[`...)
		for _, text := range a.warnings {
			a.json = append(wire.AppendString(append(a.json, `{"level":"warning","text":`...), text), "},"...)
		}
		a.json[len(a.json)-1] = ']'
	}
	if err != nil {
		a.json = wire.AppendString(append(a.json, `,"error":`...), err.Error())
	}
	a.json = append(a.json, '}')
}

type tag struct{ key, value string }

func (a *answer) beginTable(name string, tags []tag, columns []string) {
	dst := a.heading[:0]
	dst = append(dst, '{')
	if name != "" {
		dst = append(wire.AppendString(append(dst, `"name":`...), name), ',')
	}
	if len(tags) > 0 {
		dst = append(dst, `"tags":{`...)
		for _, t := range tags {
			dst = append(wire.AppendString(append(wire.AppendString(dst, t.key), ':'), t.value), ',')
		}
		dst = append(dst[:len(dst)-1], "},"...)
	}
	dst = append(dst, `"columns":[`...)
	for _, column := range columns {
		dst = append(wire.AppendString(dst, column), ',')
	}
	dst = append(dst[:len(dst)-1], `],"values":[`...)
	a.heading = dst
}

func (a *answer) table(name string, columns []string, rows [][]any) error {
	a.beginTable(name, nil, columns)
	for _, row := range rows {
		if a.beginRow(); a.endRow(row) != nil {
			break
		}
	}
	return a.failure
}

func (a *answer) timedRow(at int64, zone *time.Location, cells []any) error {
	if a.beginRow(); a.unit > 0 {
		a.json = append(strconv.AppendInt(a.json, at/int64(a.unit), 10), ',')
	} else {
		a.json = append(time.Unix(0, at).In(zone).AppendFormat(append(a.json, '"'), time.RFC3339Nano), `",`...)
	}
	return a.endRow(cells)
}

func (a *answer) beginRow() {
	switch {
	case len(a.heading) == 0:
		a.json = append(a.json, ",["...)
		return
	case a.tables == 0:
		a.json = append(a.json, `,"series":[`...)
	default:
		a.json = append(a.json, "]},"...)
	}
	a.json, a.heading, a.tables = append(append(a.json, a.heading...), '['), a.heading[:0], a.tables+1
}

func (a *answer) endRow(cells []any) error {
	for _, cell := range cells {
		a.json = append(appendCell(a.json, cell), ',')
	}
	a.json[len(a.json)-1] = ']'
	a.json, a.failure = a.flush(a.json)
	return a.failure
}

func appendCell(dst []byte, cell any) []byte {
	switch v := cell.(type) {
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return event.Float(v).Append(dst)
		}
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case uint64:
		return strconv.AppendUint(dst, v, 10)
	case bool:
		return strconv.AppendBool(dst, v)
	case string:
		return wire.AppendString(dst, v)
	}
	return append(dst, "null"...)
}
