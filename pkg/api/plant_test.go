package api_test

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const day = 24 * time.Hour

// midnight is a Monday.
var midnight = time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)

// sensor commits the readings of one series.
type sensor struct {
	*rig
	device, resource, valueType, units string
}

func (r *rig) sensor(device, valueType string) sensor { return sensor{r, device, "v", valueType, ""} }

func (s sensor) in(units string) sensor {
	s.units = units
	return s
}

// send commits values, which are separated by spaces, a step apart.
func (s sensor) send(start time.Time, step time.Duration, values string) {
	s.T.Helper()
	var events []*event.Event
	for i, value := range strings.Fields(values) {
		origin := start.Add(time.Duration(i) * step).UnixNano()
		events = append(events, &event.Event{ID: uuid.NewString(), Device: s.device, Source: s.resource, Origin: origin, Readings: []event.Reading{
			{Origin: origin, Resource: s.resource, Type: s.valueType, Units: s.units, Value: value},
		}})
	}
	_, err := s.store.Commit(events)
	require.NoError(s.T, err)
}

func repeated(value string, count int) string { return strings.Repeat(value+" ", count) }

func counting(from, step, count int) string {
	var values strings.Builder
	for i := range count {
		values.WriteString(strconv.Itoa(from+i*step) + " ")
	}
	return values.String()
}

func between(start, end time.Duration) string {
	return fmt.Sprintf("&start=%d&end=%d", midnight.Add(start).UnixNano(), midnight.Add(end).UnixNano())
}

// figures is one series of an aggregate. A null is -1.
type figures struct {
	Units                             string
	DeviceCount                       int
	GapCount, GlitchCount, ResetCount int
	Gaps                              []event.Span
	Time                              []int64

	Avg, Max, Twavg, Integral, Increase, Coverage, Resets, Starts, Circavg, At numbers
}

type numbers []float64

func (n *numbers) UnmarshalJSON(text []byte) error {
	*n = numbers{}
	for item := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return strings.ContainsRune("[],", r) }) {
		value, err := strconv.ParseFloat(strings.Replace(item, "null", "-1", 1), 64)
		if err != nil {
			return err
		}
		*n = append(*n, value)
	}
	return nil
}

func (r *rig) allFigures(query string) []figures {
	r.T.Helper()
	var reply struct{ Series []figures }
	r.Get("aggregate?"+query, &reply)
	return reply.Series
}

func (r *rig) figures(query string) figures {
	r.T.Helper()
	all := r.allFigures(query)
	require.Len(r.T, all, 1, query)
	return all[0]
}
