// Package influx answers InfluxQL as an InfluxDB 1.x would, from the query
// engine. There is one database. Each resource is a measurement, with the tag
// device and the field value.
package influx

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/influxdata/influxql"
	"golang.org/x/sync/semaphore"

	"github.com/edgehistorian/app-historian/pkg/query"
)

// The names that statements use.
const (
	Database  = "edgex"
	policy    = "autogen"
	deviceTag = "device"
	field     = "value"
)

// The limits of one request. They keep the parser's recursion shallow.
const (
	MaxQueryBytes  = 256 << 10
	maxParentheses = 2000
	maxNodes       = 10_000
	maxStatements  = 100
)

// Service is safe for concurrent use.
type Service struct {
	engine         *query.Engine
	memory         *semaphore.Weighted // see maxCells
	subqueryMemory *semaphore.Weighted // see maxSubqueryValues; it is taken before memory
}

// New returns a Service over engine.
func New(engine *query.Engine) *Service {
	return &Service{engine, semaphore.NewWeighted(maxCells), semaphore.NewWeighted(maxSubqueryValues)}
}

// Request is what /query takes.
type Request struct {
	Query            string
	Database, Policy string
	// Epoch is the unit of the answer's times, or empty for RFC 3339.
	Epoch string
	// Params are the values of $name in Query.
	Params map[string]any
}

// Flush is offered the answer so far. It may send it, and returns the buffer to go on with.
type Flush func([]byte) ([]byte, error)

// ErrBadRequest marks a request of which no statement was run.
var ErrBadRequest = errors.New("error parsing query")

// Answer appends the JSON answer to dst. A statement that fails has its error
// there. Answer itself fails with ErrBadRequest, or when the caller has left.
func (s *Service) Answer(ctx context.Context, request Request, dst []byte, flush Flush) ([]byte, error) {
	statements, err := parse(request)
	unit, ok := epochs[request.Epoch]
	if err == nil && !ok {
		err = fmt.Errorf("epoch must be ns, u, ms, s, m or h, not %q", request.Epoch)
	}
	if err != nil {
		return dst, fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	out := &answer{json: append(dst, `{"results":[`...), flush: flush, unit: unit}
	r := run{Service: s, Request: request, ctx: ctx, out: out, now: time.Now()}
	for i, statement := range statements {
		out.beginResult(i)
		out.endResult(r.statement(statement))
		if err := errors.Join(out.failure, ctx.Err()); err != nil {
			return out.json, err
		}
	}
	return append(out.json, "]}\n"...), nil
}

func parse(request Request) ([]influxql.Statement, error) {
	switch {
	case strings.TrimSpace(request.Query) == "":
		return nil, errors.New(`missing required parameter "q"`)
	case len(request.Query) > MaxQueryBytes:
		return nil, fmt.Errorf("it is over the limit of %d bytes", MaxQueryBytes)
	case strings.Count(request.Query, "(")-strings.Count(request.Query, `\(`) > maxParentheses:
		return nil, fmt.Errorf("it has more than %d parentheses", maxParentheses)
	}
	parser := influxql.NewParser(strings.NewReader(request.Query))
	parser.SetParams(request.Params)
	parsed, err := parser.ParseQuery()
	if err != nil {
		return nil, err
	}
	nodes := 0
	count := func(influxql.Node) { nodes++ }
	for _, statement := range parsed.Statements {
		if influxql.WalkFunc(statement, count); nodes > maxNodes || len(parsed.Statements) > maxStatements {
			return nil, fmt.Errorf("it has more than %d terms or %d statements", maxNodes, maxStatements)
		}
	}
	return parsed.Statements, nil
}

// run is one request being answered.
type run struct {
	*Service
	Request
	ctx context.Context
	out *answer
	now time.Time

	latestBytes int // see mostLatestBytes
	tagReader   tagReader
}

func (r *run) statement(statement influxql.Statement) error {
	if _, ok := statement.(*influxql.ShowDatabasesStatement); ok {
		return r.out.table("databases", []string{"name"}, [][]any{{Database}})
	}
	database := r.Database
	if named, ok := statement.(influxql.HasDefaultDatabase); ok && named.DefaultDatabase() != "" {
		database = named.DefaultDatabase()
	}
	if err := checkPlace(database, r.Policy); err != nil {
		return err
	}
	switch s := statement.(type) {
	case *influxql.SelectStatement:
		return r.selectFrom(s)
	case *influxql.ShowRetentionPoliciesStatement:
		return r.out.table("", []string{"name", "duration", "shardGroupDuration", "replicaN", "default"}, [][]any{{policy, "0s", "168h0m0s", int64(1), true}})
	case *influxql.ShowMeasurementsStatement:
		return r.showMeasurements(s)
	case *influxql.ShowSeriesStatement:
		return r.showSeries(s)
	case *influxql.ShowTagKeysStatement:
		return r.showTagKeys(s)
	case *influxql.ShowTagValuesStatement:
		return r.showTagValues(s)
	case *influxql.ShowFieldKeysStatement:
		return r.showFieldKeys(s)
	}
	return unsupported("%s", statement) // whose text leaves out any password
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("not supported by app-historian's read-only InfluxQL: "+format, args...)
}

func checkPlace(database, retentionPolicy string) error {
	switch {
	case database != "" && database != Database:
		return fmt.Errorf("database not found: %s; the only one is %s", database, Database)
	case retentionPolicy != "" && retentionPolicy != policy && retentionPolicy != "default":
		return fmt.Errorf("retention policy not found: %s; the only one is %s", retentionPolicy, policy)
	}
	return nil
}
