package rule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/rule"
)

// plainRule appends its digit to a value, so that the order shows, or fails the values that its digit divides.
type plainRule struct {
	name, resource string
	onFail         rule.Action // empty for a transform
	digit          int64
	enabled        bool
}

func (p plainRule) rule() rule.Rule {
	r := rule.Rule{Name: p.name, Resource: event.Pattern(p.resource), Enabled: &p.enabled, OnFail: p.onFail}
	if p.onFail == "" {
		r.Set = &rule.Transform{Value: fmt.Sprint("value * 10 + ", p.digit)}
	} else {
		r.Check = fmt.Sprintf("value %% %d != 0", p.digit)
	}
	return r
}

// plainList is the model: a slice that is gone through for each reading.
type plainList []plainRule

// run returns what is left of the event, and adds to counts.
func (l plainList) run(e *event.Event, counts map[string]rule.Counts) (left []string) {
readings:
	for _, r := range e.Readings {
		value, _ := strconv.ParseInt(r.Value, 10, 64)
		for _, p := range l {
			if !p.enabled || p.resource != "" && p.resource != r.Resource {
				continue
			}
			c, failed := counts[p.name], p.onFail != "" && value%p.digit == 0
			if c.Matched++; failed {
				c.Failed++
			} else {
				c.Passed++
			}
			switch counts[p.name] = c; {
			case p.onFail == "":
				value = value*10 + p.digit
			case failed && p.onFail == rule.Flag:
				r.Flag("rule:" + p.name)
			case failed:
				continue readings
			}
		}
		left = append(left, fmt.Sprint(r.Resource, value, r.Flags))
	}
	return left
}

func leftOf(e *event.Event) (left []string) {
	for _, r := range e.Readings {
		value, _ := strconv.ParseInt(r.Value, 10, 64)
		left = append(left, fmt.Sprint(r.Resource, value, r.Flags))
	}
	return left
}

// change does one random operation to the engine and to the model.
func change(t *testing.T, random *rand.Rand, r *rig, list plainList, counts map[string]rule.Counts) plainList {
	p := plainRule{
		name: "r" + strconv.Itoa(random.IntN(7)), resource: []string{"", "a", "b"}[random.IntN(3)], digit: 2 + random.Int64N(8),
		onFail: []rule.Action{"", "", rule.Flag, rule.Drop, rule.DeadLetter}[random.IntN(5)], enabled: random.IntN(4) > 0,
	}
	list = slices.Clone(list)
	i := slices.IndexFunc(list, func(other plainRule) bool { return other.name == p.name })
	found := func(err error) bool {
		if i < 0 {
			require.ErrorIs(t, err, rule.ErrNotFound)
		} else {
			require.NoError(t, err)
		}
		return i >= 0
	}
	switch random.IntN(8) {
	case 0, 1:
		if err := r.Create(p.rule()); i >= 0 {
			require.ErrorIs(t, err, rule.ErrExists)
		} else {
			require.NoError(t, err)
			list = append(list, p)
		}
	case 2:
		if found(r.Update(p.rule())) {
			list[i] = p
		}
	case 3:
		if found(r.Delete(p.name)) {
			list = slices.Delete(list, i, i+1)
			delete(counts, p.name)
		}
	case 4, 5:
		if on := random.IntN(2) == 0; found(r.Enable(p.name, on)) {
			list[i].enabled = on
		}
	case 6:
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		var names []string
		for _, p := range list {
			names = append(names, p.name)
		}
		require.NoError(t, r.Reorder(names))
	default:
		if found(r.Reset(p.name)) {
			delete(counts, p.name)
		}
	}
	return list
}

func pair(n int) *event.Event {
	return at(n, "a Int64 "+strconv.Itoa(n%89+1), "b Int64 "+strconv.Itoa(n%97+1))
}

func (r *rig) storedByID() map[string][]string {
	stored := map[string][]string{}
	for _, e := range r.events() {
		stored[e.ID] = leftOf(e)
	}
	return stored
}

func TestRandomOperationsAgreeWithAPlainList(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t)
			var list plainList
			counts, want := map[string]rule.Counts{}, map[string][]string{}
			for n := range 250 {
				if list = change(t, random, r, list, counts); random.IntN(25) == 0 && (n == 0 || want[pair(n-1).ID] != nil) {
					r.restart()
					clear(counts)
				}
				if left := list.run(pair(n), counts); left != nil {
					want[pair(n).ID] = left
				}
				require.Equal(t, pipeline.Duplicate, r.send(pair(n), pair(random.IntN(n+1)))[1])

				listed := r.List()
				require.Len(t, listed, len(list))
				for i, p := range list {
					require.Equal(t, rule.Listed{Rule: p.rule(), Counts: counts[p.name]}, listed[i], "step %d", n)
				}
			}
			require.Equal(t, want, r.storedByID())
		})
	}
}

// An event that is on its way during changes must have met one whole list of those in force meanwhile.
func TestChangesUnderLiveIngestAreWhole(t *testing.T) {
	random, r := rand.New(rand.NewPCG(9, 0)), newRig(t)
	lists := []plainList{nil}
	var done atomic.Int64 // changes that have returned
	var windows [][2]int64
	for range 4 {
		var stop atomic.Bool
		var sent atomic.Int64
		var ingest sync.WaitGroup
		ingest.Go(func() {
			for !stop.Load() {
				first := done.Load()
				if err := r.pipeline.Process(groupOf(pipeline.Input{}, pair(len(windows))), nil); err != nil {
					t.Error(err)
				}
				windows = append(windows, [2]int64{first, done.Load() + 1})
				sent.Add(1)
			}
		})
		for i := 0; i < 100 || sent.Load() < 100; i++ {
			lists = append(lists, change(t, random, r, lists[len(lists)-1], nil))
			done.Add(1)
		}
		stop.Store(true)
		ingest.Wait()
		r.restart()
	}
	stored := r.storedByID()
	for n, window := range windows {
		var possible [][]string
		for _, list := range lists[window[0]:min(window[1]+1, int64(len(lists)))] {
			possible = append(possible, list.run(pair(n), map[string]rule.Counts{}))
		}
		require.Contains(t, possible, stored[pair(n).ID], "event %d", n)
	}
}
