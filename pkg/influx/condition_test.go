package influx_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// levels makes two devices whose level rises through many blocks, with a few spikes. Reading i is at second i.
func levels(n int) (events []*event.Event, values []int64) {
	r := storetest.NewRandom(3, 0)
	for i := range int64(n) {
		value := i/100 + r.Int64N(3)
		if r.IntN(5000) == 0 {
			value = 9999
		}
		values = append(values, value)
		events = append(events, &event.Event{ID: "e", Device: []string{"a", "b"}[i%2], Origin: i * 1e9, Readings: []event.Reading{
			{Origin: i * 1e9, Resource: "level", Type: "Int64", Value: strconv.FormatInt(value, 10)},
			{Origin: i * 1e9, Resource: "state", Type: "String", Value: "on"},
		}})
	}
	return events, values
}

func TestConditionsOnTheValue(t *testing.T) {
	events, values := levels(64_000)
	c, s := serve(t, nil)
	for some := range slices.Chunk(events, 4000) {
		_, err := s.Commit(some)
		require.NoError(t, err)
	}
	require.NoError(t, s.Settle())
	rows := func(statement string) (all [][2]int64) {
		var reply struct {
			Results [1]struct{ Series []struct{ Values [][2]int64 } }
		}
		require.NoError(t, json.Unmarshal(ask(c, statement, "s").Expect(http.StatusOK).Body, &reply))
		for _, series := range reply.Results[0].Series {
			all = append(all, series.Values...)
		}
		return all
	}

	for condition, holds := range map[string]func(second int, value int64) bool{
		"value > 5000":                    func(_ int, v int64) bool { return v > 5000 },
		"value = 300":                     func(_ int, v int64) bool { return v == 300 },
		"value != 300 AND value <= 310.5": func(_ int, v int64) bool { return v != 300 && v <= 310 },
		"value % 200 = 7":                 func(_ int, v int64) bool { return v%200 == 7 },
		"(value >= 600 AND device = 'b') OR value < 2": func(i int, v int64) bool { return v >= 600 && i%2 == 1 || v < 2 },
	} {
		var want [][2]int64
		for i, value := range values {
			if holds(i, value) {
				want = append(want, [2]int64{int64(i), value})
			}
		}
		require.Equal(t, [][2]int64{{0, int64(len(want))}}, rows("SELECT count(value) FROM level WHERE "+condition), condition)
		require.Equal(t, want, rows("SELECT value FROM level WHERE "+condition), condition)
		slices.Reverse(want)
		require.Equal(t, want[:5], rows("SELECT value FROM level WHERE "+condition+" ORDER BY time DESC LIMIT 5"), condition)
	}

	require.Equal(t, [][2]int64{{0, 32_000}}, rows("SELECT count(value) FROM state WHERE value = 'on' AND device = 'a' OR value = 'off'"))
	require.Empty(t, rows("SELECT value FROM state WHERE value = 'off'"))

	for _, from := range []string{"level WHERE value >= 0", "state WHERE value = 'on'"} {
		body := string(ask(c, fmt.Sprintf("SELECT value%s FROM %s", strings.Repeat(", value", 31), from), "s").Body)
		require.Contains(t, body[:min(len(body), 200)], "more than 2000000 values", "the refusal must come before any row")
	}
}
