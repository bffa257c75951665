package ingest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// BenchmarkReceive times an event from the bus's handler to the disk.
func BenchmarkReceive(b *testing.B) {
	for _, name := range []string{"A", "B"} {
		b.Run(name, func(b *testing.B) {
			workload, err := simulate.FindWorkload(name)
			require.NoError(b, err)
			var messages []bus.Message
			for e := range workload.Events(0, int64(b.N)) {
				messages = append(messages, bus.Message{Topic: topic, Payload: wire.AppendEnvelope(nil, e.ID, wire.AppendRequest(nil, e))})
			}
			f := start(b, patient())
			b.ReportAllocs()
			b.ResetTimer()
			for _, m := range messages {
				f.Receive(m)
			}
			f.Close()
			b.StopTimer()
			require.EqualValues(b, b.N, f.Counters().Stored)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*workload.Readings), "ns/reading")
		})
	}
}
