package wire_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	pumpOrigin = 1790000000987654321
	pumpID     = "5d0c7a52-8f3e-4b61-9c27-1e4a6b8d0f13"
	flowID     = "a3b1c9e7-2d4f-4a86-b0c5-7f9e1d3b5a24"

	pumpEvent = `{"apiVersion":"v3","id":"` + pumpID + `","deviceName":"pump-7","profileName":"Pump","sourceName":"flow",` +
		`"origin":1790000000987654321,"readings":[{"id":"` + flowID + `","origin":1790000000987654321,"deviceName":"pump-7",` +
		`"resourceName":"flow","profileName":"Pump","valueType":"Float32","units":"l/s","value":"4.250000e+00"}]}`
	pumpRequest = `{"apiVersion":"v3","requestId":"r-1","event":` + pumpEvent + `}`
)

func pump() *event.Event {
	return &event.Event{ID: pumpID, Device: "pump-7", Profile: "Pump", Source: "flow", Origin: pumpOrigin, Readings: []event.Reading{
		{ID: flowID, Origin: pumpOrigin, Resource: "flow", Type: "Float32", Units: "l/s", Value: "4.250000e+00"},
	}}
}

type object = map[string]any

func pumpMap() object {
	return object{"apiVersion": "v3", "event": object{
		"id": pumpID, "deviceName": "pump-7", "profileName": "Pump", "sourceName": "flow", "origin": int64(pumpOrigin),
		"readings": []object{{
			"id": flowID, "origin": int64(pumpOrigin), "deviceName": "pump-7", "resourceName": "flow",
			"profileName": "Pump", "valueType": "Float32", "units": "l/s", "value": "4.250000e+00",
		}},
	}}
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func toCBOR(t testing.TB, v any) string {
	data, err := cbor.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func decode(t testing.TB, message string) *event.Event {
	t.Helper()
	e, err := wire.Decode([]byte(message))
	require.NoError(t, err)
	return e
}

// pumpForms holds one event in every form that a bus carries.
func pumpForms(t testing.TB) map[string]string {
	envelope := func(payload, contentType string) string {
		return `{"apiVersion":"v3","receivedTopic":"","correlationID":"c","requestID":"","errorCode":0,"payload":` + payload + `,"contentType":"` + contentType + `"}`
	}
	return map[string]string{
		"bare event":            pumpEvent,
		"bare request":          pumpRequest,
		"3.1 envelope":          envelope(`"`+b64(pumpRequest)+`"`, "application/json"),
		"3.1 around an event":   envelope(`"`+b64(pumpEvent)+`"`, "application/json"),
		"3.1 around CBOR":       envelope(`"`+b64(toCBOR(t, pumpMap()))+`"`, "application/cbor"),
		"wrong content type":    envelope(`"`+b64(pumpRequest)+`"`, "application/cbor"),
		"escaped base64":        envelope(`"`+strings.ReplaceAll(b64(pumpRequest), "e", `\u0065`)+`"`, "application/json"),
		"4.0 envelope":          envelope(pumpRequest, "application/json"),
		"4.0 around an event":   envelope(pumpEvent, "application/json"),
		"CBOR request":          toCBOR(t, pumpMap()),
		"self-described CBOR":   "\xd9\xd9\xf7" + toCBOR(t, pumpMap()),
		"CBOR envelope":         toCBOR(t, object{"payload": pumpMap(), "contentType": "application/cbor"}),
		"CBOR envelope, bytes":  toCBOR(t, object{"payload": []byte(pumpRequest)}),
		"2.x envelope":          `{"ReceivedTopic":"","CorrelationID":"c","Payload":"` + b64(strings.ReplaceAll(pumpRequest, "v3", "v2")) + `","ContentType":"application/json"}`,
		"2.x empty fields":      strings.Replace(pumpRequest, `"value"`, `"binaryValue":null,"mediaType":"","tags":null,"value"`, 1),
		"NATS headers":          "NATS/1.0\r\nContent-Type: application/json\r\n\r\n" + pumpRequest,
		"byte order mark":       "\ufeff" + pumpRequest + "\r\n",
		"white space":           strings.NewReplacer(",", " ,\n\t", `":`, "\" : ", "{", "{ ", "}", " }", "[", "[ ").Replace(pumpRequest),
		"letter case":           strings.NewReplacer(`"event"`, `"Event"`, `"id"`, `"ID"`, `"deviceName"`, `"DEVICENAME"`, `"readings"`, `"Readings"`, `"value"`, `"Value"`).Replace(pumpRequest),
		"escaped keys":          strings.ReplaceAll(pumpRequest, `"origin"`, `"\u006frigin"`),
		"origin as text":        strings.ReplaceAll(pumpRequest, "1790000000987654321", `"1790000000987654321"`),
		"origin with exponent":  strings.ReplaceAll(pumpRequest, "1790000000987654321", `1.790000000987654321e18`),
		"written by ourselves":  string(wire.AppendEnvelope(nil, "c", wire.AppendRequest(nil, pump()))),
		"keys in another order": `{"readings":[{"value":"4.250000e+00","units":"l/s","valueType":"Float32","profileName":"Pump","resourceName":"flow","deviceName":"pump-7","origin":1790000000987654321,"id":"` + flowID + `"}],"origin":1790000000987654321,"sourceName":"flow","profileName":"Pump","deviceName":"pump-7","id":"` + pumpID + `"}`,
	}
}

func TestEveryFormGivesTheSameEvent(t *testing.T) {
	for name, message := range pumpForms(t) {
		t.Run(name, func(t *testing.T) { require.Equal(t, pump(), decode(t, message)) })
	}
}

// TestOutsideSamples also reads the sample messages that lie beside the checkout, if any do.
func TestOutsideSamples(t *testing.T) {
	paths, err := filepath.Glob("../../../shared/edgex/wire/*-*")
	require.NoError(t, err)
	t.Logf("%d samples", len(paths))
	for _, path := range paths {
		message, err := os.ReadFile(path)
		require.NoError(t, err)
		e := decode(t, string(message))
		if strings.Contains(path, "keeper") {
			require.Empty(t, e.Readings, path)
			continue
		}
		require.Equal(t, "boiler-01", e.Device, path)
		require.Equal(t, int64(1700000000123456789), e.Origin, path)
		require.NotEmpty(t, e.Readings[0].Type, path)
		require.Equal(t, strings.Contains(path, "null"), e.Readings[0].Value == "", path)
		require.Equal(t, e, decode(t, string(wire.AppendEvent(nil, e, false))), path)
	}
}
