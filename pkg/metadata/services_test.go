package metadata

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func (f *fixture) setService(adminState string) {
	const form = `{"name": "modbus", "adminState": %q, "modified": %d}`
	f.server.services = []string{fmt.Sprintf(form, adminState, f.clock.UnixMilli())}
}

func TestALockedServiceLocksItsDevices(t *testing.T) {
	f := newFixture(t)
	ofModbus := fmt.Sprintf(`, "serviceName": "modbus", "modified": %d`, f.clock.UnixMilli())
	f.server.set(mixer("its", ofModbus), mixer("locked", ofModbus+locked), mixer("other", `, "serviceName": "opcua"`))
	f.setService("UNLOCKED")
	f.mustSync()

	lockedAt := f.pass(time.Hour)
	f.setService("LOCKED")
	f.pass(time.Minute)
	f.mustSync()
	require.True(t, f.catalog.Device("its").Locked)
	require.Equal(t, lockedAt, f.catalog.Device("its").GoneSince)
	require.False(t, f.catalog.Device("other").Locked)
	f.requireSaved()

	// Neither a change to the device nor a list of services that fails unlocks it.
	f.tell("update", mixer("its", ofModbus), f.pass(time.Minute))
	f.restart()
	f.tell("update", mixer("its", ofModbus), f.pass(time.Minute))
	f.server.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		fails := strings.Contains(r.URL.Path, "deviceservice")
		if fails {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return fails
	}
	require.Contains(t, f.trySync(), "deviceservice")
	require.True(t, f.catalog.Device("its").Locked)
	f.server.intercept = nil
	f.mustSync()

	unlockedAt := f.pass(time.Hour)
	f.setService("UNLOCKED")
	f.pass(time.Minute)
	f.mustSync()
	require.Equal(t, []event.Span{{Start: lockedAt, End: unlockedAt - 1}}, f.catalog.Device("its").Absences)
	require.True(t, f.catalog.Device("locked").Locked)
}
