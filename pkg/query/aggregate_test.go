package query_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var functionNames = []string{"count", "skipped", "min", "max", "sum", "avg", "first", "last", "stddev", "median", "p0", "p95", "p100", "twavg", "integral"}

func zone(t testing.TB, name string) *time.Location {
	z, err := time.LoadLocation(name)
	require.NoError(t, err)
	return z
}

func functions(t testing.TB, names ...string) (all []query.Function) {
	for _, name := range names {
		f, err := query.ParseFunction(name, time.Hour)
		require.NoError(t, err)
		all = append(all, f)
	}
	return all
}

// meters makes some days of three devices across the end of summer time in
// Berlin, and of October, with gaps, ties, counter resets and bad values.
func meters(r *storetest.Random) (events []*event.Event) {
	for _, device := range storetest.Devices {
		at, energy := time.Date(2021, 10, 29, 7, 0, 0, 0, time.UTC).UnixNano(), uint64(1<<63)
		for i := range 2500 {
			at += storetest.Pick(r, 0, 60e9, 120e9, r.Int64N(300e9)) // some 40 an hour, so that blocks keep hours
			if r.IntN(1200) == 0 {
				at += 9 * 3600e9
			}
			if energy += r.Uint64N(1000); r.IntN(600) == 0 {
				energy = r.Uint64N(50)
			}
			e := &event.Event{ID: fmt.Sprint(i), Device: device, Source: "all", Origin: at, Readings: []event.Reading{
				{Origin: at, Resource: "energy", Type: "Uint64", Value: strconv.FormatUint(energy, 10)},
				{Origin: at, Resource: "on", Type: "Bool", Value: strconv.FormatBool(r.IntN(3) == 0)},
				{Origin: at, Resource: "power", Type: "Float64", Value: fmt.Sprintf("%e", float64(r.IntN(9000)-1000)/100)},
			}}
			switch power := &e.Readings[2]; r.IntN(150) {
			case 0:
				power.Value = "NaN"
			case 1:
				power.Type, power.Value = "String", "overflow"
			case 2:
				power.Flag("doubt")
			}
			events = append(events, e)
		}
	}
	slices.SortStableFunc(events, func(a, b *event.Event) int { return cmp.Compare(a.Origin, b.Origin) })
	return events
}

// sample is a reading as the reference sees it. It has no value if it is left out.
type sample struct {
	at    int64
	value *big.Rat
}

func (s sample) float() float64 {
	f, _ := s.value.Float64()
	return f
}

// plainBucket is the reference: it keeps every value, and uses exact fractions.
type plainBucket struct {
	samples       []sample
	skipped       int64
	area, covered float64
	increase      big.Rat
}

func (b *plainBucket) apply(name string) *big.Rat {
	n, sum, sorted := int64(len(b.samples)), new(big.Rat), slices.Clone(b.samples)
	switch {
	case name == "count":
		return big.NewRat(n, 1)
	case name == "skipped":
		return big.NewRat(b.skipped, 1)
	case name == "twavg" && b.covered > 0:
		return sum.SetFloat64(b.area / b.covered)
	case name == "integral" && (n > 0 || b.covered > 0):
		return sum.SetFloat64(b.area / 3600e9)
	case name == "increase":
		return &b.increase
	case n == 0 || name == "stddev" && n == 1:
		return nil
	case name == "first" || name == "last":
		slices.SortStableFunc(sorted, func(x, y sample) int { return cmp.Compare(x.at, y.at) })
		return map[string]sample{"first": sorted[0], "last": sorted[n-1]}[name].value
	case name == "sum" || name == "avg" || name == "twavg" || name == "stddev":
		for _, s := range sorted {
			sum.Add(sum, s.value)
		}
		mean, squares := new(big.Rat).Quo(sum, big.NewRat(n, 1)), 0.0
		if name != "stddev" {
			return map[string]*big.Rat{"sum": sum, "avg": mean, "twavg": mean}[name]
		}
		for _, s := range sorted {
			squares += math.Pow(s.float()-sample{value: mean}.float(), 2)
		}
		return sum.SetFloat64(math.Sqrt(squares / float64(n-1)))
	}
	slices.SortFunc(sorted, func(x, y sample) int { return x.value.Cmp(y.value) })
	if name == "median" {
		return sum.Quo(sum.Add(sorted[(n-1)/2].value, sorted[n/2].value), big.NewRat(2, 1))
	}
	return sorted[map[string]int64{"min": 0, "p0": 0, "p95": (95*n+99)/100 - 1, "p100": n - 1, "max": n - 1}[name]].value
}

// plainSeries adds one whole series, which reports on change, to buckets. bucketOf gives a bucket's start and the next one's.
func plainSeries(buckets map[int64]*plainBucket, rows []query.Row, q query.Aggregation, bucketOf func(int64) (int64, int64)) {
	bucket := func(at int64) *plainBucket {
		start, _ := bucketOf(at)
		buckets[start] = cmp.Or(buckets[start], new(plainBucket))
		return buckets[start]
	}
	hold := func(from, to sample) {
		level := func(at int64) float64 {
			if !q.Linear || to.value == nil {
				return from.float()
			}
			return from.float() + (to.float()-from.float())*float64(at-from.at)/float64(to.at-from.at)
		}
		for at, end := max(from.at, q.Start), min(to.at-1, q.End)+1; at < end; {
			_, next := bucketOf(at)
			next = min(next, end)
			b := bucket(at)
			b.area, b.covered, at = b.area+float64(next-at)*(level(at)+level(next))/2, b.covered+float64(next-at), next
		}
	}
	var previous, highest sample
	for _, row := range rows {
		now := sample{at: row.Reading.Origin}
		if n, ok := row.Reading.Number(); ok {
			now.value, _ = new(big.Rat).SetString(n.String())
		}
		if previous.value != nil && (q.MaxGap == 0 || now.at-previous.at <= int64(q.MaxGap)) {
			hold(previous, now)
		}
		previous = now
		rise := new(big.Rat)
		switch {
		case now.value == nil:
		case highest.value == nil:
			highest = now
		case now.value.Cmp(highest.value) >= 0:
			rise, highest = rise.Sub(now.value, highest.value), now
		case now.float() < highest.float()/2: // a restart; a smaller fall is a late reading that shares its origin
			rise, highest = now.value, now
		}
		switch {
		case !q.Has(now.at):
		case now.value == nil:
			bucket(now.at).skipped++
		default:
			b := bucket(now.at)
			b.samples = append(b.samples, now)
			b.increase.Add(&b.increase, rise)
		}
	}
	if previous.value != nil && q.End != event.Always.End && q.MaxGap == 0 {
		hold(previous, sample{at: q.End + 1})
	}
}

func TestEveryFunctionAgreesWithAPlainReference(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	fixed := func(length time.Duration) func(int64) (int64, int64) {
		return func(at int64) (int64, int64) { return at - at%int64(length), at - at%int64(length) + int64(length) }
	}
	intervals := []struct {
		query.Interval
		plain func(int64) (int64, int64)
	}{
		{query.Interval{}, func(int64) (int64, int64) { return math.MinInt64, math.MaxInt64 }},
		{query.Every(7*time.Minute, 0, nil), fixed(7 * time.Minute)},
		{query.Every(time.Hour, 0, berlin), fixed(time.Hour)},
		{query.Every(24*time.Hour, 0, berlin), func(at int64) (int64, int64) {
			y, m, d := time.Unix(0, at).In(berlin).Date()
			return time.Date(y, m, d, 0, 0, 0, 0, berlin).UnixNano(), time.Date(y, m, d+1, 0, 0, 0, 0, berlin).UnixNano()
		}},
		{query.Every(24*time.Hour, 0, zone(t, "Asia/Kolkata")), func(at int64) (int64, int64) {
			from, to := fixed(24 * time.Hour)(at + 330*60e9)
			return from - 330*60e9, to - 330*60e9
		}},
		{query.Months(1, berlin), func(at int64) (int64, int64) {
			y, m, _ := time.Unix(0, at).In(berlin).Date()
			return time.Date(y, m, 1, 0, 0, 0, 0, berlin).UnixNano(), time.Date(y, m+1, 1, 0, 0, 0, 0, berlin).UnixNano()
		}},
	}
	for seed := range storetest.Cases(uint64(4)) {
		r, settings := storetest.NewRandom(seed, 0), storetest.Settings(t.TempDir())
		settings.SegmentSize = []int64{20 << 10, 64 << 20}[seed%2]
		s, events := storetest.OpenWith(t, settings), meters(r)
		first, last := events[0].Origin, events[len(events)-1].Origin
		for range 20 * seed { // some come late
			i := r.IntN(len(events))
			j := min(i+r.IntN(2000), len(events)-1)
			events[i], events[j] = events[j], events[i]
		}
		for batch := range slices.Chunk(events, 1000) {
			_, err := s.Commit(batch)
			require.NoError(t, err)
		}
		if seed < 3 {
			require.NoError(t, s.Settle())
		}
		for round := range 36 {
			interval, names := intervals[round%len(intervals)], functionNames
			if round >= 12 {
				names = names[:8] // block headers can answer these
			}
			if round >= 21 {
				names = [][]string{{"count", "skipped", "sum"}, {"avg", "stddev"}}[round%7%2] // in any order
			}
			if round >= 30 {
				names = [][]string{{"min"}, {"max"}, {"min", "max"}}[round%3] // and can rule blocks out for these
			}
			q := query.Aggregation{
				Filter:   event.Filter{Span: event.Always, Resources: []string{storetest.Pick(r, "energy", "on", "power", "power")}},
				Interval: interval.Interval, Functions: functions(t, names...),
				Combine: r.IntN(2) == 0 || round >= 30, Linear: r.IntN(2) == 0, MaxGap: storetest.Pick(r, 0, time.Hour),
			}
			q.Sampling = meaning.OnChange
			if len(names) == len(functionNames) && q.Resources[0] != "power" && q.MaxGap == 0 {
				names = append(slices.Clip(names), "increase")
				q.Functions = functions(t, names...)
			}
			if r.IntN(3) > 0 {
				q.Start = first + r.Int64N((last-first)/2)
				q.End = q.Start + r.Int64N(last-first)
				if r.IntN(2) == 0 {
					q.Start, q.End = q.Start-q.Start%3600e9, q.End-q.End%3600e9+3600e9-1
				}
			}
			t.Run(fmt.Sprintf("seed %d round %d", seed, round), func(t *testing.T) { requireAggregate(t, s, events, q, names, interval.plain) })
		}
	}
}

func requireAggregate(t *testing.T, s *store.Store, model storetest.Model, q query.Aggregation, names []string, bucketOf func(int64) (int64, int64)) {
	want := map[string]map[int64]*plainBucket{}
	for _, device := range storetest.Devices {
		group := map[bool]string{false: device}[q.Combine]
		if want[group] == nil {
			want[group] = map[int64]*plainBucket{}
		}
		plainSeries(want[group], rowsOf(model, event.Filter{Devices: []string{device}, Resources: q.Resources, Span: event.Always}), q, bucketOf)
	}
	for _, buckets := range want {
		maps.DeleteFunc(buckets, func(_ int64, b *plainBucket) bool {
			return !slices.Contains(names, "twavg") && b.samples == nil && b.skipped == 0
		})
	}
	maps.DeleteFunc(want, func(_ string, buckets map[int64]*plainBucket) bool { return len(buckets) == 0 })
	require.NoError(t, query.New(s).Aggregate(t.Context(), q, func(g *query.Group) error {
		starts := slices.Sorted(maps.Keys(want[g.Device]))
		require.Equal(t, len(starts), len(g.Buckets))
		for i, start := range starts {
			b := &g.Buckets[i]
			require.Equal(t, start, b.Start)
			for j, name := range names {
				expected := want[g.Device][start].apply(name)
				got, ok := q.Functions[j].Of(b)
				switch require.Equal(t, expected != nil, ok, name); {
				case ok && got.IsFloat():
					value := sample{value: expected}.float()
					require.InDelta(t, value, got.Float64(), 1e-9*(1+math.Abs(value))+1e-12*math.Abs(b.Max.Float64()), name)
				case ok:
					require.Equal(t, expected.RatString(), got.String(), name)
				}
				require.False(t, ok && got.IsFloat() && g.Resource != "power" && slices.Contains([]string{"sum", "max", "p95", "increase"}, name), name)
			}
		}
		delete(want, g.Device)
		return nil
	}))
	require.Empty(t, want)
}

func TestIntervalsPartitionTime(t *testing.T) {
	// These change their clocks at midnight, by half an hour, or by a whole day.
	for _, name := range []string{"Europe/Berlin", "America/Havana", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kathmandu"} {
		z := zone(t, name)
		for _, in := range []query.Interval{query.Every(time.Hour, 0, z), query.Every(150*time.Minute, 0, z), query.Every(24*time.Hour, 0, z), query.Months(3, z)} {
			for b := in.At(1_293_840_000e9); b.Start < 1_357_000_000e9; {
				next := in.At(b.End + 1)
				if next.Start != b.End+1 || in.At(b.End) != b || in.At(b.Start/2+b.End/2+1) != b {
					t.Fatalf("%s %+v: %v is followed by %v", name, in, b, next)
				}
				b = next
			}
			require.True(t, in.At(math.MinInt64).Has(math.MinInt64) && in.At(math.MaxInt64).Has(math.MaxInt64))
		}
	}
	days := query.Every(24*time.Hour, 0, zone(t, "America/Havana"))
	for date, hours := range map[string]int64{"2023-03-12": 23, "2023-11-05": 25, "2023-11-04": 24} {
		noon, err := time.Parse(time.DateTime, date+" 17:00:00")
		require.NoError(t, err)
		b := days.At(noon.UnixNano())
		require.EqualValues(t, hours*3600e9-1, b.End-b.Start, date)
	}
}

// commitSteady stores n readings of one series, a step apart.
func commitSteady(t testing.TB, s *store.Store, device string, start int64, step time.Duration, n int, value func(int) int) {
	events := make([]*event.Event, n)
	for i := range events {
		at := start + int64(i)*int64(step)
		events[i] = &event.Event{ID: "e", Device: device, Origin: at, Readings: []event.Reading{{Origin: at, Resource: "n", Type: "Int64", Value: strconv.Itoa(value(i))}}}
	}
	_, err := s.Commit(events)
	require.NoError(t, err)
}

func TestAggregateStopsAtLimitsAndWhenTheCallerLeaves(t *testing.T) {
	s := storetest.Open(t)
	for i := range 20 {
		commitSteady(t, s, fmt.Sprint(i), 0, 24*time.Hour, 2, func(int) int { return 1 })
	}
	engine, visits := query.New(s), 0
	ctx, leave := context.WithCancel(t.Context())
	visit := func(*query.Group) error { visits++; leave(); return nil }
	q := query.Aggregation{Filter: event.Filter{Span: event.Always}, Interval: query.Every(time.Second, 0, nil), Functions: functions(t, functionNames...)}
	require.ErrorContains(t, engine.Aggregate(ctx, q, visit), "the limit is 2000000")
	q.Interval = query.Every(time.Nanosecond, 0, nil)
	require.ErrorIs(t, engine.Aggregate(ctx, q, visit), query.ErrTooLarge)
	require.Zero(t, visits)
	q.Functions = q.Functions[:1] // now only the two readings make buckets
	require.ErrorIs(t, engine.Aggregate(ctx, q, visit), context.Canceled)
	require.Equal(t, 1, visits)
}

func TestLargeQueriesTakeTurnsAndSmallOnesPass(t *testing.T) {
	s := storetest.Open(t)
	commitSteady(t, s, "d", 0, 24*time.Hour, 2, func(int) int { return 1 })
	engine := query.New(s)
	small := query.Aggregation{Filter: event.Filter{Span: event.Always}, Functions: functions(t, "twavg")}
	large := small
	large.Interval = query.Every(time.Second, 0, nil)
	require.NoError(t, engine.Aggregate(t.Context(), large, func(*query.Group) error {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, engine.Aggregate(ctx, large, nil), context.DeadlineExceeded)
		return engine.Aggregate(t.Context(), small, func(*query.Group) error { return nil })
	}))
}

func TestPercentilesOfTooManyAreRefusedBeforeAnyAnswer(t *testing.T) {
	s := storetest.Open(t)
	commitSteady(t, s, "a", 0, time.Minute, 600, func(i int) int { return i })
	commitSteady(t, s, "b", 0, time.Minute, 600, func(i int) int { return i })
	commitSteady(t, s, "b", int64(7*time.Hour)+1, time.Second, 41, func(i int) int { return i })
	engine, hourly := query.New(s), query.Every(time.Hour, 0, nil)
	engine.LimitRanked(100)
	for name, c := range map[string]struct {
		query.Aggregation
		end     time.Duration
		refused bool
	}{
		"one full hour of the second series": {query.Aggregation{Interval: hourly}, 10 * time.Hour, true},
		"the hours before it":                {query.Aggregation{Interval: hourly}, 7 * time.Hour, false},
		"half hours":                         {query.Aggregation{Interval: query.Every(30*time.Minute, 0, nil)}, 10 * time.Hour, false},
		"one bucket at the limit":            {query.Aggregation{}, 99 * time.Minute, false},
		"one bucket past it":                 {query.Aggregation{}, 100 * time.Minute, true},
		"combined at the limit":              {query.Aggregation{Interval: hourly, Combine: true}, 49 * time.Minute, false},
		"combined past it":                   {query.Aggregation{Interval: hourly, Combine: true}, 50 * time.Minute, true},
	} {
		c.Span, c.Functions = event.Span{End: int64(c.end)}, functions(t, "p95")
		answered := false
		err := engine.Aggregate(t.Context(), c.Aggregation, func(*query.Group) error { answered = true; return nil })
		if require.Equal(t, !c.refused, answered, name); c.refused {
			require.ErrorIs(t, err, query.ErrTooLarge, name)
		} else {
			require.NoError(t, err, name)
		}
	}
}
