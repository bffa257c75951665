package retention_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// gateway is a store and its keeper, on clocks that the test sets.
type gateway struct {
	*testing.T
	*retention.Keeper
	store         *store.Store
	storeSettings store.Settings
	settings      retention.Settings
	followers     retention.Followers

	wall    time.Time
	running time.Duration
	sent    int
}

func newGateway(t *testing.T, settings retention.Settings, tweaks ...func(*gateway)) *gateway {
	settings.Interval = time.Second
	g := &gateway{T: t, storeSettings: storetest.Settings(t.TempDir()), settings: settings, wall: time.Unix(1_700_000_000, 0)}
	for _, tweak := range tweaks {
		tweak(g)
	}
	if g.store == nil {
		g.store = storetest.OpenWith(t, g.storeSettings)
	}
	g.boot()
	return g
}

// boot starts another keeper. Without a Close before it, that is a power cut for the last one.
func (g *gateway) boot() {
	var err error
	g.Keeper, err = retention.New(g.store, g.settings, g.followers, func() (time.Time, time.Duration) { return g.wall, g.running }, logger.NewMockClient())
	require.NoError(g, err)
}

func (g *gateway) restart() {
	require.NoError(g, g.Close())
	require.NoError(g, g.store.Check(context.Background()))
	require.NoError(g, g.store.Close())
	g.store = storetest.OpenWith(g.T, g.storeSettings)
	g.boot()
}

func (g *gateway) pass(d time.Duration) { g.wall, g.running = g.wall.Add(d), g.running+d }

// step lets a long purge finish too.
func (g *gateway) step() {
	g.Helper()
	for before := (retention.Status{MaxSize: -1}); before != g.Status(); {
		before = g.Status()
		require.NoError(g, g.Step(context.Background()))
	}
}

func (g *gateway) run(d time.Duration) { g.Helper(); g.pass(d); g.step() }

// runInSteps takes a step after each part of the time.
func (g *gateway) runInSteps(d, part time.Duration) {
	g.Helper()
	for range d / part {
		g.run(part)
	}
}

// event makes an event with one number for each resource.
func (g *gateway) event(device string, origin int64, resources ...string) *event.Event {
	g.sent++
	e := &event.Event{ID: fmt.Sprint("e", g.sent), Device: device, Origin: origin}
	for _, resource := range resources {
		e.Readings = append(e.Readings, event.Reading{Origin: origin, Resource: resource, Type: "Int64", Value: strconv.Itoa(g.sent)})
	}
	return e
}

func (g *gateway) commit(events ...*event.Event) []store.Outcome {
	outcomes, err := g.store.Commit(events)
	require.NoError(g, err)
	return outcomes
}

// send commits an event that is stamped by the wall clock.
func (g *gateway) send(device string) {
	g.commit(g.event(device, g.wall.UnixNano(), "t"))
	g.step()
}

func (g *gateway) raw() storetest.Model {
	events, err := storetest.ReadAll(g.store, store.FollowLimits{Events: 20_000, Bytes: 64 << 20})
	require.NoError(g, err)
	return events
}

func (g *gateway) devices() (names []string) {
	for _, e := range g.raw() {
		names = append(names, e.Device)
	}
	return names
}

// totals sums up readings by series and bucket.
type totals map[bucketName]event.Summary

type bucketName struct {
	device, resource string
	start            int64
}

func bucketOf(device, resource string, origin int64, tier rollup.Tier) bucketName {
	return bucketName{device, resource, time.Unix(0, origin).Truncate(time.Duration(tier.Width())).Unix()}
}

func (all totals) merge(name bucketName, s event.Summary) {
	merged := all[name]
	merged.Merge(s)
	all[name] = merged
}

func (all totals) add(events storetest.Model, tier rollup.Tier) totals {
	for _, e := range events {
		for _, r := range e.Readings {
			s := event.Summary{Skipped: 1}
			if n, ok := r.Number(); ok {
				s = event.Summary{Count: 1, Min: n, Max: n, Sum: n, First: n, Last: n, FirstAt: r.Origin, LastAt: r.Origin}
			}
			if class, _ := event.ClassOf(r.Type); class != event.Other {
				all.merge(bucketOf(e.Device, r.Resource, r.Origin, tier), s)
			}
		}
	}
	return all
}

// rollups reads the given tiers, by the buckets of the last.
func (g *gateway) rollups(tiers ...rollup.Tier) totals {
	view, err := g.store.Tables()
	require.NoError(g, err)
	defer view.Close()
	list, err := view.RolledSeries(event.Filter{Span: event.Always})
	require.NoError(g, err)
	all := totals{}
	for _, series := range list {
		var count int64
		for _, tier := range tiers {
			require.NoError(g, view.EachRollup(series.Device, series.Resource, tier, event.Always, func(buckets []rollup.Bucket) error {
				for _, b := range buckets {
					all.merge(bucketOf(series.Device, series.Resource, b.Start, tiers[len(tiers)-1]), b.Summary)
					count += b.Count + b.Skipped
				}
				return nil
			}))
		}
		if len(tiers) == 2 {
			require.Equal(g, count, series.Count)
		}
	}
	return all
}

// everything sums up the raw readings and the rollups, by the hour.
func (g *gateway) everything() totals {
	return g.rollups(rollup.Minutes, rollup.Hours).add(g.raw(), rollup.Hours)
}

// requireTotals leaves out First and Last unless asked, since readings that share an origin may expire in any order.
func requireTotals(t testing.TB, want, got totals, ends bool) {
	t.Helper()
	require.Len(t, got, len(want))
	for name, w := range want {
		g := got[name]
		require.Equal(t, []int64{w.Count, w.Skipped, w.FirstAt, w.LastAt}, []int64{g.Count, g.Skipped, g.FirstAt, g.LastAt}, name)
		require.Equal(t, []int{0, 0}, []int{w.Min.Compare(g.Min), w.Max.Compare(g.Max)}, name)
		if size := max(1, w.Max.Float64(), -w.Min.Float64()); w.Sum.IsFloat() || g.Sum.IsFloat() {
			require.InDelta(t, w.Sum.Float64(), g.Sum.Float64(), size*1e-9, name)
		} else {
			require.Equal(t, w.Sum, g.Sum, name)
		}
		if ends {
			require.Equal(t, []event.Number{w.First, w.Last}, []event.Number{g.First, g.Last}, name)
		}
	}
}

// archived returns the lines of every file in dir, all of which must be whole and named.
func archived(t testing.TB, dir string) (lines []string) {
	entries, _ := os.ReadDir(dir) // there is none until something expires
	for _, entry := range entries {
		require.Regexp(t, `^\d{4}-\d\d-\d\d_\d{4}-\d\d-\d\d_\w{8}\.jsonl\.gz(\.enc)?$`, entry.Name())
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		var zipped io.Reader = file
		if filepath.Ext(entry.Name()) == ".enc" {
			zipped, err = storetest.Key("store").ReadParts(file)
			require.NoError(t, err)
		}
		unzipped, err := gzip.NewReader(zipped)
		require.NoError(t, err)
		text, err := io.ReadAll(unzipped)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		lines = append(lines, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...)
	}
	return lines
}

func lineOf(e *event.Event) string { return string(wire.AppendEvent(nil, e, false)) }

func linesOf(events storetest.Model) (lines []string) {
	for _, e := range events {
		lines = append(lines, lineOf(e))
	}
	return lines
}
