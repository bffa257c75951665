package forward_test

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// damagedStore holds 2,000 events of a meter, in a table of which much has been overwritten.
func damagedStore(t *testing.T) *store.Store {
	settings := storetest.Settings(t.TempDir())
	s := storetest.OpenWith(t, settings)
	var events []*event.Event
	for n := range int64(2000) {
		var noise [4]byte
		_, _ = rand.Read(noise[:])
		value := float64(noise[0]) + float64(noise[1])/7 + float64(noise[2])/1013
		events = append(events, eventOf("meter", epoch+n*1e9, float("kWh", value), text("note", rand.Text())))
	}
	_, err := s.Commit(events)
	require.NoError(t, err)
	require.NoError(t, s.Settle())
	require.NoError(t, s.Close())
	require.NoError(t, storetest.OpenWith(t, settings).Close()) // which moves the journal into a table

	tables, err := filepath.Glob(filepath.Join(settings.Dir, "*.ldb"))
	require.NoError(t, err)
	for _, path := range tables {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		if len(data) > 50<<10 {
			copy(data[len(data)/8:], bytes.Repeat([]byte{0x55}, len(data)/2))
			require.NoError(t, os.WriteFile(path, data, 0o600))
		}
	}
	s, err = store.Open(settings, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestADamagedBlockStopsOnlyItself(t *testing.T) {
	for name, interval := range map[string]time.Duration{"readings": 0, "aggregates": time.Hour} {
		t.Run(name, func(t *testing.T) {
			damaged, r, target := damagedStore(t), newRig(t), newSink(t)
			r.Close()
			r.store = damaged
			r.open()
			r.commit(reading("temp"))
			target.Interval = interval
			r.forward(target.Settings)
			require.Positive(t, r.awaitSent().SetAside)
			require.Regexp(t, `\btemp`, target.take())
			entry := r.setAside()[0]
			require.Equal(t, "meter", entry.Device)
			require.Contains(t, entry.Reason, "damaged")
		})
	}
}
