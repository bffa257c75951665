package api

import (
	"math"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2025, 3, 1, 8, 0, 0, 0, time.UTC)
	shifted := func(d time.Duration) int64 { return now.Add(d).UnixNano() }
	for text, want := range map[string]int64{
		"1700000000123456789":            1700000000123456789,
		"-5":                             -5,
		"2025-03-01T08:00:00.000000001Z": shifted(1),
		"2025-03-01T10:00:00+02:00":      shifted(0),
		"2025-03-01T10:00:00 02:00":      shifted(0),
		"9999-01-01T00:00:00Z":           math.MaxInt64,
		"0001-01-01T00:00:00Z":           math.MinInt64,
		"2025-03-01":                     shifted(-8 * time.Hour),
		"2025-03-01 08:30":               shifted(30 * time.Minute),
		"2025-03-01T08:00:01":            shifted(time.Second),
		"9999-01-01":                     math.MaxInt64,
		"now":                            shifted(0),
		"-1h30m":                         shifted(-90 * time.Minute),
		"now-1.5d":                       shifted(-36 * time.Hour),
		"-2w":                            shifted(-14 * 24 * time.Hour),
		" 30m":                           shifted(30 * time.Minute),
	} {
		got, err := parseTime(text, now)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"1h", "yesterday", "2025-02-30", "01/03/2025", "9223372036854775808", "-999999d", "-1h2d", "now-", "1.5"} {
		_, err := parseTime(text, now)
		require.ErrorContains(t, err, "is not a time", text)
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("now-1.5d")
	f.Add("2025-03-01T10:00:00+02:00")
	now := time.Unix(1700000000, 0)
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := parseTime("now-"+text, now); err == nil {
			require.LessOrEqual(t, at, now.UnixNano())
		}
		_, _ = parseTime(text, now)
	})
}

func TestFilterParameters(t *testing.T) {
	read := func(query string) (event.Filter, error) {
		p := paramsOf(httptest.NewRequest(http.MethodGet, "/?"+query, nil))
		filter := p.filter()
		return filter, p.err
	}
	filter, err := read("")
	require.NoError(t, err)
	require.Equal(t, event.Filter{Span: event.Always}, filter)

	filter, err = read("device=a,b&device=c&resource=ns=2;s=Line/1&start=5&end=5")
	require.NoError(t, err)
	require.Equal(t, event.Filter{Devices: []string{"a,b", "c"}, Resources: []string{"ns=2;s=Line/1"}, Span: event.At(5)}, filter)

	for query, cause := range map[string]string{
		"device=":                         "device is empty",
		"start=2025-03-01&end=2025-03-01": "must be a later day",
		"start=2025-03-01&timezone=Mars":  "is not a time zone",
		"device=50%":                      "not percent-encoded",
		"start=6&end=5":                   "start (6) is after end (5)",
		"end=soon":                        `end: "soon" is not a time`,
	} {
		_, err := read(query)
		require.ErrorContains(t, err, cause)
		require.Equal(t, http.StatusBadRequest, statusOf(err))
	}
}
