package wire_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/requests"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func randomDTO(t *testing.T, random *rand.Rand) dtos.Event {
	text := func() string {
		pieces := []string{"pump", "-7", " ", "/", `"`, `\`, "<&>", "炉温", "\n", "\u2028", "😀", "50%", "\x00"}
		s := "n"
		for range random.IntN(5) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	tags := func() dtos.Tags {
		if random.IntN(3) > 0 {
			return nil
		}
		return dtos.Tags{text(): text(), "deep": object{"list": []any{random.IntN(1000), true, nil, 0.25}}}
	}
	dto := dtos.NewEvent(text(), text(), text())
	dto.Origin, dto.Tags = random.Int64()|1, tags()
	for range 1 + random.IntN(6) {
		values := []struct {
			valueType string
			value     any
		}{
			{"Float64", random.NormFloat64()}, {"Float32", random.Float32()}, {"Uint64", random.Uint64()}, {"Int64", -random.Int64()},
			{"Bool", random.IntN(2) == 0}, {"String", text()}, {"Int16Array", []int16{1, -2}}, {"StringArray", []string{text(), text()}},
		}
		switch i := random.IntN(len(values) + 2); i - len(values) {
		case 0:
			dto.AddBinaryReading(text(), []byte(text()+"\xff"+fmt.Sprint(random.Perm(random.IntN(60)))), "image/png")
		case 1:
			dto.AddObjectReading(text(), object{text(): []any{text(), object{"n": random.IntN(9)}}})
		default:
			require.NoError(t, dto.AddSimpleReading(text(), values[i].valueType, values[i].value))
		}
		r := &dto.Readings[len(dto.Readings)-1]
		r.Origin, r.Tags = random.Int64()|1, tags()
		if random.IntN(3) == 0 {
			r.Id, r.Units, r.DeviceName, r.ProfileName = "", text(), text(), text()
		}
	}
	return dto
}

// shown is what EdgeX's client makes of our answer.
func shown(t *testing.T, e *event.Event) (dto dtos.Event) {
	require.NoError(t, json.Unmarshal(wire.AppendEvent(nil, e, false), &dto))
	return dto
}

func TestAgreesWithTheContracts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for range 1000 {
		request := requests.NewAddEventRequest(randomDTO(t, random))
		asJSON, err := json.Marshal(request)
		require.NoError(t, err)
		asCBOR, err := cbor.Marshal(request)
		require.NoError(t, err)
		var want, viaCBOR requests.AddEventRequest
		require.NoError(t, json.Unmarshal(asJSON, &want))
		require.NoError(t, cbor.Unmarshal(asCBOR, &viaCBOR))

		for _, payload := range [][]byte{asJSON, asCBOR} {
			message, err := json.Marshal(types.MessageEnvelope{Payload: payload})
			require.NoError(t, err)
			require.Equal(t, want.Event, shown(t, decode(t, string(message))))
		}
		for _, dto := range []dtos.Event{want.Event, viaCBOR.Event} {
			marshalled, err := wire.MarshalDTO(dto)
			require.NoError(t, err)
			e, err := wire.Decode(marshalled)
			require.NoError(t, err)
			require.Equal(t, want.Event, shown(t, e))
		}

		var envelope types.MessageEnvelope
		var republished requests.AddEventRequest
		require.NoError(t, json.Unmarshal(wire.AppendEnvelope(nil, "c", wire.AppendRequest(nil, decode(t, string(asJSON)))), &envelope))
		require.NoError(t, json.Unmarshal(envelope.Payload, &republished))
		require.Equal(t, want.Event, republished.Event)
	}
}
