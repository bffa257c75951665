package expression

import (
	"encoding/json"
	"errors"

	"github.com/go-faster/jx"
)

// storedMemory is a Memory as JSON, with every digit of its values.
type storedMemory struct {
	Value        json.RawMessage `json:"value"`
	Origin       int64           `json:"origin"`
	Since        int64           `json:"since"`
	Passed       json.RawMessage `json:"passed"`
	PassedOrigin int64           `json:"passedOrigin"`
}

// MarshalJSON fails on a value that JSON cannot hold.
func (m Memory) MarshalJSON() ([]byte, error) {
	value, valueErr := AppendJSON(nil, m.Value)
	passed, passedErr := AppendJSON(nil, m.Passed)
	if err := errors.Join(valueErr, passedErr); err != nil {
		return nil, err
	}
	return json.Marshal(storedMemory{value, m.Origin, m.Since, passed, m.PassedOrigin})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (m *Memory) UnmarshalJSON(text []byte) error {
	var stored storedMemory
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	value, valueErr := decode(jx.DecodeBytes(stored.Value))
	passed, passedErr := decode(jx.DecodeBytes(stored.Passed))
	*m = Memory{value, stored.Origin, stored.Since, passed, stored.PassedOrigin}
	return errors.Join(valueErr, passedErr)
}
