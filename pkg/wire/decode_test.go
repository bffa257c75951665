package wire_test

import (
	"encoding/json"
	"math"
	"math/big"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func withReading(fields string) string {
	return `{"deviceName":"d","profileName":"p","origin":5,"readings":[{` + fields + `}]}`
}

var readingCases = map[string]event.Reading{
	`"value":"-0"`:                      {Value: "-0"},
	`"value":"23.50"`:                   {Value: "23.50"},
	`"value":""`:                        {},
	`"value":false`:                     {Value: "false"},
	`"value":21.50`:                     {Value: "21.50"},
	`"value":18446744073709551615`:      {Value: "18446744073709551615"},
	`"value":[1, 9007199254740993]`:     {Value: "[1, 9007199254740993]"},
	`"value":"[\"1\",\"2\"]"`:           {Value: `["1","2"]`},
	`"value":"炉温 \u00b0\n\ud83d\ude00"`: {Value: "炉温 °\n😀"},
	`"value":"\ud800 \u0000"`:           {Value: "\ufffd \x00"},
	"\"value\":\"\xb0C\"":               {Value: "\ufffdC"},
	`"value":null`:                      {Kind: event.Null},
	``:                                  {Kind: event.Null},
	`"value":null,"binaryValue":null,"objectValue":null`: {Kind: event.Null},

	`"binaryValue":"AP8=","mediaType":"a/b","value":""`:  {Kind: event.Binary, Value: "\x00\xff", MediaType: "a/b"},
	`"valueType":"Binary","binaryValue":""`:              {Kind: event.Binary, Type: "Binary"},
	`"valueType":"Binary","binaryValue":"?"`:             {Type: "Binary", Value: "?"},
	`"binaryValue":"","value":"1"`:                       {Value: "1"},
	`"objectValue":{ "n": [18446744073709551615, 1.0] }`: {Kind: event.Object, Value: `{"n":[18446744073709551615,1.0]}`},
	`"objectValue":[{"a b":1}],"value":""`:               {Kind: event.Object, Value: `[{"a b":1}]`},
	`"value":"1","objectValue":{},"binaryValue":"AA=="`:  {Value: "1", Extra: `{"otherBinaryValue":"AA==","otherObjectValue":{}}`},
	`"valueType":"Object","value":"1","objectValue":2`:   {Type: "Object", Kind: event.Object, Value: "2", Extra: `{"otherValue":"1"}`},

	`"value":"","id":7,"units":null`:                  {ID: "7"},
	`"value":"","origin":-3`:                          {Origin: -3},
	`"value":"","origin":9223372036854775807`:         {Origin: math.MaxInt64},
	`"value":"","deviceName":"d","profileName":"p"`:   {},
	`"value":"","deviceName":"d2","profileName":"p2"`: {Device: "d2", Profile: "p2"},
	`"value":"","tags":{"a":{"b":9007199254740993}}`:  {Tags: `{"a":{"b":9007199254740993}}`},
	`"value":"","tags":{ }`:                           {},
	`"value":"","tags":["a"]`:                         {Extra: `{"otherTags":["a"]}`},
	"\"value\":\"\",\"tags\":{\"\xff\":\"\xfe\"}":     {Tags: "{\"\ufffd\":\"\ufffd\"}"},
	`"Quality":"good","value":"","a\"b":[ 1 ]`:        {Extra: `{"Quality":"good","a\"b":[1]}`},
	`"value":"","flags":["a","b"],"original":{"v":1}`: {Flags: "a,b", Original: `{"v":1}`},
	`"value":"","flags":192,"original":true`:          {Extra: `{"flags":192,"original":true}`},
	`"value":"","flags":["a",1]`:                      {Extra: `{"flags":["a",1]}`},
}

func TestReadingFields(t *testing.T) {
	for fields, want := range readingCases {
		e := decode(t, withReading(fields))
		require.Equal(t, []event.Reading{want}, e.Readings, fields)
		requireLossless(t, e)
	}
}

func requireLossless(t *testing.T, e *event.Event) {
	t.Helper()
	for _, numeric := range []bool{true, false} {
		written := wire.AppendEvent(nil, e, numeric)
		require.True(t, json.Valid(written) && utf8.Valid(written), "%s", written)
		require.NotContains(t, string(written), "\n")
	}
	require.Equal(t, e, decode(t, string(wire.AppendEvent(nil, e, false))))
	require.Equal(t, e, decode(t, string(wire.AppendEnvelope(nil, "c", wire.AppendRequest(nil, e)))))
}

func TestUnknownEventFieldsMayBeNamedLikeWrappers(t *testing.T) {
	for _, extra := range []string{`"site":"x"`, `"payload":"no base64!"`, `"event":"start"`, `"event":{"origin":0.5},"payload":{"readings":[]}`} {
		e := decode(t, `{`+extra+`,`+pumpEvent[1:])
		want := pump()
		want.Extra = "{" + extra + "}"
		require.Equal(t, want, e)
		requireLossless(t, e)
	}
}

func TestCBORValues(t *testing.T) {
	for want, item := range map[string]string{
		"21.5":                   toCBOR(t, 21.5),
		"0.1":                    toCBOR(t, float32(0.1)),
		"1.5":                    "\xf9\x3e\x00",
		"1e+300":                 toCBOR(t, 1e300),
		"NaN":                    toCBOR(t, math.NaN()),
		"+Inf":                   toCBOR(t, math.Inf(1)),
		"true":                   toCBOR(t, true),
		"-9223372036854775808":   toCBOR(t, int64(math.MinInt64)),
		"18446744073709551615":   toCBOR(t, uint64(math.MaxUint64)),
		"1180591620717411303424": toCBOR(t, new(big.Int).Lsh(big.NewInt(1), 70)),
		`[1,null,"AQ=="]`:        toCBOR(t, []any{1, nil, []byte{1}}),
		`{"7":[]}`:               "\xbf\x07\x9f\xff\xff",
		"abc":                    "\x7f\x62ab\x61c\xff",
		"a\ufffd":                "\x62a\xff",
	} {
		e := decode(t, "\xa1\x68readings\x81\xa1\x65value"+item)
		require.Equal(t, want, e.Readings[0].Value)
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func manyReadings(n int) string { return `{"readings":[{}` + strings.Repeat(",{}", n-1) + `]}` }

var badMessages = map[string]string{
	"":                                          "empty",
	"hello":                                     `expected an object at byte 0, found "h"`,
	"[" + pumpEvent + "]":                       "expected an object",
	pumpEvent + "x":                             "expected the end of the message",
	pumpEvent[:100]:                             "it ends where",
	`{"payload":"@@"}`:                          "neither an object nor base64",
	`{"payload":null}`:                          "neither an object nor base64",
	`{"payload":"` + b64("timeout") + `"}`:      "the envelope's payload: invalid JSON",
	`{"event":5}`:                               "expected an event",
	`{"readings":{}}`:                           "expected a list of readings",
	`{"readings":[null]}`:                       "expected a reading",
	withReading(`"value":01`):                   "expected a value",
	withReading(`"value":1.`):                   "expected a value",
	withReading(`"value":NaN`):                  "expected a value",
	withReading(`"value":"1",`):                 "expected a string",
	withReading(`"value":"\x"`):                 "string at byte",
	withReading("\"value\":\"a\nb\""):           "the end of a string",
	withReading(`"id":{}`):                      "expected a string",
	withReading(`"origin":1790000000.25`):       "not a whole number",
	withReading(`"origin":1e999999999`):         "not a whole number",
	withReading(`"origin":"2027-01-01"`):        "not a whole number",
	withReading(`"origin":9223372036854775808`): "fits 64 bits",
	"\xa1\x61a":                                 "ends inside a value",
	"\xa1\x61a\x5b" + strings.Repeat("\xff", 8): "ends inside a value",
	"\xa1\x61a\x9b" + strings.Repeat("\xff", 8): "invalid CBOR",
	"\xa1\x80\x00":                              "map's key",
	"\xa0\x00":                                  "more bytes follow",
}

func TestBadMessagesNameTheCause(t *testing.T) {
	for message, cause := range badMessages {
		_, err := wire.Decode([]byte(message))
		require.ErrorContains(t, err, cause, "%q", message)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for name, message := range pumpForms(t) {
		for n := range len(strings.TrimSpace(message)) {
			_, err := wire.Decode([]byte(message[:n]))
			require.Error(t, err, "%s cut to %d", name, n)
		}
	}
}

func TestLimits(t *testing.T) {
	name := func(n int) string { return withReading(`"resourceName":"` + strings.Repeat("x", n) + `"`) }
	size := func(n int) string { return pumpEvent + strings.Repeat(" ", n-len(pumpEvent)) }
	depth := func(n int) string { return withReading(`"objectValue":` + nested(n)) }
	cborDepth := func(n int) string {
		return "\xa1\x67payload\xa1\x65event\xa1\x68readings\x81\xa1\x6bobjectValue" + strings.Repeat("\x81", n) + "\x01"
	}
	for _, c := range []struct {
		message func(int) string
		limit   int
		cause   string
	}{
		{name, wire.MaxName, "limit of 1024 bytes"},
		{size, wire.MaxSize, "limit of 36 MiB"},
		{depth, wire.MaxDepth, "limit of 64 levels"},
		{cborDepth, wire.MaxDepth, "limit of 64 levels"},
		{manyReadings, wire.MaxReadings, "limit of 100000 readings"},
	} {
		decode(t, c.message(c.limit))
		_, err := wire.Decode([]byte(c.message(c.limit + 1)))
		require.ErrorContains(t, err, c.cause)
	}
}

func TestTinyReadingsTakeBoundedMemory(t *testing.T) {
	message := []byte(manyReadings(5_000_000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := wire.Decode(message)
	runtime.ReadMemStats(&after)
	require.Error(t, err)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func TestNoAllocationForAReading(t *testing.T) {
	e := pumpWith(100)
	message := wire.AppendEnvelope(nil, "c", wire.AppendRequest(nil, e))
	require.LessOrEqual(t, testing.AllocsPerRun(10, func() { _, _ = wire.Decode(message) }), 3.0)
	require.Zero(t, testing.AllocsPerRun(10, func() { message = wire.AppendEvent(message[:0], e, true) }))
}

func FuzzDecode(f *testing.F) {
	for _, message := range pumpForms(f) {
		f.Add([]byte(message))
	}
	for fields := range readingCases {
		f.Add([]byte(withReading(fields)))
	}
	for message := range badMessages {
		f.Add([]byte(message))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		sent := string(message)
		e, err := wire.Decode(message)
		require.Equal(t, sent, string(message))
		if err == nil {
			requireLossless(t, e)
		}
		// As an object's value, the bytes must be judged as encoding/json judges them.
		inner := withReading(`"objectValue":[` + sent + `]`)
		if _, err = wire.Decode([]byte(inner)); json.Valid(message) && err != nil {
			require.ErrorContains(t, err, "limit")
		} else if !json.Valid([]byte(inner)) {
			require.Error(t, err)
		}
	})
}
