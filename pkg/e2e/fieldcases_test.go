package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// origin has more digits than a float64 holds.
const origin int64 = 1700000000123456789

type object = map[string]any

// field is one case's view of a shared service. Its events come from a device of its own.
type field struct {
	apitest.Client
	t       *testing.T
	broker  *e2e.Broker
	service *e2e.Service
	device  string
}

// TestFieldCases sends what real devices send, over Mosquitto.
func TestFieldCases(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, "HISTORIAN_INGEST_FLUSHINTERVAL=10ms")
	for name, run := range map[string]func(field){
		"wire-forms":       field.wireForms,
		"values":           field.values,
		"changing-type":    field.changingType,
		"bad-value":        field.badValue,
		"type-spelling":    field.typeSpelling,
		"names":            field.names,
		"sparse-reading":   field.sparseReading,
		"nested-values":    field.nestedValues,
		"equal-origins":    field.equalOrigins,
		"coarse-origins":   field.coarseOrigins,
		"reading-long-ago": field.readingLongAgo,
		"images":           field.images,
	} {
		t.Run(name, func(t *testing.T) { run(field{apitest.Client{T: t, URL: service.URL}, t, broker, service, name}) })
	}
}

// send publishes messages, and waits until each is stored.
func (f field) send(messages ...string) {
	want := f.service.Status().Counters
	want.Received, want.Stored = want.Received+len(messages), want.Stored+len(messages)
	for _, message := range messages {
		f.broker.SendRaw([]byte(message))
	}
	require.Equal(f.t, want, f.service.AwaitReceived(want.Received))
}

// event is a bare event. Each reading is given as the members of its object.
func (f field) event(at int64, readings ...string) string {
	return fmt.Sprintf(`{"apiVersion":"v3","id":%q,"deviceName":%q,"profileName":"p","sourceName":"s","origin":%d,"readings":[{%s}]}`,
		uuid.NewString(), f.device, at, strings.Join(readings, "},{"))
}

func reading(resource, valueType, value string) string {
	return fmt.Sprintf(`"resourceName":%q,"valueType":%q,"value":%s`, resource, valueType, value)
}

// readings lists the device's readings, oldest first. The suffix may go on with the path.
func (f field) readings(suffix, parameters string) []object {
	var page struct{ Readings []object }
	f.Get("reading/device/name/"+url.PathEscape(f.device)+suffix+"?order=asc&limit=-1&"+parameters, &page)
	return page.Readings
}

func column(rows []object, name string) []any {
	values := []any{}
	for _, row := range rows {
		values = append(values, row[name])
	}
	return values
}

func (f field) wireForms() {
	asJSON := func(v any) []byte { text, err := json.Marshal(v); require.NoError(f.t, err); return text }
	asCBOR := func(v any) []byte { data, err := cbor.Marshal(v); require.NoError(f.t, err); return data }
	request := func(e object) object { return object{"apiVersion": "v3", "requestId": uuid.NewString(), "event": e} }
	envelope := func(contentType string, payload any) object {
		return object{"apiVersion": "v3", "correlationID": uuid.NewString(), "errorCode": 0, "contentType": "application/" + contentType, "payload": payload}
	}
	forms := map[string]func(e, r object) []byte{
		"3.1":             func(e, _ object) []byte { return asJSON(envelope("json", asJSON(request(e)))) },
		"3.1, CBOR":       func(e, _ object) []byte { return asJSON(envelope("cbor", asCBOR(request(e)))) },
		"3.1, no request": func(e, _ object) []byte { return asJSON(envelope("json", asJSON(e))) },
		"4.0":             func(e, _ object) []byte { return asJSON(envelope("json", request(e))) },
		"4.0, CBOR":       func(e, _ object) []byte { return asCBOR(envelope("cbor", request(e))) },
		"NATS body":       func(e, _ object) []byte { return asJSON(request(e)) },
		"bare event":      func(e, _ object) []byte { return asJSON(e) },
		"2.x": func(e, _ object) []byte {
			e["apiVersion"] = "v2"
			return asJSON(object{"apiVersion": "v2", "ContentType": "application/json", "Payload": asJSON(object{"apiVersion": "v2", "event": e})})
		},
		"2.x, no version": func(e, _ object) []byte {
			delete(e, "apiVersion")
			return asJSON(object{"ContentType": "application/json", "Payload": asJSON(object{"event": e})})
		},
		"4.0, optimized": func(e, r object) []byte {
			for _, name := range []string{"deviceName", "profileName", "origin", "resourceName"} {
				delete(r, name)
			}
			return asJSON(envelope("json", request(e)))
		},
	}
	for name, form := range forms {
		r := object{"origin": origin, "deviceName": f.device, "profileName": "p", "resourceName": "temp", "valueType": "Float64", "value": "2.150000e+01", "quality": "good"}
		e := object{"apiVersion": "v3", "id": uuid.NewString(), "deviceName": f.device, "profileName": "p", "sourceName": "temp", "origin": origin, "readings": []object{r}, "site": "north"}
		var want, got struct{ Event object }
		decoder := json.NewDecoder(strings.NewReader(string(asJSON(object{"event": e}))))
		decoder.UseNumber()
		require.NoError(f.t, decoder.Decode(&want))
		f.send(string(form(e, r)))
		f.Get(fmt.Sprint("event/id/", e["id"]), &got)
		require.Equal(f.t, want, got, name)
	}
}

func (f field) values() {
	var readings []string
	var want []any
	add := func(valueType, sent string, back any) {
		readings, want = append(readings, reading("r"+valueType, valueType, sent)), append(want, back)
	}
	for _, text := range []string{"50", "1000", "-0", "2.150000e+01", "2.15e+01", "23.5", "23.50", "NaN", "+Inf"} {
		add("Float64", `"`+text+`"`, text)
	}
	for _, text := range []string{`[1, 2]`, `[1,2]`, `["1","2"]`, `[]`, ``} {
		add("Int32Array", fmt.Sprintf("%q", text), text)
	}
	add("Int32", `"-0"`, "-0")
	add("Uint64", `"18446744073709551615"`, "18446744073709551615")
	add("Uint64", `18446744073709551615`, "18446744073709551615")
	add("Bool", `false`, "false")
	add("Float64", `21.5`, "21.5")
	add("Int32Array", `[1,2]`, "[1,2]")
	add("String", `""`, "")
	add("String", `null`, nil)
	add("Int32", `null,"binaryValue":null,"objectValue":null`, nil)
	readings, want = append(readings, `"resourceName":"absent","valueType":"String"`), append(want, nil)

	f.send(f.event(origin, readings...))
	require.Equal(f.t, want, column(f.readings("", ""), "value"))
}

func (f field) changingType() {
	f.send(
		f.event(origin, reading("level", "Float32", `"1.5"`)),
		f.event(origin+1, reading("level", "String", `"overflow"`)),
		f.event(origin+2, reading("level", "Float32", `"2.5"`)),
	)
	require.Equal(f.t, []any{"Float32", "String", "Float32"}, column(f.readings("/resourceName/level", ""), "valueType"))
	require.Equal(f.t, []any{json.Number("2")}, column(f.readings("", "aggregateFunc=COUNT"), "value"))
	require.Equal(f.t, []any{json.Number("4")}, column(f.readings("", "aggregateFunc=SUM"), "value"))
}

func (f field) badValue() {
	f.send(f.event(origin, reading("a", "Int32", `"1"`), reading("b", "Int32", `"abc"`), reading("c", "Int32", `"3"`)))
	rows := f.readings("", "")
	require.Equal(f.t, []any{"1", "abc", "3"}, column(rows, "value"))
	require.NotContains(f.t, rows[0], "flags")
	require.NotEmpty(f.t, rows[1]["flags"])
	require.NotContains(f.t, rows[2], "flags")
}

func (f field) typeSpelling() {
	f.send(f.event(origin, reading("r", "float64", `"1.5"`)))
	require.Equal(f.t, []any{"Float64"}, column(f.readings("", ""), "valueType"))
}

func (f field) names() {
	names := []string{"ai_3:present-value", "ns=2;s=Line/1", "a b", "a+b", "50%", "a%20b", "炉温", "pm2.5", "pm2", "..", "count"}
	for _, name := range names {
		f.device = name
		f.send(f.event(origin, reading(name, "String", fmt.Sprintf("%q", name))))
	}
	for _, name := range names {
		device, resource := "/device/name/"+url.PathEscape(name), "/resourceName/"+url.PathEscape(name)
		span := fmt.Sprintf("/start/%d/end/%d", origin, origin)
		for _, path := range []string{device, resource, device + resource, device + span, resource + span, device + resource + span} {
			var page struct{ Readings []object }
			f.Get("reading"+path, &page)
			require.Equal(f.t, []any{name}, column(page.Readings, "value"), path)
		}
		var page struct{ Events []object }
		f.Get("event"+device, &page)
		require.Equal(f.t, []any{name}, column(page.Events, "deviceName"))
		require.Equal(f.t, 1, f.service.Count("event/count"+device))
		require.Equal(f.t, 1, f.service.Count("reading/count"+device))

		before := f.service.Count("event/count")
		f.Call(http.MethodDelete, "event"+device, "").Expect(http.StatusAccepted)
		require.Zero(f.t, f.service.Count("event/count"+device))
		require.Equal(f.t, before-1, f.service.Count("event/count"))
	}
}

func (f field) sparseReading() {
	f.send(f.event(origin, reading("r", "Int8", `"1"`)))
	require.Equal(f.t, []object{{
		"deviceName": f.device, "profileName": "p", "origin": json.Number(fmt.Sprint(origin)), "resourceName": "r", "valueType": "Int8", "value": "1",
	}}, f.readings("", ""))
}

func (f field) nestedValues() {
	const nested = `{"serial":18446744073709551615,"at":{"path":[1.10,-9223372036854775807,null,"é"]}}`
	e := f.event(origin,
		`"resourceName":"o","valueType":"Object","objectValue":`+nested+`,"tags":`+nested,
		`"resourceName":"l","valueType":"ObjectArray","objectValue":[`+nested+`]`)
	f.send(`{"tags":` + nested + "," + e[1:])
	var page struct {
		Events []struct {
			Tags     json.RawMessage
			Readings []struct{ Tags, ObjectValue json.RawMessage }
		}
	}
	f.Get("event/device/name/"+f.device, &page)
	got := page.Events[0]
	require.Equal(f.t, nested, string(got.Tags))
	require.Equal(f.t, nested, string(got.Readings[0].Tags))
	require.Equal(f.t, nested, string(got.Readings[0].ObjectValue))
	require.Equal(f.t, "["+nested+"]", string(got.Readings[1].ObjectValue))
}

func (f field) equalOrigins() {
	f.send(f.event(origin, reading("r", "Int8", `"1"`)), f.event(origin, reading("r", "Int8", `"1"`)))
	require.Len(f.t, f.readings("/resourceName/r", ""), 2)
}

func (f field) coarseOrigins() {
	for _, at := range []int64{origin / 1e9, origin / 1e6} {
		f.device = fmt.Sprint("clock-", at)
		f.send(f.event(at, reading("r", "Int8", `"1"`)))
		require.Equal(f.t, []any{json.Number(fmt.Sprint(at))}, column(f.readings("", ""), "origin"))
		require.Contains(f.t, string(f.Call(http.MethodGet, "status", "").Body), f.device)
	}
}

func (f field) readingLongAgo() {
	const earlier = origin - 5*3600e9
	f.send(f.event(origin, reading("r", "Int8", `"1"`)+fmt.Sprint(`,"origin":`, earlier)))
	require.Len(f.t, f.readings(fmt.Sprintf("/start/%d/end/%d", earlier, earlier), ""), 1)
	require.Empty(f.t, f.readings(fmt.Sprintf("/start/%d/end/%d", earlier+1, origin), ""))
}

func (f field) images() {
	const size = 10_000_000
	var want, got []string
	random, image := rand.NewChaCha8([32]byte{}), make([]byte, size)
	for i := range int64(query.MaxPageBytes/size + 2) {
		_, _ = random.Read(image)
		want = append(want, base64.StdEncoding.EncodeToString(image))
		f.send(f.event(origin+i, `"resourceName":"photo","valueType":"Binary","mediaType":"image/jpeg","binaryValue":"`+want[i]+`"`))
	}
	for cursor := ""; len(got) == 0 || cursor != ""; {
		var page struct {
			Readings []struct{ BinaryValue string }
			Next     string
		}
		f.Get("reading/device/name/"+f.device+"?order=asc&cursor="+url.QueryEscape(cursor), &page)
		require.NotEmpty(f.t, page.Readings)
		require.Less(f.t, len(page.Readings), len(want), "the page ends at its byte limit")
		for _, r := range page.Readings {
			got = append(got, r.BinaryValue)
		}
		cursor = page.Next
	}
	require.True(f.t, slices.Equal(want, got), "the images differ")
}
