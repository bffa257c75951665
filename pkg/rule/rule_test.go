package rule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/rule"
)

const toCelsius = `{"name": "c", "device": "oven-*", "resource": "temp", "set": {"value": "(value - 32) / 1.8", "units": "'C'"}}`

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestSet(t *testing.T) {
	for _, c := range [][3]string{
		{`"value": "(value - 32) / 1.8", "units": "'C'"`, "t Float32 1.000000e+02", `t Float32 37.77778 C {"value":"1.000000e+02","units":""}`},
		{`"value": "value * 1e6"`, "t Float32 25", `t Float32 25000000 {"value":"25"}`},
		{`"value": "value / 10"`, "t Int16 210", `t Int16 21 {"value":"210"}`},
		{`"value": "value / 10"`, "t Int16 215", `t Float64 21.5 {"value":"215","valueType":"Int16"}`},
		{`"value": "value / 10", "valueType": "int8"`, "t Int16 215", `t Int8 22 {"value":"215","valueType":"Int16"}`},
		{`"valueType": "'Float64'"`, "t Int16 7", `t Float64 7 {"valueType":"Int16"}`},
		{`"value": "-value"`, "t Uint8 5", `t Int64 -5 {"value":"5","valueType":"Uint8"}`},
		{`"value": "value * 1e30"`, "t Float32 1e30", `t Float64 1.0000000000000001e+60 {"value":"1e30","valueType":"Float32"}`},
		{`"value": "value * 1e-30"`, "t Float32 1e-30", `t Float64 1e-60 {"value":"1e-30","valueType":"Float32"}`},
		{`"value": "round(value)"`, "t Float64 -0.2", `t Float64 0 {"value":"-0.2"}`},
		{`"value": "value * 1000000007 % 1000"`, "t Uint32 4294967295", `t Uint32 65 {"value":"4294967295"}`},
		{`"value": "value * 1000000007 - (value * 1000000007 - 1)"`, "t Uint32 4294967295", `t Uint32 1 {"value":"4294967295"}`},
		{`"value": "value - 1"`, "t Uint64 18446744073709551615", `t Uint64 18446744073709551614 {"value":"18446744073709551615"}`},
		{`"value": "value + 1"`, "t Int64 9223372036854775807", `t Uint64 9223372036854775808 {"value":"9223372036854775807","valueType":"Int64"}`},
		{`"value": "max(value, 0)"`, "t Int64 9007199254740993", `t Int64 9007199254740993`},
		{`"units": "'Wh'"`, "t Uint64 18446744073709551615", `t Uint64 18446744073709551615 Wh {"units":""}`},
		{`"value": "min(value, 100)"`, "t Float64 2.150000e+01", `t Float64 2.150000e+01`},
		{`"value": "value > 0", "valueType": "Bool"`, "t Int8 1", `t Bool true {"value":"1","valueType":"Int8"}`},
		{`"value": "value == 'off' ? 0 : value"`, "t Int8 off", `t Int8 0 {"value":"off"}`},
		{`"value": "value ?? 0"`, "t Int8 null", `t Int8 0 {"value":null}`},
		{`"value": "value == -1 ? nil : value"`, "t Int8 -1", `t Int8 {"value":"-1"}`},
		{`"value": "value.a", "valueType": "Uint64"`, `t Object {"a":18446744073709551615}`,
			`t Uint64 18446744073709551615 {"objectValue":{"a":18446744073709551615},"valueType":"Object"}`},
		{`"value": "filter(value, # > 1)"`, "t Int8Array [1,2,3]", `t Int8Array [2, 3] {"value":"[1,2,3]"}`},
		{`"value": "split(value, ';')", "valueType": "StringArray"`, "t String a;b", `t StringArray ["a","b"] {"value":"a;b","valueType":"String"}`},
		{`"resource": "upper(resource)", "tags": {"b": "device", "a": "1"}`, "t Binary xyz", `T Binary xyz {"a":1,"b":"oven-1"} {"resourceName":"t","tags":{}}`},
		{`"origin": "origin - 1"`, "t Int8 1", `t Int8 1 {"origin":1700000000000000000}`},
	} {
		r := newRig(t, `{"name": "a", "set": {`+c[0]+`}}`)
		r.send(at(0, c[1]))
		require.Equal(t, []string{c[2]}, r.stored(), "%s: %s", c[0], r.counts("a").LastError)
	}
}

func TestARuleThatFailsFlagsTheReadingAndChangesNothing(t *testing.T) {
	r := newRig(t, `{"name": "a", "check": "true"}`)
	for i, c := range [][3]string{
		{`"check": "value > 0", "onFail": "drop"`, "t String a", "check: line 1, column 7: invalid operation"},
		{`"check": "value", "onFail": "drop"`, "t Int8 1", "not true or false"},
		{`"when": "value > 0", "check": "false", "onFail": "drop"`, "t String a", "when: "},
		{`"set": {"value": "value / 0"}`, "t Float64 1", "+Inf does not fit"},
		{`"set": {"value": "sqrt(value)"}`, "t Int8 -1", "NaN does not fit"},
		{`"set": {"value": "value * 2", "valueType": "Int8"}`, "t Int8 100", "200 does not fit valueType Int8"},
		{`"set": {"value": "value * 1.5", "valueType": "Int64"}`, "t Int64 9007199254740993", "does not fit"},
		{`"set": {"value": "'a'"}`, "t Int8 1", "text does not fit valueType Int8"},
		{`"set": {"value": "[1, 0.5]"}`, "t Int8Array []", "0.5 does not fit"},
		{`"set": {"value": "[1]"}`, "t StringArray []", "1 does not fit valueType String"},
		{`"set": {"value": "{a: 1/0}"}`, "t Object {}", "+Inf"},
		{`"set": {"value": "[value]"}`, "t Object " + nested(63), "nested deeper"},
		{`"set": {"value": "[]"}`, "t Object " + nested(64), "nested deeper"},
		{`"set": {"value": "'a'"}`, "t Binary a", "binary"},
		{`"set": {"value": "replace(value, 'a', value)"}`, "t String " + strings.Repeat("a", 400), "would add more"},
		{`"set": {"value": "value - previous"}`, "t Int8 1", "lacking"},
		{`"set": {"value": "'b'", "units": "value"}`, "t String " + strings.Repeat("a", 1025), "set.units: "},
		{`"set": {"value": "2", "units": "value"}`, "t Int8 1", "not text"},
		{`"set": {"resource": "' '"}`, "t Int8 1", "empty"},
		{`"set": {"origin": "origin * 1000"}`, "t Int8 1", "no time"},
		{`"set": {"origin": "0"}`, "t Int8 1", "no time"},
		{`"set": {"origin": "value"}`, "t String 17", "no time"},
		{`"set": {"tags": {"a": "value"}}`, "t Float64 NaN", "set.tags: a: the result is NaN"},
		{`"derive": {"resource": "'d'", "value": "value / 0"}`, "t Int8 1", "derive.value"},
		{`"schema": {}`, `t Object ["` + strings.Repeat("a", 1<<20) + `"]`, "larger than"},
	} {
		require.NoError(t, r.Update(parse(t, `{"name": "a", `+c[0]+`}`)), c[0])
		e := at(i, c[1])
		e.Device = fmt.Sprint("device-", i)
		r.send(e)
		e.Readings[0].Flags = "rule-error:a"
		require.Equal(t, e.Readings, r.events()[i].Readings, c[0])
		require.Contains(t, r.counts("a").LastError, c[2], c[0])
		require.EqualValues(t, i+1, r.counts("a").Errors)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	r := newRig(t)
	doubling := `"d0": {}`
	for i := range 20 {
		doubling += fmt.Sprintf(`, "d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i+1, i)
	}
	for text, want := range map[string]string{
		`"name": "a,b", "check": "true"`:                          "name: ",
		`"name": "", "check": "true"`:                             "name: ",
		`"device": "x"`:                                           "needs a check",
		`"check": "value >"`:                                      "check: line 1, column 7",
		`"check": "true", "when": "1"`:                            "when: line 1, column 1: the expression must give true or false",
		`"check": "true", "onFail": "reject"`:                     "onFail: must be",
		`"set": {"units": "'C'"}, "onFail": "drop"`:               "no meaning",
		`"set": {"units": "C"}`:                                   "set.units: line 1, column 1: C is no variable or function; text goes in quotes",
		`"set": {"units": "1"}`:                                   "must give text",
		`"set": {}`:                                               "sets nothing",
		`"set": {"tags": {"a": ""}}`:                              "set.tags.a: ",
		`"set": {"valueType": "Binary"}`:                          "set.valueType: ",
		`"derive": {"value": "1"}`:                                "needs a resource",
		`"check": "true", "derive": {}`:                           "of its own",
		`"schema": 5`:                                             "schema: ",
		`"schema": {"properties": {"a": {"type": "float"}}}`:      "schema.properties.a.type: ",
		`"schema": {"items": {"requierd": []}}`:                   "schema.items.requierd: is no keyword",
		`"schema": {"pattern": "("}`:                              "missing closing",
		`"schema": {"allOf": [null]}`:                             "schema.allOf.0",
		`"schema": {"$schema": "draft-04"}`:                       "$schema",
		`"schema": {"$ref": "other.json"}`:                        "must name a part of this schema",
		`"schema": {"$ref": "#"}`:                                 "must name a part of this schema",
		`"schema": {"$defs": {"a": {"$ref": "#/$defs/a"}}}`:       "refers to itself",
		`"schema": {"$defs": {` + doubling + `}, "type": "null"}`: "limit of 1000 parts",
	} {
		err := r.Create(parse(t, `{"name": "a", `+text+`}`))
		require.ErrorAs(t, err, new(*rule.InvalidError), text)
		require.ErrorContains(t, err, want, text)
	}
	require.Empty(t, r.List())
}

func TestSchema(t *testing.T) {
	r := newRig(t, `{"name": "shape", "onFail": "deadletter", "schema": {"type": "object", "required": ["x"],
		"properties": {"x": {"$ref": "#/$defs/small"}}, "$defs": {"small": {"type": "integer", "maximum": 9}}}}`)
	r.send(at(0, `a Object {"x":1,"n":18446744073709551615}`, `b Object {"x":10}`), at(1, `c Object {}`), at(2, "d Int8 1"))
	require.Equal(t, []string{`a Object {"x":1,"n":18446744073709551615}`}, r.stored())
	require.Equal(t, rule.Counts{Matched: 4, Passed: 1, Failed: 3}, r.counts("shape"))
	require.Regexp(t, "^rule shape: b: .*/properties/x.*maximum", r.letters()[0].Reason)
}

func TestRulesSeeWhatEarlierOnesLeft(t *testing.T) {
	r := newRig(t,
		`{"name": "early", "resource": "volts", "check": "false", "onFail": "drop"}`,
		`{"name": "rename", "resource": "mV", "set": {"resource": "'volts'", "value": "value / 1000"}}`,
		`{"name": "sane", "resource": "amps", "check": "value < 100"}`,
		`{"name": "power", "profile": "Ov*", "derive": {"resource": "'watts'", "value": "readings.volts * readings.amps", "units": "'W'"}}`,
		`{"name": "kilo", "resource": "watts", "when": "value > 1000", "set": {"value": "value / 1000", "units": "'kW'"}}`,
		`{"name": "twice", "resource": "amps", "derive": {"resource": "resource + '2'", "value": "value * 2"}}`,
		`{"name": "other", "profile": "Pump", "check": "false"}`)
	r.send(at(0, "amps Int8 10", "mV Int32 230000"), at(1, "amps Int8 100", "mV Int32 1000"), at(2, "mV Int32 2000"))
	require.Equal(t, []string{
		"amps Int8 10", `volts Int32 230 {"value":"230000","resourceName":"mV"}`,
		`watts Float64 2.3 kW {"derivedBy":"power","value":"2300","units":"W"}`, `amps2 Float64 20 {"derivedBy":"twice"}`,
		"amps Int8 100 rule:sane", `volts Int32 1 {"value":"1000","resourceName":"mV"}`, `amps2 Float64 200 rule:sane {"derivedBy":"twice"}`,
		`volts Int32 2 {"value":"2000","resourceName":"mV"}`,
	}, r.stored())
	require.Equal(t, rule.Counts{Matched: 1, Passed: 1}, r.counts("power"))
}

func TestTagsThatARuleDoesNotSetKeepTheirText(t *testing.T) {
	r, e := newRig(t, `{"name": "a", "set": {"tags": {"gone": "nil", "m": "tags.m + 1", "new": "'x'"}}}`), temp(0, "1")
	e.Readings[0].Tags = `{"z":1.50,"gone":1,"m":9007199254740993}`
	r.send(e)
	require.Equal(t, []string{`temp Float64 1 {"z":1.50,"m":9007199254740994,"new":"x"} {"tags":` + e.Readings[0].Tags + "}"}, r.stored())
}

func TestRulesThatFeedEachOtherAreBounded(t *testing.T) {
	r := newRig(t)
	for i := range 30 {
		require.NoError(t, r.Create(parse(t, fmt.Sprintf(`{"name": "d%d", "derive": {"resource": "'x'", "value": "value"}}`, i))))
	}
	require.Equal(t, []pipeline.Fate{pipeline.Stored}, r.send(temp(0, "1")))
	require.Less(t, len(r.events()[0].Readings), 300)
	require.Contains(t, r.counts("d29").LastError, "would add more")
}

func TestWhatRulesHaveChangedIsNotChangedAgain(t *testing.T) {
	rules := []string{toCelsius, `{"name": "d", "resource": "fan", "derive": {"resource": "'rpm'", "value": "value * 60"}}`}
	first, second := newRig(t, rules...), newRig(t, rules...)
	first.send(at(0, "temp Float64 212", "fan Int8 2"))
	second.process(groupOf(pipeline.Input{History: true}, first.events()...))
	require.Equal(t, "100 2 120", second.values())
	require.Equal(t, first.stored(), second.stored())

	second.process(groupOf(pipeline.Input{History: true, Restored: true}, temp(1, "212")))
	second.process(groupOf(pipeline.Input{History: true}, temp(2, "32")))
	require.Equal(t, "100 2 120 212 0", second.values())
}

func TestADeadLetterHoldsTheReadingAsItArrived(t *testing.T) {
	r := newRig(t, toCelsius, `{"name": "cool", "resource": "temp", "check": "value < 50", "onFail": "deadletter"}`)
	r.send(at(0, "temp Float64 212", "fan Int8 2"))
	posted := temp(1, "392")
	posted.ID = "5d0c7a52-8f3e-4b61-9c27-1e4a6b8d0f13"
	address := &pipeline.Address{Profile: posted.Profile, Device: posted.Device, Source: posted.Source}
	require.Equal(t, []pipeline.Fate{pipeline.DeadLettered}, r.process(groupOf(pipeline.Input{Posted: address}, posted)))
	require.Equal(t, "rule cool: temp: value < 50 does not hold", r.letters()[0].Reason)

	require.NoError(t, r.Enable("cool", false))
	for _, letter := range r.letters() {
		require.NotContains(t, string(letter.Payload), "original")
		r.process(groupOf(pipeline.Input{Payload: letter.Payload, History: true, Replayed: &letter}, []*event.Event{nil}...))
	}
	require.Equal(t, "2 100 200", r.values())
}

func TestALetterWithNoContextIsNotStoredUnchecked(t *testing.T) {
	r := newRig(t, `{"name": "near", "resource": "temp", "check": "value < readings.setpoint + 50", "onFail": "deadletter"}`)
	r.send(at(0, "temp Float64 900", "setpoint Float64 200"))
	letter := r.letters()[0]
	letter.Context = nil
	replay := func() {
		r.process(groupOf(pipeline.Input{Payload: letter.Payload, History: true, Replayed: &letter}, []*event.Event{nil}...))
	}
	replay()
	require.Equal(t, "200", r.values())
	require.NoError(t, r.Enable("near", false))
	replay()
	require.Equal(t, "200 900", r.values())
}
