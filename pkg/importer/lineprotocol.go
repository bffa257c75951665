package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// isInfluxRemark also knows the statement at the head of influx_inspect's exports.
func isInfluxRemark(line []byte) bool {
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("CREATE DATABASE "))
}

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
	p.sortTags()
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
