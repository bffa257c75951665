package importer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const measurementTag = "_measurement"

type tag struct{ name, value string }

// point is a row of InfluxDB. Its first tag is the measurement.
type point struct {
	tags   []tag
	fields []event.Reading
	origin int64
}

func (p *point) sortTags() {
	slices.SortFunc(p.tags[1:], func(a, b tag) int { return cmp.Compare(a.name, b.name) })
}

// influx reads InfluxDB's line protocol, or the CSV of its queries.
type influx struct {
	*file
	dialect
	eachPoint func(ctx context.Context, visit func(line int, p point) error) error
	// tagsOf has the first tags of each series, and varying the tags that differ from those later on.
	tagsOf  map[series][]tag
	varying []string
}

// openInflux returns nil for a file of another format.
func openInflux(f *file, sample []byte) *influx {
	in := &influx{file: f, tagsOf: map[series][]tag{}}
	for line := range bytes.Lines(sample) {
		line = bytes.TrimSpace(line)
		if isInfluxRemark(line) {
			continue
		}
		if _, err := parseLine(line, ""); err != nil && !errors.Is(err, errBadStamp) {
			break
		}
		in.eachPoint = in.eachOfLines
		return in
	}
	for _, d := range dialectsOf(sample, f.options) {
		l := layout{dialect: d}
		l.readSample(sample)
		if slices.ContainsFunc(l.rows, func(row sampleRow) bool { return isFluxHeader(row.cells) }) {
			in.dialect, in.eachPoint = d, in.eachOfTables
			return in
		}
	}
	return nil
}

func (in *influx) each(ctx context.Context, visit visitor) error {
	events := in.join(visit)
	devices := renamer{to: in.options.Device}
	err := in.eachPoint(ctx, func(line int, p point) error {
		device, prefix, rest := in.nameOf(p.tags)
		device, err := devices.device(device)
		if err != nil {
			return err
		}
		if err := events.begin(line, cmp.Or(device, in.name), p.origin, false); err != nil {
			return err
		}
		tags := ""
		for _, t := range rest {
			tags = withTag(tags, t.name, t.value)
		}
		for _, r := range p.fields {
			r.Resource, r.Tags = joinNames(prefix, r.Resource), tags
			if r.Resource == "" || len(r.Resource) > wire.MaxName {
				return lineError{line, errResourceName}
			}
			in.compareTags(series{device, r.Resource}, rest)
			events.add(line, r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return events.flush()
}

// nameOf takes the device from a tag of that name, or else from the measurement and all tags.
// prefix is of the tags that --series-column names, and rest is the tags that stay tags.
func (in *influx) nameOf(tags []tag) (device, prefix string, rest []tag) {
	named := slices.IndexFunc(tags, func(t tag) bool { return deviceName().MatchString(plainName(t.name)) })
	for i, t := range tags {
		switch {
		case slices.Contains(in.options.SeriesColumns, t.name):
			prefix = joinNames(prefix, t.value)
		case i == named || named < 0:
			device = joinNames(device, t.value)
		case t.value != "":
			rest = append(rest, t)
		}
	}
	return device, prefix, rest
}

func (in *influx) compareTags(of series, tags []tag) {
	first, known := in.tagsOf[of]
	if !known && len(in.tagsOf) < maxSeries {
		in.tagsOf[of] = tags
	}
	if !known || len(in.varying) > 0 || slices.Equal(first, tags) {
		return
	}
	for _, t := range slices.Concat(first, tags) {
		if slices.Contains(first, t) != slices.Contains(tags, t) && !slices.Contains(in.varying, t.name) {
			in.varying = append(in.varying, t.name)
		}
	}
}

func (in *influx) doubt() error {
	if len(in.varying) == 0 || slices.Contains(in.options.SeriesColumns, none) {
		return nil
	}
	return ask("one field of a device is in several of InfluxDB's series, which differ in %q", in.varying).
		offer("to keep them apart", "series-column", in.varying...).
		offer("to join them", "series-column", none)
}

func (*influx) explain(q *QuestionError, _ int64) *QuestionError { return q }
