package importer

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

// MaxColumns is as many as a spreadsheet has.
const MaxColumns = 16_384

// keptReturn stands for a carriage return inside the CSV reader, which would drop one before a line feed.
// UTF-8 has no such byte.
const keptReturn = "\xff"

// dialect is how a file's text falls into cells.
type dialect struct {
	delimiter rune
	// returns, unless empty, takes the place of each carriage return.
	returns string
	// ours says that the file is an export, whose text is exact.
	ours bool
}

// records reads rows of cells.
type records struct {
	dialect
	csv  *csv.Reader
	text io.Reader
	// unread and delimiters are what the present row may still take.
	unread, delimiters int
}

var errLongRow = fmt.Errorf("the row has more than %d MiB or %d cells; is a quote left open?", wire.MaxSize>>20,
	MaxColumns)

func (d dialect) read(text io.Reader) *records {
	r := &records{dialect: d, text: text}
	r.csv = csv.NewReader(r)
	r.csv.Comma, r.csv.FieldsPerRecord, r.csv.LazyQuotes, r.csv.ReuseRecord = d.delimiter, -1, true, true
	r.csv.TrimLeadingSpace = !d.ours && d.delimiter != '\t'
	return r
}

// Read feeds the CSV reader, which bounds nothing itself.
func (r *records) Read(into []byte) (int, error) {
	n, err := r.text.Read(into)
	r.unread, r.delimiters = r.unread-n, r.delimiters-bytes.Count(into[:n], []byte{byte(r.delimiter)})
	if r.unread < 0 || r.delimiters < 0 {
		return 0, errLongRow
	}
	for i := 0; r.returns != "" && i < n; i++ {
		if into[i] == '\r' {
			into[i] = r.returns[0]
		}
	}
	return n, err
}

// next returns a row without its empty cells at the end, valid until the next call, and its line.
func (r *records) next() (cells []string, line int, err error) {
	r.unread, r.delimiters = wire.MaxSize, 64*MaxColumns // a quoted cell may hold many
	cells, err = r.csv.Read()
	if err != nil {
		return nil, 0, err
	}
	line, _ = r.csv.FieldPos(0)
	width := 0
	for i, cell := range cells {
		if !r.ours {
			cell = strings.TrimSpace(cell)
			// These are a power cut's padding, DOS's end of file, and a joined file's byte order mark.
			if cell != "" && (cell[0] == 0 || cell[0] == 0x1a || cell[0] == 0xef) {
				cell = strings.TrimLeft(cell, "\x00\x1a\ufeff")
			}
		} else if r.returns == keptReturn {
			cell = strings.ReplaceAll(cell, keptReturn, "\r")
		}
		cells[i] = wire.UnguardCell(cell)
		if cell != "" {
			width = i + 1
		}
	}
	return cells[:width], line, nil
}

func cellAt(cells []string, column int) string {
	if column < 0 || column >= len(cells) {
		return ""
	}
	return cells[column]
}
