package pipeline_test

import (
	"fmt"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

const (
	origin  = 1790000000987654321
	eventID = "5d0c7a52-8f3e-4b61-9c27-1e4a6b8d0f13"
)

var address = pipeline.Address{Profile: "Pump", Device: "pump", Source: "flow"}

// fixture is a pipeline on a real store. A test may set commit to come between the two.
type fixture struct {
	*pipeline.Pipeline
	t      *testing.T
	store  *store.Store
	commit func([]*event.Event) ([]store.Outcome, error)
}

type intercepted struct{ *fixture }

func (i intercepted) CommitWith(
	events []*event.Event, _ []event.Provenance, _ func(*store.Tx, []store.Outcome) error,
) ([]store.Outcome, error) {
	return i.commit(events)
}

func (i intercepted) Contains(events []*event.Event) ([]bool, error) { return i.store.Contains(events) }

func newFixture(t *testing.T) *fixture { return fixtureOn(t, storetest.Open(t)) }

func fixtureOn(t *testing.T, s *store.Store) *fixture {
	f := &fixture{t: t, store: s, commit: s.Commit}
	f.Pipeline = pipeline.New(intercepted{f}, s.DeadLetters(), logger.NewMockClient())
	return f
}

// message is a bare event around the given readings. Each n gives another identity.
func message(n int, readings string) string {
	return fmt.Sprintf(`{"id":%q,"deviceName":"pump","profileName":"Pump","sourceName":"flow","origin":%d,"readings":[%s]}`,
		fmt.Sprintf("%s%04x", eventID[:32], 0x0f13+n), origin+int64(n), readings)
}

func reading(resource, valueType, value string) string {
	return fmt.Sprintf(`{"resourceName":%q,"valueType":%q,"value":%q}`, resource, valueType, value)
}

var goodReading = reading("flow", "Int32", "1")

func group(messages ...string) *pipeline.Group {
	g := &pipeline.Group{}
	for _, m := range messages {
		g.Items = append(g.Items, &pipeline.Item{Input: pipeline.Input{Topic: "edgex/events/x", Payload: []byte(m)}})
	}
	return g
}

func (f *fixture) process(g *pipeline.Group) (fates []pipeline.Fate) {
	f.t.Helper()
	require.NoError(f.t, f.Process(g, nil))
	for _, item := range g.Items {
		fates = append(fates, item.Fate)
	}
	return fates
}

func (f *fixture) send(messages ...string) []pipeline.Fate { return f.process(group(messages...)) }

func (f *fixture) post(body string) *pipeline.Item {
	g := group(body)
	g.Items[0].Posted = &address
	f.process(g)
	return g.Items[0]
}

// events returns all that is stored, oldest first.
func (f *fixture) events() []*event.Event {
	result, err := query.New(f.store).Events(f.t.Context(), event.Filter{Span: event.Always}, query.Page{Limit: 1000, Ascending: true})
	require.NoError(f.t, err)
	return result.Items
}

func (f *fixture) letters() (letters []pipeline.Letter) {
	require.NoError(f.t, f.store.DeadLetters().Scan(0, func(id uint64, value []byte) bool {
		letter, err := pipeline.ParseLetter(id, value)
		require.NoError(f.t, err)
		letters = append(letters, letter)
		return true
	}))
	return letters
}
