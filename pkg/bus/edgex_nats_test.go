//go:build include_nats_messaging

package bus_test

import (
	"testing"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// EdgeX's own NATS client exists only under this build tag.
func TestTalksWithEdgeXOnNATS(t *testing.T) {
	t.Parallel()
	for _, busType := range []string{bus.NATSCore, bus.NATSJetStream} {
		for _, format := range []string{"nats", "json"} {
			t.Run(busType+"/"+format, func(t *testing.T) { talkWithEdgeX(t, busType, "tcp", format, testserver.NATS()) })
		}
	}
}
