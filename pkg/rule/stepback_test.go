package rule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

// hear sends a value that is stamped at one second, and comes over the bus at another.
func (r *rig) hear(stamped int, arrived float64, value string) {
	heard := epoch + int64(arrived*float64(time.Second))
	r.process(groupOf(pipeline.Input{Heard: heard}, temp(stamped, value)))
}

func TestADeadbandGoesOnAfterAClockStepsBack(t *testing.T) {
	r := newRig(t, onlyChanges)
	r.hear(3600, 3600, "1")
	for i, value := range []string{"5", "5.1", "5.2", "1", "1.1"} {
		r.hear(10*i, float64(3610+10*i), value)
	}
	require.Equal(t, "5 1 1", r.values())
}

func TestABacklogIsNoStepOfTheClock(t *testing.T) {
	r := newRig(t, onlyChanges)
	r.hear(3600, 3600, "1")
	for i, value := range []string{"5", "5.1", "5.2"} {
		r.hear(10*i, 3601+float64(i)/100, value)
	}
	r.hear(3610, 3610, "1.1")
	r.hear(3620, 3620, "5.3")
	require.Equal(t, "5 5.1 5.2 1 5.3", r.values())
}
