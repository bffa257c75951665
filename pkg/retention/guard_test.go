package retention_test

import (
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
)

// guarded is a gateway with 100 days of readings, one a day from each of two devices.
type guarded struct {
	*gateway
	guard   *retention.Guard
	inDoubt bool
}

func newGuarded(t *testing.T, settings retention.Settings) *guarded {
	settings.ChangeDelay = day
	g := &guarded{gateway: newGateway(t, settings)}
	for range 100 {
		g.commit(g.event("oven", g.wall.UnixNano(), "t"), g.event("meter", g.wall.UnixNano(), "kWh"))
		g.step()
		g.pass(day)
	}
	g.startGuard()
	return g
}

func (g *guarded) startGuard() {
	var err error
	now := func() (time.Time, time.Duration) { return g.wall, g.running }
	g.guard, err = retention.NewGuard(g.store, g.settings, func() bool { return g.inDoubt }, now, logger.NewMockClient())
	require.NoError(g, err)
	g.Update(g.guard.Cautious())
	g.step()
	g.wait(0)
}

func (g *guarded) wait(d time.Duration) {
	g.pass(d)
	settings, err := g.guard.Step(g.Context())
	require.NoError(g, err)
	g.Update(settings)
	g.step()
}

func (g *guarded) change(edit func(*retention.Settings)) {
	edit(&g.settings)
	g.guard.Update(g.settings)
	g.wait(0)
}

func TestSlipWaitsADayOfRunningAcrossRestarts(t *testing.T) {
	g := newGuarded(t, retention.Settings{})
	g.change(func(s *retention.Settings) { s.MaxAge = 12 * time.Minute })
	require.Equal(t, &retention.Held{Loss: "100% of the readings", Until: g.wall.Add(day).UTC()}, g.guard.Held())
	g.wait(20 * time.Hour)

	g.wall = g.wall.Add(7 * day) // switched off, or a step of the clock
	g.restart()
	g.startGuard()
	g.change(func(s *retention.Settings) { s.Interval = 2 * time.Second })
	g.wait(3 * time.Hour)
	require.Len(t, g.raw(), 200)
	g.wait(time.Hour)
	require.Nil(t, g.guard.Held())
	require.Empty(t, g.raw())
}

func TestUndoneSlipRemovesNothing(t *testing.T) {
	g := newGuarded(t, retention.Settings{MaxAge: year})
	g.change(func(s *retention.Settings) { s.MaxAge = 12 * time.Minute })
	g.wait(23 * time.Hour)
	g.change(func(s *retention.Settings) { s.MaxAge = 10 * time.Minute })
	g.wait(23 * time.Hour)
	require.NotNil(t, g.guard.Held(), "another change waits anew")
	g.change(func(s *retention.Settings) { s.MaxAge = year })
	g.wait(2 * day)
	require.Nil(t, g.guard.Held())
	require.Len(t, g.raw(), 200)
}

// The user may have tried to undo the slip with a value that was refused, or while the provider was away.
func TestWaitStandsStillWhileTheSettingsAreInDoubt(t *testing.T) {
	g := newGuarded(t, retention.Settings{})
	g.change(func(s *retention.Settings) { s.MaxAge = 12 * time.Minute })
	g.inDoubt = true
	g.wait(2 * day)
	require.Len(t, g.raw(), 200)
	g.inDoubt = false
	g.wait(day)
	require.Empty(t, g.raw())
}

func TestWhichChangesWait(t *testing.T) {
	override := func(device event.Pattern, age time.Duration) map[string]retention.Override {
		return map[string]retention.Override{"one": {Device: device, MaxAge: age}}
	}
	for name, c := range map[string]struct {
		before retention.Settings
		change func(*retention.Settings)
		loss   string
		left   int
	}{
		"a trim":     {change: func(s *retention.Settings) { s.MaxAge = 80 * day }, left: 160},
		"a deep cut": {change: func(s *retention.Settings) { s.MaxAge = 20 * day }, loss: "81% of the readings", left: 200},
		"no delay":   {change: func(s *retention.Settings) { s.MaxAge, s.ChangeDelay = time.Minute, 0 }},
		"a wide override": {
			change: func(s *retention.Settings) { s.Overrides = override("*", time.Minute) },
			loss:   "100% of the readings", left: 200,
		},
		"an override is removed": {
			before: retention.Settings{MaxAge: time.Hour, Overrides: override("*e*", 0)},
			change: func(s *retention.Settings) { s.Overrides = nil },
			loss:   "100% of the readings", left: 200,
		},
		"the age of hours": {
			before: retention.Settings{MaxAge: time.Hour, Rollups: retention.Rollups{Enabled: true, MinuteAge: time.Hour}},
			change: func(s *retention.Settings) { s.Rollups.HourAge = 12 * time.Hour },
			loss:   "100% of the rollups",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t, c.before)
			everything := g.everything()
			g.change(c.change)
			require.InDelta(t, c.left, len(g.raw()), 4)
			if c.loss == "" {
				require.Nil(t, g.guard.Held())
				return
			}
			require.Equal(t, c.loss, g.guard.Held().Loss)
			require.Len(t, g.everything(), len(everything))
		})
	}
}

func TestSmallerSizeWaits(t *testing.T) {
	g := newGuarded(t, retention.Settings{MaxSize: 64 << 30})
	g.change(func(s *retention.Settings) { s.MaxSize = 64 << 20 })
	require.Nil(t, g.guard.Held(), "the folder fits")
	g.change(func(s *retention.Settings) { s.MaxSize = g.store.FolderSize() / 4 })
	require.Contains(t, g.guard.Held().Loss, "% of the data folder")
	require.EqualValues(t, 64<<20, g.Status().MaxSize)
}
