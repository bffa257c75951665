package pipeline_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestValuesAreKeptAsSentAndFlaggedWhenTheyDoNotFit(t *testing.T) {
	const fits, mismatch, unknown = "", event.FlagTypeMismatch, event.FlagUnknownType
	f := newFixture(t)
	n := 0
	for _, c := range []struct {
		valueType, flag string
		values          []string
	}{
		{"Float64", fits, []string{"50", "1000", "-0", "18446744073709551615", "2.150000e+01", "2.15e+01", "23.5", "23.50", "NaN", "+Inf"}},
		{"Float32", mismatch, []string{"overflow", "", "1e39", "1,5"}},
		{"Uint64", fits, []string{"18446744073709551615"}},
		{"Uint8", mismatch, []string{"-1", "256"}},
		{"Int8", mismatch, []string{"300", "1.5"}},
		{"Int32", mismatch, []string{"abc", " 1"}},
		{"Bool", fits, []string{"true", "False", "1"}},
		{"Bool", mismatch, []string{"on"}},
		{"String", fits, []string{"", "overflow"}},
		{"Int16Array", fits, []string{"[1, 2]", "[1,2]", `["1","2"]`, "[]"}},
		{"Int16Array", mismatch, []string{"", "[", "1", "[1,]", `["]`, "[1, 40000]"}},
		{"BoolArray", fits, []string{"[true, false]"}},
		{"StringArray", fits, []string{"[a b, c]", "[]"}},
		{"Binary", mismatch, []string{"text"}},
		{"Object", mismatch, []string{"text"}},
		{"Decimal", unknown, []string{"1"}},
		{"", unknown, []string{"1"}},
	} {
		for _, value := range c.values {
			n += 2
			readings := goodReading + "," + reading("r", c.valueType, value)
			require.Equal(t, []pipeline.Fate{pipeline.Stored}, f.send(message(n, readings)))
			events, at := f.events(), origin+int64(n)
			require.Equal(t, []event.Reading{
				{Origin: at, Resource: "flow", Type: "Int32", Value: "1"},
				{Origin: at, Resource: "r", Type: c.valueType, Value: value, Flags: c.flag},
			}, events[len(events)-1].Readings)

			if posted := f.post(message(n+1, readings)); c.flag == fits {
				require.Equal(t, pipeline.Stored, posted.Fate, readings)
			} else {
				require.Equal(t, pipeline.Refused, posted.Fate, readings)
				require.ErrorContains(t, posted.Reason, "reading 2")
			}
		}
	}
	require.Empty(t, f.letters())
}

func TestKindsOfValue(t *testing.T) {
	image := bytes.Repeat([]byte{0, 0xff, 7, 9, 1}, 2<<20)
	f := newFixture(t)
	require.Equal(t, pipeline.Stored, f.post(message(0, strings.Join([]string{
		`{"resourceName":"r","valueType":"bool","value":false}`,
		`{"resourceName":"r","valueType":"float64","value":21.5}`,
		`{"resourceName":"r","valueType":"STRING","value":""}`,
		`{"resourceName":"r","valueType":"String","value":null}`,
		`{"resourceName":"r","valueType":"Int32"}`,
		`{"resourceName":"r","valueType":"objectarray","objectValue":[{"n":9007199254740993}],"tags":{"a":{"n":18446744073709551615}}}`,
		`{"resourceName":"r","valueType":"binary","mediaType":"image/png","binaryValue":"` + base64.StdEncoding.EncodeToString(image) + `"}`,
	}, ","))).Fate)
	stored := f.events()[0].Readings
	require.True(t, stored[6].Value == string(image))
	stored[6].Value = ""
	require.Equal(t, []event.Reading{
		{Origin: origin, Resource: "r", Type: "Bool", Value: "false"},
		{Origin: origin, Resource: "r", Type: "Float64", Value: "21.5"},
		{Origin: origin, Resource: "r", Type: "String"},
		{Origin: origin, Resource: "r", Type: "String", Kind: event.Null},
		{Origin: origin, Resource: "r", Type: "Int32", Kind: event.Null},
		{Origin: origin, Resource: "r", Type: "ObjectArray", Kind: event.Object, Value: `[{"n":9007199254740993}]`, Tags: `{"a":{"n":18446744073709551615}}`},
		{Origin: origin, Resource: "r", Type: "Binary", Kind: event.Binary, MediaType: "image/png"},
	}, stored)
}

func TestATextAmongNumbersStaysOutOfAggregates(t *testing.T) {
	f := newFixture(t)
	f.send(message(0, reading("r", "Float32", "1.5")), message(1, reading("r", "String", "overflow")), message(2, reading("r", "Float32", "2.5")))
	require.Len(t, f.events(), 3)
	summaries, err := query.New(f.store).Summaries(t.Context(), event.Filter{Span: event.Always})
	require.NoError(t, err)
	require.Len(t, summaries, 1)
	require.EqualValues(t, 2, summaries[0].Count)
	require.Equal(t, "4", summaries[0].Sum.String())
}

func TestOddNamesAndEarlyReadingsAreFound(t *testing.T) {
	f := newFixture(t)
	names := []string{"ai_3:present-value", "ns=2;s=Line/1", "a", "a b", "a+b", "50%", "炉温", "pm2.5", "pm2"}
	early := origin - int64(5*time.Hour)
	for _, name := range names {
		f.send(fmt.Sprintf(`{"deviceName":%q,"origin":%d,"readings":[{"resourceName":%[1]q,"origin":%[3]d}]}`, name, int64(origin), early))
	}
	for _, name := range names {
		filter := event.Filter{Devices: []string{name}, Resources: []string{name}, Span: event.At(early)}
		count, err := query.New(f.store).CountReadings(t.Context(), filter)
		require.NoError(t, err)
		require.EqualValues(t, 1, count, name)
	}
}

func TestWhatCannotBePlacedBecomesADeadLetter(t *testing.T) {
	good := message(0, goodReading)
	for bad, reason := range map[string]string{
		"\x00junk\xff":                   "invalid JSON",
		"":                               "empty",
		`{"payload":{"key":"LogLevel"}}`: "no readings",
		message(1, ""):                   "no readings",
		strings.Replace(good, `"pump"`, `" "`, 1):                                      "no deviceName",
		strings.Replace(good, `"origin"`, `"time"`, 1):                                 "has an origin",
		message(1, goodReading+`,{"value":"1"}`):                                       "reading 2 has no resourceName",
		strings.Replace(good, `"pump"`, `"p`+strings.Repeat("x", wire.MaxName)+`"`, 1): "limit of 1024 bytes",
	} {
		f, g := newFixture(t), group(bad, good)
		g.Items[0].ContentType = "application/json"
		require.Equal(t, []pipeline.Fate{pipeline.DeadLettered, pipeline.Stored}, f.process(g))
		require.Equal(t, pipeline.Refused, f.post(bad).Fate)

		letters := f.letters()
		require.Len(t, letters, 1)
		require.Contains(t, letters[0].Reason, reason)
		require.Equal(t, bad, string(letters[0].Payload))
		require.Equal(t, len(bad), letters[0].Size)
		require.Equal(t, "edgex/events/x", letters[0].Topic)
		require.Equal(t, "application/json", letters[0].ContentType)
		require.WithinDuration(t, time.Now(), letters[0].Time, time.Minute)
	}
}

func TestADamagedLetterIsAnError(t *testing.T) {
	f := newFixture(t)
	f.send("")
	require.NoError(t, f.store.DeadLetters().Scan(0, func(id uint64, value []byte) bool {
		for n := range value {
			_, err := pipeline.ParseLetter(id, value[:n])
			require.Error(t, err)
		}
		return true
	}))
}

func TestAPostIsRefusedForWhatTheBusLetsPass(t *testing.T) {
	good := message(0, `{"id":"`+strings.Repeat("0", 32)+`","origin":5,"deviceName":"other","resourceName":"r","valueType":"String"}`)
	require.Equal(t, pipeline.Stored, newFixture(t).post(good).Fate)
	for reason, change := range map[string][2]string{
		`deviceName "fan" differs`:  {`"pump"`, `"fan"`},
		`profileName "Fan" differs`: {`"Pump"`, `"Fan"`},
		`sourceName "all" differs`:  {`"flow"`, `"all"`},
		`id "" is not a UUID`:       {eventID, ""},
		`id "e-1" is not a UUID`:    {eventID, "e-1"},
		"event has no origin":       {fmt.Sprint(int64(origin)), "0"},
		`reading 1: id "r-1"`:       {strings.Repeat("0", 32), "r-1"},
	} {
		f, body := newFixture(t), strings.Replace(good, change[0], change[1], 1)
		require.ErrorContains(t, f.post(body).Reason, reason)
		require.Empty(t, f.events())
		require.Equal(t, []pipeline.Fate{pipeline.Stored}, f.send(body))
	}
}
