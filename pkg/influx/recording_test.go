package influx_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/event"
)

// recording makes the events of one series. Its clock starts in 1970, so that times in answers are short.
type recording struct {
	device, resource, valueType, units, tags string
}

// at makes an event of one reading.
func (r recording) at(when time.Duration, value any) *event.Event {
	reading := event.Reading{
		Origin: int64(when), Resource: r.resource, Type: r.valueType, Units: r.units, Value: fmt.Sprint(value),
	}
	return &event.Event{
		ID: r.resource, Device: r.device, Origin: int64(when), Tags: r.tags, Readings: []event.Reading{reading},
	}
}

// every makes evenly spaced events.
func (r recording) every(start, step time.Duration, values ...any) (events []*event.Event) {
	for i, value := range values {
		events = append(events, r.at(start+time.Duration(i)*step, value))
	}
	return events
}

// outcome is the answer to one statement, with times in seconds.
type outcome struct {
	// rows holds a line for each series: the values of its tags in the order of their keys, and then its rows.
	rows     string
	messages string
	err      string
}

func outcomeOf(c apitest.Client, statement string) outcome {
	c.T.Helper()
	var reply struct {
		Results [1]struct {
			Series []struct {
				Tags   struct{ Device, Units string }
				Values json.RawMessage
			}
			Messages []struct{ Text string }
			Error    string
		}
	}
	require.NoError(c.T, json.Unmarshal(ask(c, statement, "s").Expect(http.StatusOK).Body, &reply))
	var lines, messages []string
	for _, series := range reply.Results[0].Series {
		tags := strings.TrimSpace(series.Tags.Device + " " + series.Tags.Units)
		lines = append(lines, strings.TrimSpace(tags+" "+string(series.Values)))
	}
	for _, message := range reply.Results[0].Messages {
		messages = append(messages, message.Text)
	}
	return outcome{strings.Join(lines, "\n"), strings.Join(messages, "\n"), reply.Results[0].Error}
}

// checkRows takes the rows that each statement must give, with no error.
func checkRows(c apitest.Client, rowsByStatement map[string]string) {
	c.T.Helper()
	for statement, want := range rowsByStatement {
		got := outcomeOf(c, statement)
		if got.err != "" || got.rows != want {
			c.T.Errorf("%s\nwant %s\ngot  %.500s %s", statement, want, got.rows, got.err)
		}
	}
}
