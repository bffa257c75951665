package wire_test

import (
	"fmt"
	"testing"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func pumpWith(readings int) *event.Event {
	e := pump()
	e.Readings[0].Units = ""
	for len(e.Readings) < readings {
		e.Readings = append(e.Readings, e.Readings[0])
	}
	return e
}

func BenchmarkDecode(b *testing.B) {
	for _, readings := range []int{1, 10, 1000, 100_000} {
		b.Run(fmt.Sprint(readings), func(b *testing.B) {
			message := wire.AppendEnvelope(nil, pumpID, wire.AppendRequest(nil, pumpWith(readings)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := wire.Decode(message); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(readings), "ns/reading")
		})
	}
}

func BenchmarkWrite1000Readings(b *testing.B) {
	e := pumpWith(1000)
	var page []byte
	for b.Loop() {
		page = wire.AppendEvent(page[:0], e, false)
	}
}
