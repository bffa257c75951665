package rule_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

const onlyChanges = `{"name": "deadband", "check": "abs(value - lastPassed) >= 1", "onFail": "drop"}`

func (r *rig) catchUp(events ...*event.Event) *pipeline.Group {
	g := groupOf(pipeline.Input{History: true, Missed: true}, events...)
	require.NoError(r.t, r.pipeline.Process(g, nil))
	r.EndBacklog()
	return g
}

func TestMissedEventsContinueTheReadingsBeforeThem(t *testing.T) {
	r := newRig(t, onlyChanges)
	r.send(temp(0, "1"), temp(10, "5"), temp(20, "9"))
	r.catchUp(temp(1, "1.5"), temp(2, "3"), temp(3, "3.5"))
	r.catchUp(temp(11, "3"), temp(12, "3.1"))
	require.Equal(t, "1 3 5 3 9", r.values())
}

func TestLiveDataGoesOnFromMissedEventsThatAreNewer(t *testing.T) {
	r := newRig(t, onlyChanges)
	r.send(temp(0, "0"), temp(10, "0"))
	r.catchUp(temp(5, "7"))
	r.send(temp(11, "0"))
	require.Equal(t, "0 7 0", r.values())
}

func TestACatchUpMakesNoSecondDeadLetterAfterACrash(t *testing.T) {
	r := newRig(t, `{"name": "a", "check": "value < 100", "onFail": "deadletter"}`)
	r.send(temp(0, "900"))
	r.restart()
	r.catchUp(temp(0, "900"), temp(1, "901"))
	r.restart()
	g := r.catchUp(temp(1, "901"))
	require.Equal(t, pipeline.Duplicate, g.Items[0].Fate)
	require.EqualValues(t, 2, r.store.DeadLetters().Stats().Entries)
}
