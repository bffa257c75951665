package importer

import (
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

	"github.com/edgehistorian/app-historian/pkg/event"
)

func isFluxHeader(cells []string) bool {
	return indexOf(cells, "_time") >= 0 && indexOf(cells, "_field") >= 0 && indexOf(cells, "_value") >= 0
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
			plain, _, ok := plainNumber(cell, ',')
			if ok && t.hasCommas && !strings.Contains(cell, ".") && cellAt(t.types, i) != "string" {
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
	p.sortTags()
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
