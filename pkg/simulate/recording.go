package simulate

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
)

// recordingJitter is how much later than its row's time an event's origin may be.
const recordingJitter = 2 * time.Millisecond

// ReadRecording turns a CSV file with a header, and a time in its first column, into the events that
// a device named after it would have sent: one for each row that has a value, written by EdgeX's own code.
func ReadRecording(path string) ([]dtos.Event, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if len(rows) < 2 {
		return nil, fmt.Errorf("%s has no rows under a header", path)
	}
	names, rows := rows[0], rows[1:]
	types := make([]string, len(names))
	for column := range types {
		types[column] = columnType(rows, column)
	}

	jitter := rand.New(rand.NewPCG(1, 1))
	var events []dtos.Event
	for i, row := range rows {
		at, ok := rowTime(row[0])
		if !ok {
			return nil, fmt.Errorf("%s, row %d: %q is not a time such as 2020-01-31 08:00:00", path, i+1, row[0])
		}
		e := dtos.NewEvent("recording", filepath.Base(path), "row")
		e.Origin = at.UnixNano() + jitter.Int64N(int64(recordingJitter))
		for column := 1; column < len(row); column++ {
			if isMissing(row[column]) {
				continue
			}
			value, _ := parseCell(row[column], types[column])
			if err := e.AddSimpleReading(names[column], types[column], value); err != nil {
				return nil, fmt.Errorf("%s, row %d: %w", path, i+1, err)
			}
			e.Readings[len(e.Readings)-1].Origin = e.Origin
		}
		if len(e.Readings) > 0 {
			events = append(events, e)
		}
	}
	return events, nil
}

func isMissing(cell string) bool { return cell == "" || cell == "NA" }

func rowTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.DateTime, time.DateTime + "-07:00", time.RFC3339, "1/2/2006 15:04"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// columnType is the narrowest value type that holds all of a column, as a device profile gives a resource only one.
func columnType(rows [][]string, column int) string {
	types := []string{common.ValueTypeInt64, common.ValueTypeFloat64, common.ValueTypeString}
	for _, row := range rows {
		for !isMissing(row[column]) {
			if _, err := parseCell(row[column], types[0]); err == nil {
				break
			}
			types = types[1:]
		}
	}
	return types[0]
}

func parseCell(cell, valueType string) (any, error) {
	switch valueType {
	case common.ValueTypeInt64:
		return strconv.ParseInt(cell, 10, 64)
	case common.ValueTypeFloat64:
		return strconv.ParseFloat(cell, 64)
	}
	return cell, nil
}
