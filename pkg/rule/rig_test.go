package rule_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const epoch = 1_700_000_000_000_000_000

// rig is rules in a pipeline on a real store.
type rig struct {
	*rule.Engine
	t        testing.TB
	dir      string
	disk     *storetest.Disk // stands in for dir, if set
	store    *store.Store
	pipeline *pipeline.Pipeline
	// beforeCommit, if set, may fail a commit or panic.
	beforeCommit func([]*event.Event) error
}

func newRig(t testing.TB, rules ...string) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	r.open()
	for _, text := range rules {
		require.NoError(t, r.Create(parse(t, text)), text)
	}
	return r
}

func parse(t testing.TB, text string) (r rule.Rule) {
	require.NoError(t, json.Unmarshal([]byte(text), &r), text)
	return r
}

func (r *rig) open() {
	log := logger.NewMockClient()
	var err error
	if r.disk == nil {
		r.store = storetest.OpenWith(r.t, storetest.Settings(r.dir))
	} else {
		r.store, err = store.OpenOn(r.disk, storetest.Settings(r.dir), log)
		require.NoError(r.t, err)
		r.t.Cleanup(func() { _ = r.store.Close() })
	}
	r.Engine, err = rule.New(r.store, query.New(r.store).Recent, log)
	require.NoError(r.t, err)
	r.pipeline = pipeline.New(r, r.store.DeadLetters(), log)
	require.NoError(r.t, r.pipeline.UseRules(r.Engine, r.store))
}

func (r *rig) restart() {
	require.NoError(r.t, r.store.Close())
	r.open()
}

func (r *rig) Contains(events []*event.Event) ([]bool, error) { return r.store.Contains(events) }

func (r *rig) CommitWith(
	events []*event.Event, from []event.Provenance, also func(*store.Tx, []store.Outcome) error,
) ([]store.Outcome, error) {
	if r.beforeCommit != nil {
		if err := r.beforeCommit(events); err != nil {
			return nil, err
		}
	}
	return r.store.CommitWith(events, from, also)
}

// at makes an event some seconds after the epoch, from readings written as "resource Type value".
func at(second int, readings ...string) *event.Event {
	e := &event.Event{ID: fmt.Sprint("e", second), Device: "oven-1", Profile: "Oven", Source: "all", Origin: epoch + int64(second)*int64(time.Second)}
	for _, text := range readings {
		parts := strings.SplitN(text, " ", 3)
		r := event.Reading{Resource: parts[0], Type: parts[1], Value: parts[2], Origin: e.Origin}
		switch {
		case r.Value == "null":
			r.Kind, r.Value = event.Null, ""
		case r.Type == "Object":
			r.Kind = event.Object
		case r.Type == "Binary":
			r.Kind = event.Binary
		}
		e.Readings = append(e.Readings, r)
	}
	return e
}

func temp(second int, value string) *event.Event { return at(second, "temp Float64 "+value) }

func groupOf(input pipeline.Input, events ...*event.Event) *pipeline.Group {
	g := &pipeline.Group{}
	for _, input.Ready = range events {
		g.Items = append(g.Items, &pipeline.Item{Input: input})
	}
	return g
}

func (r *rig) process(g *pipeline.Group) (fates []pipeline.Fate) {
	require.NoError(r.t, r.pipeline.Process(g, nil))
	for _, item := range g.Items {
		fates = append(fates, item.Fate)
	}
	return fates
}

func (r *rig) send(events ...*event.Event) []pipeline.Fate {
	return r.process(groupOf(pipeline.Input{}, events...))
}

// events returns what is stored, oldest first. Each must come back whole from its JSON.
func (r *rig) events() []*event.Event {
	result, err := query.New(r.store).Events(r.t.Context(), event.Filter{Span: event.Always}, query.Page{Limit: 100_000, Ascending: true})
	require.NoError(r.t, err)
	for _, e := range result.Items {
		text := wire.AppendEvent(nil, e, false)
		require.True(r.t, json.Valid(text), "%s", text)
		again, err := pipeline.Sample(text)
		require.NoError(r.t, err)
		require.Equal(r.t, string(text), string(wire.AppendEvent(nil, again, false)))
	}
	return result.Items
}

// stored shows each reading as at takes it, and then what else it has.
func (r *rig) stored() (lines []string) {
	for _, e := range r.events() {
		for _, reading := range e.Readings {
			line := []string{reading.Resource, reading.Type, reading.Value, reading.Units, reading.Tags, reading.Flags, reading.Original}
			lines = append(lines, strings.Join(strings.Fields(strings.Join(line, " ")), " "))
		}
	}
	return lines
}

// values shows each stored value, with a ! if it is flagged.
func (r *rig) values() string {
	var values []string
	for _, e := range r.events() {
		for _, reading := range e.Readings {
			values = append(values, reading.Value+"!"[:min(1, len(reading.Flags))])
		}
	}
	return strings.Join(values, " ")
}

func (r *rig) counts(name string) rule.Counts {
	listed, err := r.Get(name)
	require.NoError(r.t, err)
	return listed.Counts
}

func (r *rig) letters() (letters []pipeline.Letter) {
	require.NoError(r.t, r.store.DeadLetters().Scan(0, func(id uint64, value []byte) bool {
		letter, err := pipeline.ParseLetter(id, value)
		require.NoError(r.t, err)
		letters = append(letters, letter)
		return true
	}))
	return letters
}
