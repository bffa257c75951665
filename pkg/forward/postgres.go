package forward

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
)

// The statements. COPY cannot pass over rows that are there, so it fills a temporary table first.
// Behind a pooler, each transaction may get another session, which may or may not have that table.
const (
	columns = `gateway text NOT NULL, device text NOT NULL, resource text NOT NULL, origin bigint NOT NULL, key bigint NOT NULL,
		value double precision, text text, bytes bytea, type text, units text, flags text`
	names       = `gateway, device, resource, origin, key, value, text, bytes, type, units, flags`
	primaryKey  = `(gateway, device, resource, time, key)`
	createTable = `CREATE TABLE IF NOT EXISTS %s (time timestamptz NOT NULL, ` + columns + `, PRIMARY KEY ` + primaryKey + `)`
	createStage = `CREATE TEMPORARY TABLE IF NOT EXISTS historian_stage (` + columns + `) ON COMMIT DELETE ROWS`
	copyRows    = createStage + `; COPY historian_stage FROM STDIN; INSERT INTO %s (time, ` + names + `) ` +
		`SELECT timestamptz 'epoch' + origin / 1000 * interval '1 microsecond', * FROM historian_stage ON CONFLICT ` + primaryKey + ` DO %s`
)

// postgres writes a row for each reading, to PostgreSQL or TimescaleDB.
type postgres struct {
	*link
	conn *pgconn.PgConn
}

var copyEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (t *postgres) encode(b *batch, e *event.Event) {
	type place struct {
		resource string
		origin   int64
	}
	from, seen := b.senderOf(e, t.gatewayOf(e), 1), make(map[place]int, len(e.Readings))
	for i := range e.Readings {
		r := &e.Readings[i]
		var key int64 // a bucket has one row, however often it changes
		if at := (place{r.Resource, r.Origin}); t.Interval == 0 {
			hash := fnv.New64a()
			_, _ = fmt.Fprint(hash, e.Origin, r.Origin, seen[at], " ", e.ID) // a hash takes everything
			key = int64(hash.Sum64())
			seen[at]++
		}
		row := append(b.data, copyEscaper.Replace(from.gateway)...) //nolint:gocritic // add takes it back
		row = appendColumn(appendColumn(row, e.Device), r.Resource)
		row = strconv.AppendInt(append(strconv.AppendInt(append(row, '\t'), r.Origin, 10), '\t'), key, 10)
		row = appendColumn(appendColumn(appendColumn(appendValues(row, r), r.Type), r.Units), r.Flags)
		b.add(append(row, '\n'), from, r.Resource, r.Origin)
	}
}

const null = "\t\\N"

// appendColumn writes an empty text as null.
func appendColumn(row []byte, text string) []byte {
	if text == "" {
		return append(row, null...)
	}
	return append(append(row, '\t'), copyEscaper.Replace(text)...)
}

// appendValues fills the columns value, text and bytes.
func appendValues(row []byte, r *event.Reading) []byte {
	n, isNumber := r.Number()
	if isNumber {
		row = n.Append(append(row, '\t'))
	} else {
		row = append(row, null...)
	}
	switch {
	case r.Kind == event.Binary:
		return hex.AppendEncode(append(row, null+"\t\\\\x"...), []byte(r.Value))
	case r.Kind == event.Null || isNumber && isExactInFloat(n):
		return append(row, null+null...)
	}
	return append(append(append(row, '\t'), copyEscaper.Replace(r.Value)...), null...)
}

// table quotes the name, which may have a schema before a dot.
func (t *postgres) table() string {
	return `"` + strings.NewReplacer(`"`, `""`, ".", `"."`).Replace(cmp.Or(t.Table, "readings")) + `"`
}

func (t *postgres) prepare(records []record) request {
	rows, onConflict := joined(nil, records), "NOTHING"
	if t.Interval > 0 {
		onConflict = "UPDATE SET value = excluded.value, units = excluded.units"
	}
	return func(ctx context.Context) ([]rejection, error) {
		if err := t.connect(ctx); err != nil {
			return nil, err
		}
		// The statements are one transaction, and one round trip.
		_, err := t.conn.CopyFrom(ctx, bytes.NewReader(rows), fmt.Sprintf(copyRows, t.table(), onConflict))
		if fault, ok := errors.AsType[*pgconn.PgError](err); ok {
			return nil, classify(fault, records)
		}
		return nil, err
	}
}

const checkViolation = "23514"

// doubtfulStates start the codes of errors that may come from one row, or from all: a missing
// feature, a row that comes twice, a constraint, a row-level policy, a view's check and a trigger.
var doubtfulStates = []string{"0A", "21", "23", "42501", "44", "P0"}

// isBadValue is true of the codes for a value that does not fit, and for a row that is too large.
func isBadValue(code string) bool { return strings.HasPrefix(code, "22") || code == "54000" }

// classify makes an error a refusal or a doubt, or leaves it an outage.
func classify(fault *pgconn.PgError, records []record) error {
	switch {
	case isBadValue(fault.Code) || fault.Code == checkViolation && fault.ConstraintName != "":
		return refusal{fault}
	case fault.Code == checkViolation:
		// A partition is missing. Someone will add today's, but not one for a clock that says 1970.
		if slices.ContainsFunc(records, isFarFromNow) {
			return doubt{error: fault, noResend: true}
		}
	case slices.ContainsFunc(doubtfulStates, func(start string) bool { return strings.HasPrefix(fault.Code, start) }):
		return doubt{error: fault}
	}
	return fault
}

func isFarFromNow(r record) bool {
	return time.Since(time.Unix(0, r.origin)).Abs() > 90*24*time.Hour
}

func (t *postgres) connect(ctx context.Context) error {
	if t.conn != nil {
		return nil
	}
	config, err := t.config()
	if err != nil {
		return err
	}
	if t.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return err
	}
	// A user who may only insert cannot run even CREATE TABLE IF NOT EXISTS.
	found := t.conn.ExecParams(ctx, "SELECT 1 WHERE to_regclass($1) IS NOT NULL", [][]byte{[]byte(t.table())}, nil, nil, nil).Read()
	if found.Err != nil || len(found.Rows) > 0 {
		return found.Err
	}
	return t.conn.Exec(ctx, fmt.Sprintf(createTable, t.table())).Close()
}

func (t *postgres) config() (*pgconn.Config, error) {
	secret, err := t.credentials()
	if err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(t.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL is not one that PostgreSQL takes: %w", cmp.Or(errors.Unwrap(err), err))
	}
	config.User, config.Password = cmp.Or(secret["username"], config.User), cmp.Or(secret["password"], config.Password)
	config.DialFunc = t.dial
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "app-historian")
	if secret["cacert"]+secret["clientcert"] != "" {
		config.Fallbacks = nil
		if config.TLSConfig, err = client.TLSConfig(secret); err != nil {
			return nil, err
		}
		config.TLSConfig.ServerName = config.Host
	}
	return config, nil
}

func (t *postgres) hangUp() {
	if t.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = t.conn.Close(ctx) // the server rolls back what is unfinished
		t.conn = nil
	}
}
