package e2e_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const endless = math.MaxInt64

func workload(t *testing.T, name string) simulate.Workload {
	w, err := simulate.FindWorkload(name)
	require.NoError(t, err)
	return w
}

// someEvents makes n events of one reading each, from 100 devices.
func someEvents(t *testing.T, n int) []*event.Event {
	return slices.Collect(workload(t, "A").Events(0, int64(n)))
}

var quiet = logger.NewMockClient()

// expect is a check for e2e.Await.
func expect[T comparable](want, got T) error {
	if want != got {
		return fmt.Errorf("want %+v, got %+v", want, got)
	}
	return nil
}
