package wire

import (
	"encoding/json"
	"fmt"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/fxamacker/cbor/v2"
)

// MarshalDTO turns the SDK's event into a message for Decode. Equal events give equal bytes.
func MarshalDTO(dto dtos.Event) ([]byte, error) {
	if message, err := json.Marshal(dto); err == nil {
		return message, nil
	}
	// Tags and objects that came as CBOR hold maps and floats that encoding/json refuses.
	mode, err := cbor.EncOptions{Sort: cbor.SortCanonical}.EncMode()
	if err != nil {
		return nil, err
	}
	message, err := mode.Marshal(dto)
	if err != nil {
		return nil, fmt.Errorf("event %s can be written neither as JSON nor as CBOR: %w", dto.Id, err)
	}
	return message, nil
}
