package migrate

import (
	"errors"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/kv"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// A chunk's key is its prefix, its tier, its series and its number.
const chunkNumberSize = 4

// convertRollups gives each bucket the units of its series, which format 1 kept only once. The buckets stay untraced.
func (m *migration) convertRollups() error {
	return m.inStepsOnce(layout.Rollup, "the rollups", func(key, value []byte) (int, error) {
		if len(key) <= 2+chunkNumberSize || rollup.Tier(key[1]) >= rollup.Tiers {
			return 0, nil
		}
		tier := rollup.Tier(key[1])
		r := record.NewReader(value)
		r.Uint()
		r.Uint()
		r.Span(0)
		totals := value[:len(value)-len(r.Rest())]
		summaries := block.ReadBuckets(&r, tier.Width(), rollup.PerChunk)
		if r.Err() != nil || len(summaries) == 0 {
			return 0, nil //nolint:nilerr // verify reports it, and repair mends it
		}
		series, err := m.get(slices.Concat([]byte{layout.Rolled}, key[2:len(key)-chunkNumberSize]))
		if err != nil && !errors.Is(err, kv.ErrNotFound) {
			return 0, err
		}
		described, _ := readRolled(series)
		buckets := make([]rollup.Bucket, len(summaries))
		for i, summary := range summaries {
			buckets[i] = rollup.Of(summary.Span, summary.Summary, described.units)
		}
		m.batch.Put(key, rollup.Append(slices.Clone(totals), buckets, tier))
		m.replaced(key)
		return len(value), nil
	})
}

// rolled is the record of a series that has rollups, which is the same in both formats.
type rolled struct {
	device, resource, valueType, units string
	counts                             [rollup.Tiers]uint64
	spans                              [rollup.Tiers]event.Span
}

func readRolled(value []byte) (series rolled, ok bool) {
	r := record.NewReader(value)
	series = rolled{device: r.Text(), resource: r.Text(), valueType: r.Text(), units: r.Text()}
	for tier := range rollup.Tiers {
		series.counts[tier], series.spans[tier] = r.Uint(), r.Span(0)
		r.Uint()
	}
	return series, r.Err() == nil
}

// measureRollups writes the new size of each series' chunks into its record, and their sum into the counters.
// It gives the same result however often it runs.
func (m *migration) measureRollups() error {
	m.counters.RollupBytes = 0
	measure := func(key, value []byte) (effort int, err error) {
		series, ok := readRolled(value)
		if !ok {
			return 0, nil
		}
		var measured []byte
		for _, text := range [...]string{series.device, series.resource, series.valueType, series.units} {
			measured = record.AppendText(measured, text)
		}
		for tier := range rollup.Tiers {
			bytes, err := m.sizeOf(slices.Concat([]byte{layout.Rollup, byte(tier)}, key[1:]))
			if err != nil {
				return 0, err
			}
			measured = record.AppendSpan(record.AppendCount(measured, series.counts[tier]), series.spans[tier], 0)
			measured = record.AppendCount(measured, bytes)
			m.counters.RollupBytes += int64(bytes)
			effort += bytes
		}
		m.batch.Put(key, measured)
		return effort, nil
	}
	return m.inSteps(*prefixed(layout.Rolled), measure, func([]byte) {})
}

// sizeOf adds up the keys and values under a prefix.
func (m *migration) sizeOf(prefix []byte) (bytes int, err error) {
	err = m.scan(prefixed(prefix...), false, func(key, value []byte) error {
		bytes += len(key) + len(value)
		return nil
	})
	return bytes, err
}
