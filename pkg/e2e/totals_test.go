package e2e_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// pumpEvents is two hours of a pump that starts twice a minute, with a meter that sometimes reads 0.
func pumpEvents(start time.Time) (events []*event.Event) {
	for i := range 720 {
		origin := start.Add(time.Duration(i) * 10 * time.Second).UnixNano()
		energy := 1000 + i
		if i%100 == 51 {
			energy = 0
		}
		events = append(events, &event.Event{
			ID: uuid.NewString(), Device: "pump", Profile: "Pump", Source: "all", Origin: origin,
			Readings: []event.Reading{
				{Resource: "energy", Type: "Int64", Origin: origin, Value: strconv.Itoa(energy)},
				{Resource: "running", Type: "Bool", Origin: origin, Value: strconv.FormatBool(i%3 == 1)},
			},
		})
	}
	return events
}

func TestEnergyRunHoursAndStartsOutlastTheirReadings(t *testing.T) {
	t.Parallel()
	service := e2e.Start(t)
	service.Stop()
	start := time.Now().Add(-48 * time.Hour).Truncate(time.Hour)
	s := storetest.OpenWith(t, storetest.Settings(service.StoreDir()))
	_, err := s.Commit(pumpEvents(start))
	require.NoError(t, err)
	require.NoError(t, s.Close())

	service.Settings = append(service.Settings, "HISTORIAN_RETENTION_MAXAGE=1ms", "HISTORIAN_RETENTION_INTERVAL=10ms",
		"HISTORIAN_RETENTION_ROLLUPS_ENABLED=true")
	require.NoError(t, service.Start())
	e2e.Await(t, func() error {
		if left := service.Count("/api/v3/reading/count"); left > 0 {
			return fmt.Errorf("%d readings are left", left)
		}
		return nil
	})

	var answer struct {
		Series []struct{ Increase, Integral, Starts []float64 }
	}
	service.Get(fmt.Sprintf("/api/v3/aggregate?func=increase,integral,starts&start=%d&end=%d",
		start.UnixNano(), start.Add(2*time.Hour).UnixNano()), &answer)
	require.Len(t, answer.Series, 2)
	energy, running := answer.Series[0], answer.Series[1]
	require.Equal(t, []float64{240}, running.Starts)
	require.InDelta(t, 2.0/3, running.Integral[0], 1e-9)
	require.Equal(t, []float64{719}, energy.Increase)
}
