package store_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// specimen is a store's files, and what they hold.
type specimen struct {
	files map[string][]byte
	model storetest.Model
	// lastWrite is where the journal's last record starts.
	lastWrite int
}

func readFiles(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	for _, path := range filesIn(t, dir, "*") {
		if data, err := os.ReadFile(path); err == nil {
			files[filepath.Base(path)] = data
		}
	}
	return files
}

// newSpecimens returns a store with segments, large and small blocks, a table
// and a log: as a crash leaves it, with commits in its journal, and as a stop does.
func newSpecimens(t *testing.T) (crashed, stopped specimen) {
	return specimensOf(t, storetest.Settings(t.TempDir()))
}

func specimensOf(t *testing.T, settings store.Settings) (crashed, stopped specimen) {
	r := storetest.NewRandom(3, 0)
	settings.SegmentSize = 100 << 10
	s := storetest.OpenWith(t, settings)
	add := func(n int) {
		events := r.Events(n)
		crashed.model.Add(events, commit(t, s, events...))
	}
	require.NoError(t, s.Update(func(tx *store.Tx) error { tx.Put("rules", "a", []byte("b")); return nil }))
	require.NoError(t, s.DeadLetters().Append([]byte("one"), []byte("two")))
	for _, n := range []int{1100, 1100, 30} {
		add(n)
		require.NoError(t, s.Settle())
	}
	require.NoError(t, s.Close())
	s = storetest.OpenWith(t, settings)
	for _, n := range []int{20, 5, 20, 5} {
		crashed.lastWrite = len(readFiles(t, settings.Dir)[filepath.Base(filesIn(t, settings.Dir, "*.log")[0])])
		add(n)
	}
	crashed.files = readFiles(t, settings.Dir)
	require.NoError(t, s.Close())
	return crashed, specimen{files: readFiles(t, settings.Dir), model: crashed.model}
}

func (s specimen) named(pattern string) (names []string) {
	for name, data := range s.files {
		if ok, _ := filepath.Match(pattern, name); ok && len(data) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// with writes the files to a new folder, with one of them changed, or left out if data is nil.
func (s specimen) with(t *testing.T, changed string, data []byte) string {
	dir := t.TempDir()
	for name, content := range s.files {
		if name == changed {
			content = data
		}
		if content != nil {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	return dir
}

func flipped(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 0x90
	return data
}

func readStore(t *testing.T, dir string) (storetest.Model, error) {
	s, err := store.Open(settingsFor(t, dir), logger.NewMockClient())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	got, err := storetest.ReadAll(s, everything)
	if err != nil && s.Health() == nil {
		return nil, fmt.Errorf("health is silent about: %s", err.Error())
	}
	return got, err
}

// examine requires right answers or ErrDamaged, and then a repair that yields
// only true events, once each. It returns the events lost, and the report.
func (s specimen) examine(t *testing.T, name string, data []byte) (lost storetest.Model, report store.Repaired) {
	got, readErr := readStore(t, s.with(t, name, data))
	if readErr == nil {
		require.True(t, reflect.DeepEqual(s.model, got), "a wrong answer")
	} else {
		require.ErrorIs(t, readErr, store.ErrDamaged)
	}

	dir := s.with(t, name, data)
	before := readFiles(t, dir)
	problems, err := store.Verify(t.Context(), dir, storeKey)
	require.NoError(t, err)
	require.True(t, readErr == nil || len(problems) > 0, "verify missed %v", readErr)
	require.True(t, reflect.DeepEqual(before, readFiles(t, dir)), "verify changed a file")

	report, err = store.Repair(t.Context(), dir, storeKey)
	require.NoError(t, err)
	require.Equal(t, len(problems), len(report.Problems))
	repaired := storetest.OpenWith(t, settingsFor(t, dir))
	got, err = storetest.ReadAll(repaired, everything)
	require.NoError(t, err)
	for _, e := range s.model {
		if len(got) > 0 && got[0].Seq == e.Seq {
			require.Equal(t, e, got[0])
			got = got[1:]
		} else {
			lost = append(lost, e)
		}
	}
	require.Empty(t, got)
	commit(t, repaired, storetest.NewRandom(4, 0).Events(50)...)
	require.NoError(t, repaired.Settle())
	return lost, report
}

func requireListed(t *testing.T, lost storetest.Model, report store.Repaired) {
	for _, e := range lost {
		require.True(t, slices.ContainsFunc(report.Lost, func(l store.Loss) bool {
			return (l.Device == e.Device || l.Device == "") && l.Span.Has(e.Origin)
		}),
			"event %d of %q at %d is not in %+v", e.Seq, e.Device, e.Origin, report.Lost)
	}
}

func TestDamageGivesRightAnswersOrAClearErrorAndIsRepaired(t *testing.T) {
	t.Parallel()
	crashed, stopped := newSpecimens(t)
	r := rand.New(rand.NewPCG(5, 5))
	each := func(name string, what any, test func(t *testing.T)) {
		t.Run(fmt.Sprint(name, " ", what), func(t *testing.T) { t.Parallel(); test(t) })
	}
	for _, name := range stopped.named("*.ldb") {
		data := stopped.files[name]
		places := []int{0, len(data) - 1, len(data) - 47, len(data) - 45, len(data) - 60}
		for range 4 {
			places = append(places, r.IntN(len(data)), len(data)-1-r.IntN(min(len(data), 12<<10)))
		}
		for i := range storetest.Cases(len(places)) {
			at := places[i]
			each(name, fmt.Sprint("flipped at ", at), func(t *testing.T) {
				lost, report := stopped.examine(t, name, flipped(data, at))
				require.Less(t, len(lost), len(stopped.model)/4)
				requireListed(t, lost, report)
				if len(report.Problems) > 0 {
					require.Equal(t, flipped(data, at), readFiles(t, report.Aside)[name])
				}
			})
		}
		for _, size := range []int{0, len(data) / 2} {
			each(name, fmt.Sprint("cut to ", size), func(t *testing.T) { stopped.examine(t, name, data[:size]) })
		}
		each(name, "without its footer", func(t *testing.T) {
			lost, _ := stopped.examine(t, name, data[:len(data)-50])
			require.Empty(t, lost)
		})
		each(name, "missing", func(t *testing.T) { stopped.examine(t, name, nil) })
	}
	for _, s := range []specimen{crashed, stopped} {
		for _, name := range append(s.named("MANIFEST-*"), "CURRENT") {
			data := s.files[name]
			for i, changed := range [][]byte{nil, {}, data[:len(data)/2], data[:len(data)-1], flipped(data, 3), flipped(data, len(data)/2), flipped(data, len(data)-2)} {
				if name == "CURRENT" && changed == nil || len(data) == 0 {
					continue
				}
				each(name, i, func(t *testing.T) {
					lost, _ := s.examine(t, name, changed)
					require.Empty(t, lost)
				})
			}
		}
	}
	journal := crashed.named("*.log")[0]
	for _, at := range []int{0, 4, 6, crashed.lastWrite / 3, crashed.lastWrite / 2, crashed.lastWrite - 1} {
		each(journal, fmt.Sprint("flipped at ", at), func(t *testing.T) {
			lost, report := crashed.examine(t, journal, flipped(crashed.files[journal], at))
			require.Contains(t, []int{5, 20}, len(lost), "just one commit is lost")
			requireListed(t, lost, report)
		})
	}
	each(journal, "missing", func(t *testing.T) {
		lost, report := crashed.examine(t, journal, nil)
		require.Len(t, lost, 50)
		require.ErrorContains(t, report.Problems[0], journal+" is missing")
	})
}

func TestATornLastWriteIsNoDamage(t *testing.T) {
	t.Parallel()
	crashed, stopped := newSpecimens(t)
	require.Empty(t, stopped.named("*.log"), "a stop leaves nothing in the journal, where damage could pass for a torn write")
	journal := crashed.named("*.log")[0]
	data := crashed.files[journal]
	crashed.model = crashed.model[:len(crashed.model)-5]
	for _, torn := range [][]byte{data[:crashed.lastWrite+3], data[:len(data)-1], flipped(data, crashed.lastWrite), append(data[:crashed.lastWrite:crashed.lastWrite], make([]byte, 40<<10)...)} {
		lost, report := crashed.examine(t, journal, torn)
		require.Empty(t, lost)
		require.Empty(t, report.Problems)
	}
}

func TestVerifyListsEveryProblemAndRepairKeepsTablesAndLogs(t *testing.T) {
	t.Parallel()
	_, s := newSpecimens(t)
	name := slices.MaxFunc(s.named("*.ldb"), func(a, b string) int { return len(s.files[a]) - len(s.files[b]) })
	dir := s.with(t, name, flipped(flipped(s.files[name], 20<<10), 100<<10))
	problems, err := store.Verify(t.Context(), dir, storeKey)
	require.NoError(t, err)
	require.Len(t, problems, 3, "the file, and two blocks")

	_, err = store.Repair(t.Context(), dir, storeKey)
	require.NoError(t, err)
	repaired := storetest.OpenWith(t, storetest.Settings(dir))
	require.EqualValues(t, 2, repaired.DeadLetters().Stats().Entries)
	view, err := repaired.Tables()
	require.NoError(t, err)
	defer view.Close()
	value, err := view.Get("rules", "a")
	require.NoError(t, err)
	require.Equal(t, "b", string(value))
	require.Equal(t, 3, repaired.Stats().Segments)
}

// A lost batch of the merger leaves events both in the tail and in no large block, or the other way round.
func TestRepairNeverDoublesEventsWhateverBatchIsLost(t *testing.T) {
	t.Parallel()
	settings, r := storetest.Settings(t.TempDir()), storetest.NewRandom(3, 0.01)
	settings.SegmentSize = 20 << 10
	s := storetest.OpenWith(t, settings)
	var crashed specimen
	for range 8 {
		events := r.Events(100)
		crashed.model.Add(events, commit(t, s, events...))
		require.NoError(t, s.Delete()) // lets the merger in
	}
	commit(t, s, eventOf("last", "a"))
	crashed.files = readFiles(t, settings.Dir)
	crashed.model, _ = readStore(t, crashed.with(t, "", nil))
	journal := crashed.named("*.log")[0]
	data := crashed.files[journal]
	for i := range 16 {
		lost, _ := crashed.examine(t, journal, flipped(data, len(data)*i/20))
		require.LessOrEqual(t, len(lost), 400)
	}
}

func TestRepairKeepsTheRollupsThatAreLeftAndCountsTheRest(t *testing.T) {
	t.Parallel()
	settings := storetest.Settings(t.TempDir())
	s := storetest.OpenWith(t, settings)
	commit(t, s, storetest.NewRandom(1, 0).Events(30_000)...)
	cutoff := func(_, _ string) store.Cutoff { return store.Cutoff{Origin: math.MaxInt64, Seq: 29_900} }
	require.NoError(t, s.Expire(t.Context(), store.Expiry{Cutoff: cutoff, Rollups: true}))
	require.NoError(t, s.Settle())
	rolledUp := func(s *store.Store) (count int64) {
		view, err := s.Tables()
		require.NoError(t, err)
		defer view.Close()
		series, err := view.RolledSeries(event.Filter{Span: event.Always})
		require.NoError(t, err)
		for _, one := range series {
			count += one.Count
		}
		return count
	}
	before := rolledUp(s)
	require.NoError(t, s.Close())

	stopped := specimen{files: readFiles(t, settings.Dir)}
	name := slices.MaxFunc(stopped.named("*.ldb"), func(a, b string) int { return len(stopped.files[a]) - len(stopped.files[b]) })
	dir := stopped.with(t, name, flipped(stopped.files[name], len(stopped.files[name])*3/4))
	report, err := store.Repair(t.Context(), dir, storeKey)
	require.NoError(t, err)
	after := rolledUp(storetest.OpenWith(t, storetest.Settings(dir)))
	require.True(t, before/2 < after && after < before, "%d of %d", after, before)
	for _, loss := range report.Lost {
		after += loss.Rollups
	}
	require.Equal(t, before, after)
}

func TestAnInterruptedRepairMustBeRunAgain(t *testing.T) {
	t.Parallel()
	_, s := newSpecimens(t)
	s.files["UNFINISHED"] = []byte("repair")
	dir := s.with(t, "", nil)
	_, err := readStore(t, dir)
	require.ErrorContains(t, err, "run it again")
	report, err := store.Repair(t.Context(), dir, storeKey)
	require.NoError(t, err)
	require.Empty(t, report.Lost)
	got, err := readStore(t, dir)
	require.NoError(t, err)
	require.True(t, reflect.DeepEqual(s.model, got))
}
