package rule_test

import (
	"testing"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule"
)

func BenchmarkTenReadings(b *testing.B) {
	const inRange = `{"name": "range", "check": "value > -1e6 && value < 1e6"}`
	for name, rules := range map[string][]string{
		"none": nil, "unmatched": {`{"name": "a", "resource": "x", "check": "true"}`},
		"range": {inRange}, "range and step": {inRange, step}, "range and set": {inRange, `{"name": "a", "set": {"value": "round(value * 18 + 320) / 10", "units": "'F'"}}`},
	} {
		b.Run(name, func(b *testing.B) {
			r, sent := newRig(b, rules...), at(0)
			for i := range 10 {
				sent.Readings = append(sent.Readings, event.Reading{Resource: "sensor" + string(rune('0'+i)), Type: "Float64", Value: "2.153000e+01"})
			}
			e := at(0)
			b.ReportAllocs()
			for b.Loop() {
				e.Readings = append(e.Readings[:0], sent.Readings...)
				r.Apply(e, rule.Live)
			}
		})
	}
}
