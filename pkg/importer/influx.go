package importer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/influxdata/line-protocol/v2/lineprotocol"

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

// isInfluxRemark also knows the statement at the head of influx_inspect's exports.
func isInfluxRemark(line []byte) bool {
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("CREATE DATABASE "))
}

func isFluxHeader(cells []string) bool {
	return indexOf(cells, "_time") >= 0 && indexOf(cells, "_field") >= 0 && indexOf(cells, "_value") >= 0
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

func (*influx) explain(*QuestionError, int64) {}

func (in *influx) eachOfLines(ctx context.Context, visit func(int, point) error) error {
	return in.eachLine(ctx, func(number int, line []byte) error {
		if isInfluxRemark(line) {
			return nil
		}
		p, err := parseLine(line, in.options.TimeUnit)
		if err != nil {
			return lineError{number, err}
		}
		return visit(number, p)
	})
}

var errBadStamp = errors.New("the point has no time, or one of no clear unit; see --time-unit")

var fieldTypes = map[lineprotocol.ValueKind]string{
	lineprotocol.Float: common.ValueTypeFloat64, lineprotocol.Int: common.ValueTypeInt64,
	lineprotocol.Uint: common.ValueTypeUint64, lineprotocol.Bool: common.ValueTypeBool,
	lineprotocol.String: common.ValueTypeString,
}

func parseLine(line []byte, timeUnit string) (p point, err error) {
	decoder := lineprotocol.NewDecoderWithBytes(line)
	decoder.Next()
	measurement, err := decoder.Measurement()
	if err != nil {
		return p, err
	}
	p.tags = []tag{{measurementTag, string(measurement)}}
	for {
		name, value, err := decoder.NextTag()
		if err != nil {
			return p, err
		} else if name == nil {
			break
		}
		p.tags = append(p.tags, tag{string(name), string(value)})
	}
	slices.SortFunc(p.tags[1:], func(a, b tag) int { return cmp.Compare(a.name, b.name) })
	for {
		name, value, err := decoder.NextField()
		if err != nil {
			return p, err
		} else if name == nil {
			break
		}
		text := fmt.Sprint(value.Interface())
		p.fields = append(p.fields, event.Reading{Resource: string(name), Type: fieldTypes[value.Kind()], Value: text})
	}
	stamp, err := decoder.TimeBytes()
	if err != nil {
		return p, err
	}
	origin, ok := parseEpoch(string(stamp), timeUnit)
	if !ok {
		return p, errBadStamp
	}
	p.origin = origin
	return p, checkText([]string{string(line)})
}

// fluxTable is the header of one of a query's tables, with its annotations.
type fluxTable struct {
	names, types, defaults []string
	// hasCommas says that a spreadsheet may have saved the numbers with decimal commas.
	hasCommas bool
}

var fluxTypes = map[string]string{
	"double": common.ValueTypeFloat64, "long": common.ValueTypeInt64, "unsignedLong": common.ValueTypeUint64,
	"boolean": common.ValueTypeBool, "string": common.ValueTypeString,
}

func (in *influx) eachOfTables(ctx context.Context, visit func(int, point) error) error {
	text, err := in.text()
	if err != nil {
		return err
	}
	records := in.read(text)
	bad := in.skips()
	defer bad.sumUp()
	table := fluxTable{hasCommas: in.delimiter == ';'}
	for {
		cells, line, err := records.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err := cmp.Or(err, in.tick(ctx)); err != nil {
			return err
		}
		switch first := cellAt(cells, 0); {
		case first == "#datatype":
			table.types = slices.Clone(cells)
		case first == "#default":
			table.defaults = slices.Clone(cells)
		case isFluxHeader(cells):
			table.names = slices.Clone(cells)
		case len(cells) == 0 || strings.HasPrefix(first, "#") || table.names == nil:
		case isRemark(cells):
			bad.tell(lineError{line, errors.New("a remark")})
		default:
			p, err := table.point(cells)
			if err != nil {
				err = lineError{line, err}
			} else {
				err = visit(line, p)
			}
			if err := bad.pass(err); err != nil {
				return err
			}
		}
	}
}

func (t *fluxTable) point(cells []string) (point, error) {
	if len(cells) > len(t.names) {
		return point{}, fmt.Errorf("it has %d cells, but its header has %d", len(cells), len(t.names))
	}
	p := point{tags: []tag{{name: measurementTag}}}
	var field event.Reading
	for i, name := range t.names {
		cell := cmp.Or(cellAt(cells, i), cellAt(t.defaults, i))
		switch strings.ToLower(name) {
		case "", "result", "table", "_start", "_stop":
		case measurementTag:
			p.tags[0].value = cell
		case "_field":
			field.Resource = cell
		case "_value":
			if plain, _, ok := plainNumber(cell, ','); ok && t.hasCommas && !strings.Contains(cell, ".") && cellAt(t.types, i) != "string" {
				cell = plain
			}
			field.Value, field.Type = cell, cmp.Or(fluxTypes[cellAt(t.types, i)], typeOfText(cell))
		case "_time":
			origin, err := parseInstant(cell, time.UTC)
			if err != nil {
				return p, fmt.Errorf("%.60q %w, such as 2025-03-01T08:00:00Z", cell, errNoTime)
			}
			p.origin = origin
		default:
			p.tags = append(p.tags, tag{name, cell})
		}
	}
	slices.SortFunc(p.tags[1:], func(a, b tag) int { return cmp.Compare(a.name, b.name) })
	if field.Value != "" { // an empty window of an aggregate
		p.fields = []event.Reading{field}
	}
	return p, checkText(cells)
}

// typeOfText stands in for the annotation that a query's CSV may lack.
func typeOfText(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return common.ValueTypeFloat64
	} else if isBool(text) {
		return common.ValueTypeBool
	}
	return common.ValueTypeString
}
