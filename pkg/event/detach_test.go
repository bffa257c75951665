package event_test

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Going by reflection, it also covers fields that are added later.
func TestDetachCopiesEveryText(t *testing.T) {
	e := &event.Event{Readings: make([]event.Reading, 1)}
	for _, holder := range []any{e, &e.Readings[0]} {
		for field, value := range reflect.ValueOf(holder).Elem().Fields() {
			if value.Kind() == reflect.String {
				message := []byte("sent")
				value.SetString(unsafe.String(&message[0], len(message)))
				e.Detach()
				clear(message)
				require.Equal(t, "sent", value.String(), field.Name)
				value.SetString("")
			}
		}
	}
}
