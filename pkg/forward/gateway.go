package forward

import (
	"errors"

	"github.com/edgehistorian/app-historian/pkg/store"
)

// MadeUpGateway returns the name that this gateway has unless the settings give it one.
// It stores the name if no forwarder has yet, so that it lasts.
func (m *Manager) MadeUpGateway() string {
	err := m.Store.Update(func(t *store.Tx) error {
		_, err := t.Get(gatewayTable, gatewayKey)
		if errors.Is(err, store.ErrNotFound) {
			t.Put(gatewayTable, gatewayKey, []byte(m.madeUpGateway))
			return nil
		}
		return err
	})
	if err != nil {
		m.Log.Warnf("The gateway's name %q is not stored, and may change at the next start: %v", m.madeUpGateway, err)
	}
	return m.madeUpGateway
}
