package api

import (
	"math"
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// sendSummaries answers aggregateFunc as core-data 4 does: a row per series, and no totalCount.
func sendSummaries(w http.ResponseWriter, function string, page query.Page, all []query.SeriesSummary) error {
	rows := all[min(page.Offset, int64(len(all))):]
	rows = rows[:min(page.Limit, len(rows))]
	return newBody(http.StatusOK).text("aggregateFunc", function).sendList(w, "readings", len(rows), func(dst []byte, i int) []byte {
		return appendSummary(dst, function, &rows[i])
	})
}

func appendSummary(dst []byte, function string, s *query.SeriesSummary) []byte {
	dst = wire.AppendString(append(dst, `{"deviceName":`...), s.Device)
	dst = wire.AppendString(append(dst, `,"resourceName":`...), s.Resource)
	dst = wire.AppendString(append(dst, `,"profileName":`...), s.Profile)
	value, valueType, ok := summaryValue(function, s)
	dst = wire.AppendString(append(dst, `,"valueType":`...), valueType)
	if dst = append(dst, `,"value":`...); !ok {
		return append(dst, "null}"...)
	}
	return append(value.Append(dst), '}')
}

// summaryValue reports false for a series with no numbers, and for a sum that overflowed.
func summaryValue(function string, s *query.SeriesSummary) (value event.Number, valueType string, ok bool) {
	switch {
	case function == "COUNT":
		return event.Int(s.Count), "Uint64", true
	case s.Count == 0:
		return value, s.Type, false
	case function == "MIN":
		value = s.Min
	case function == "MAX":
		value = s.Max
	case function == "SUM":
		value = s.Sum
	default:
		value = event.Float(s.Sum.Float64() / float64(s.Count))
	}
	return value, widestType(s.Type, value), !math.IsInf(value.Float64(), 0) && !math.IsNaN(value.Float64())
}

// widestType names a 64-bit type that holds the value, signed as the series is where it can be.
func widestType(seriesType string, value event.Number) string {
	class, _ := event.ClassOf(seriesType)
	high, low := value.Int128()
	switch {
	case value.IsFloat():
		return "Float64"
	case high == 0 && (class == event.Unsigned || low > math.MaxInt64):
		return "Uint64"
	case high == int64(low)>>63:
		return "Int64"
	}
	return "Float64"
}
