package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

func TestGapsAreFilledBothWays(t *testing.T) {
	f := newFixture(t)
	f.send(
		`{"id":"1","deviceName":"d","profileName":"p","sourceName":"s","origin":5,"readings":[{"valueType":"Int8","value":"1"}]}`,
		`{"id":"2","readings":[{"resourceName":"a","valueType":"Int8"},{"resourceName":"b","valueType":"Int8","deviceName":"d","origin":6}]}`,
	)
	events := f.events()
	require.Equal(t, []event.Reading{{Origin: 5, Resource: "s", Type: "Int8", Value: "1"}}, events[0].Readings)
	require.Equal(t, "d", events[1].Device)
	require.EqualValues(t, 6, events[1].Origin)
	require.Equal(t, []event.Reading{
		{Origin: 6, Resource: "a", Type: "Int8", Kind: event.Null},
		{Origin: 6, Resource: "b", Type: "Int8", Kind: event.Null},
	}, events[1].Readings)
}

func TestIdentity(t *testing.T) {
	const stored, duplicate = pipeline.Stored, pipeline.Duplicate
	f, first := newFixture(t), message(0, goodReading)
	messages := []string{
		first, first,
		message(0, reading("flow", "Int32", "2")),
		strings.Replace(first, eventID, "another", 1),
		strings.Replace(first, `"pump"`, `"fan"`, 1),
		message(1, goodReading),
	}
	require.Equal(t, []pipeline.Fate{stored, duplicate, duplicate, stored, stored, stored}, f.send(messages...))
	require.NotContains(t, fixtureOn(t, f.store).send(messages...), stored)
	require.Len(t, f.events(), 4)
}

func TestAnEventWithNoIDIsKnownByItsContent(t *testing.T) {
	f, bare := newFixture(t), strings.Replace(message(0, goodReading), eventID, "", 1)
	require.Equal(t, []pipeline.Fate{pipeline.Stored, pipeline.Stored}, f.send(bare, strings.Replace(bare, `"1"`, `"2"`, 1)))
	require.Equal(t, []pipeline.Fate{pipeline.Duplicate}, f.send(`{"payload": {"event": `+strings.Replace(bare, "Int32", "int32", 1)+`}}`))
	// A change here would make every redelivery across an upgrade a new event.
	require.Equal(t, "c0725ad9-e7ef-5ff5-9592-25771d1751b1", f.events()[0].ID)
}

func TestOddClocksAreNamedAndBounded(t *testing.T) {
	f := newFixture(t)
	stamped := func(device string, eventOrigin, readingOrigin int64) string {
		return fmt.Sprintf(`{"deviceName":%q,"origin":%d,"readings":[{"resourceName":"r","origin":%d}]}`, device, eventOrigin, readingOrigin)
	}
	f.send(stamped("a", origin/1_000_000_000, 0), stamped("b", origin, origin/1_000_000), stamped("c", origin/1000, 0), stamped("d", origin, 0))
	require.Equal(t, []pipeline.OddClock{
		{Device: "a", Unit: "seconds", Origin: 1790000000},
		{Device: "b", Unit: "milliseconds", Origin: 1790000000987},
		{Device: "c", Unit: "microseconds", Origin: 1790000000987654},
	}, f.OddClocks())
	require.EqualValues(t, 1790000000, f.events()[0].Origin)

	var many []string
	for i := range 2 * pipeline.MaxOddClocks {
		many = append(many, stamped(fmt.Sprint(i), 1790000000, 0))
	}
	f.send(many...)
	require.Len(t, f.OddClocks(), pipeline.MaxOddClocks)
}
