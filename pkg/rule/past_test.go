package rule_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/rule"
)

const (
	step     = `{"name": "step", "check": "abs(value - previous) < 10"}`
	deadband = `{"name": "deadband", "check": "abs(value - lastPassed) >= 1 || sincePassed >= 5", "onFail": "drop"}`
)

func TestARestartAtAnyPointChangesNoVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		rules      []string
		sent, want string
	}{
		"step":     {[]string{step}, "1 2 50 2 3", "1 2 50! 2! 3"},
		"spike":    {[]string{`{"name": "a", "check": "abs(value - lastPassed) < 10"}`}, "1 2 50 51 3 4", "1 2 50! 51! 3 4"},
		"rate":     {[]string{`{"name": "a", "check": "(value - previous) / elapsed <= 2"}`}, "1 3 6 8", "1 3 6! 8"},
		"deadband": {[]string{deadband}, "1 1.5 1.9 2 2 2 2 2 2.1 2.2", "1 2 2.1"},
		"stuck": {[]string{`{"name": "a", "check": "unchangedFor < 11"}`},
			"1 2 2 2 2 2 2 2 2 2 2 2 2 2 3 3", "1 2 2 2 2 2 2 2 2 2 2 2 2! 2! 3 3"},
		"before a transform": {[]string{step, `{"name": "a", "set": {"value": "value * 100", "resource": "'t'"}}`}, "1 2 50", "100 200 5000!"},
		"after a transform":  {[]string{`{"name": "a", "set": {"value": "value * 100"}}`, step}, "1 1.05 2", "100 105 200!"},
		"of a derived value": {[]string{`{"name": "a", "derive": {"resource": "'d'", "value": "value * 8"}}`, step}, "1 2 4", "1 8 2 16 4 32!"},
		"counter to steps":   {[]string{`{"name": "a", "set": {"value": "value - previous"}}`}, "100 103 110", "100! 3 7"},
	} {
		t.Run(name, func(t *testing.T) {
			sent := strings.Fields(c.sent)
			for restartAt := range sent {
				r := newRig(t, c.rules...)
				for i, value := range sent {
					if i == restartAt {
						r.restart()
					}
					r.send(temp(i, value))
				}
				require.Equal(t, c.want, r.values(), "restart before reading %d", restartAt)
			}
		})
	}
}

func TestOnlySoundValuesBecomeThePreviousOne(t *testing.T) {
	r := newRig(t, `{"name": "range", "check": "value != 999"}`, step)
	r.send(temp(0, "1"), temp(1, "999"), temp(2, "NaN"), temp(3, "2"), temp(4, "junk"), temp(5, "null"), temp(6, "30"))
	require.Equal(t, "1 999! NaN! 2 junk!  30!", r.values())
}

func TestLateAndImportedDataLeaveThePreviousValueAlone(t *testing.T) {
	r := newRig(t, step)
	r.send(temp(10, "1"), temp(5, "100"), temp(11, "2"))
	r.process(groupOf(pipeline.Input{History: true}, temp(20, "500"), temp(21, "501"), temp(22, "900"), temp(0, "700"), temp(1, "800")))
	r.send(temp(12, "3"), temp(13, "50"))
	require.Equal(t, "700 800! 100 1 2 3 50! 500 501 900!", r.values())
}

func TestAClockThatWasAheadDoesNotEndTheChecks(t *testing.T) {
	r, ahead := newRig(t, step), temp(0, "1")
	ahead.Readings[0].Origin = time.Now().AddDate(10, 0, 0).UnixNano()
	r.send(ahead, temp(1, "2"), temp(2, "50"))
	require.Equal(t, "1 2 50!", r.values())
}

func TestThePastOutlastsOtherChangesButNotANewTransformBeforeIt(t *testing.T) {
	r := newRig(t, `{"name": "step", "check": "abs(value - previous) < 10", "onFail": "drop"}`)
	r.send(temp(0, "1"), temp(1, "50"))
	require.NoError(t, r.Create(parse(t, `{"name": "offset", "set": {"value": "value + 1000"}}`)))
	r.send(temp(2, "51"))
	require.NoError(t, r.Reorder([]string{"offset", "step"}))
	r.send(temp(3, "52"), temp(4, "90"))
	require.Equal(t, "1 1051 1052", r.values())
}

func TestARedeliveryDisturbsNothing(t *testing.T) {
	r := newRig(t, toCelsius, deadband, `{"name": "range", "check": "value < 150", "onFail": "deadletter"}`)
	stored, dropped, setAside := temp(0, "32"), temp(1, "33"), temp(2, "392")
	twice := []pipeline.Fate{pipeline.Duplicate, pipeline.Duplicate, pipeline.Duplicate}
	require.Equal(t, append([]pipeline.Fate{pipeline.Stored, pipeline.Dropped, pipeline.DeadLettered}, twice...),
		r.send(stored, dropped, setAside, stored, dropped, setAside))
	r.send(temp(3, "212"))
	require.Equal(t, twice, r.send(stored, dropped, setAside))
	require.Equal(t, rule.Counts{Matched: 4, Passed: 3, Failed: 1}, r.counts("deadband"))

	r.restart()
	require.Equal(t, twice, r.send(stored, dropped, setAside))
	require.Zero(t, r.counts("deadband"))
	for _, listed := range r.List() {
		require.NoError(t, r.Delete(listed.Name))
	}
	require.Equal(t, twice, r.send(stored, dropped, setAside))
	require.Equal(t, "0 100", r.values())
	require.Len(t, r.letters(), 1)

	require.Equal(t, []pipeline.Fate{pipeline.Stored}, r.process(groupOf(pipeline.Input{History: true}, dropped)))
}

func TestARetriedGroupIsJudgedOnce(t *testing.T) {
	for name, fault := range map[string]func([]*event.Event) error{
		"failed write": func([]*event.Event) error { return errors.New("the disk is full") },
		"panic":        func([]*event.Event) error { panic("bug") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, toCelsius, step)
			g := groupOf(pipeline.Input{}, temp(0, "32"), temp(1, "41"), temp(1, "41"), temp(2, "212"))
			r.beforeCommit = fault
			err := r.pipeline.Process(g, nil)
			require.Error(t, err)
			if r.beforeCommit = nil; errors.Is(err, pipeline.ErrPanic) { // as the queue does
				for _, item := range g.Items {
					item.Reset()
					r.process(&pipeline.Group{Items: []*pipeline.Item{item}})
				}
			} else {
				r.process(g)
			}
			r.send(temp(3, "213.8"))
			require.Equal(t, "0 5 100! 101", r.values())
			require.Equal(t, rule.Counts{Matched: 4, Passed: 3, Failed: 1}, r.counts("step"))
		})
	}
}
