package importer

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xuri/excelize/v2"
)

const (
	// MaxWorkbookBytes is the most that a workbook may unpack to.
	MaxWorkbookBytes = 512 << 20
	// maxWorkbookMemory bounds the parts that are held in memory: all but large sheets and their strings.
	maxWorkbookMemory = 32 << 20
	// largePart is the size past which a sheet or its strings are unpacked into a temporary file.
	largePart = 1 << 20
)

// sheetAsCSV saves one sheet of a workbook as text, with every digit of its numbers and its dates in ISO 8601.
func sheetAsCSV(ctx context.Context, data content, options *Options) (content, error) {
	if err := checkUnpackedSize(data); err != nil {
		return content{}, err
	}
	book, err := openWorkbook(data, options.SpareDir)
	if book != nil {
		defer book.Close()
	}
	if err != nil {
		return content{}, fmt.Errorf("the workbook cannot be read: %w", err)
	}
	sheet, err := chooseSheet(book, options.Sheet)
	if err != nil {
		return content{}, err
	}
	text, out := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		out.CloseWithError(writeSheet(ctx, book, sheet, out))
	}()
	copied, err := copyPipe(text, largePart, options.SpareDir)
	_ = text.Close() // which cannot fail
	<-written
	return copied, err
}

// checkUnpackedSize needs only the zip file's index, since unpacking stops at the sizes that it states.
func checkUnpackedSize(data content) error {
	archive, err := zip.NewReader(data, data.size)
	if err != nil {
		return fmt.Errorf("the workbook is damaged: %w", err)
	}
	var all, inMemory uint64
	isWorkbook := false
	for _, part := range archive.File {
		name := strings.ToLower(part.Name)
		size := min(part.UncompressedSize64, MaxWorkbookBytes+1)
		all += size
		if size <= largePart || !strings.HasPrefix(name, "xl/worksheets/sheet") && name != "xl/sharedstrings.xml" {
			inMemory += size
		}
		isWorkbook = isWorkbook || strings.HasSuffix(name, "workbook.xml")
	}
	if data.path == "" {
		inMemory += uint64(data.size)
	}
	switch {
	case !isWorkbook:
		return errors.New("it is a zip file, but no .xlsx workbook; unpack it, or save the sheet as .xlsx or CSV")
	case all > MaxWorkbookBytes:
		return fmt.Errorf("the workbook unpacks to over the limit of %s; save the sheet as CSV",
			humanize.IBytes(MaxWorkbookBytes))
	case inMemory > maxWorkbookMemory:
		return fmt.Errorf("the workbook would take over the limit of %s of memory; save the sheet as CSV",
			humanize.IBytes(maxWorkbookMemory))
	}
	return nil
}

func openWorkbook(data content, spareDir string) (*excelize.File, error) {
	limits := excelize.Options{
		UnzipSizeLimit: MaxWorkbookBytes, UnzipXMLSizeLimit: largePart, TmpDir: tempDir(spareDir),
	}
	if data.path != "" {
		return excelize.OpenFile(data.path, limits)
	}
	return excelize.OpenReader(io.NewSectionReader(data, 0, data.size), limits)
}

// tempDir is the temporary folder, or spareDir where that takes no file, as in a read-only container.
func tempDir(spareDir string) string {
	probe, err := os.MkdirTemp("", tempPattern)
	if err != nil {
		return spareDir
	}
	_ = os.Remove(probe)
	return os.TempDir()
}

func chooseSheet(book *excelize.File, given string) (string, error) {
	sheets := book.GetSheetList()
	if at := indexOf(sheets, given); at >= 0 {
		return sheets[at], nil
	}
	sheets = slices.DeleteFunc(sheets, func(sheet string) bool { return isEmptySheet(book, sheet) })
	q := ask("the workbook has %d sheets with cells", len(sheets))
	switch {
	case len(sheets) == 0:
		return "", errors.New("the workbook is empty")
	case given != "":
		q = ask("the workbook has no sheet %q", given)
	case len(sheets) == 1:
		return sheets[0], nil
	}
	for _, sheet := range sheets {
		q = q.offer("", "sheet", sheet)
	}
	return "", q
}

func isEmptySheet(book *excelize.File, sheet string) bool {
	rows, err := book.Rows(sheet)
	if err != nil {
		return true // a chart
	}
	defer rows.Close()
	for rows.Next() {
		if cells, err := rows.Columns(); err != nil || len(cells) > 0 {
			return false
		}
	}
	return true
}

// writeSheet reads each row twice: as it is stored, for the digits, and as it is shown, to learn which cells are dates.
func writeSheet(ctx context.Context, book *excelize.File, sheet string, out io.Writer) error {
	dayZero := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if props, err := book.GetWorkbookProps(); err == nil && props.Date1904 != nil && *props.Date1904 {
		dayZero = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if err := markDates(book); err != nil {
		return err
	}
	stored, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer stored.Close()
	shown, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer shown.Close()
	table := csv.NewWriter(out)
	for stored.Next() && shown.Next() {
		cells, storedErr := stored.Columns(excelize.Options{RawCellValue: true})
		looks, shownErr := shown.Columns()
		for i, cell := range cells {
			look := cellAt(looks, i)
			switch {
			case isBool(look):
				cells[i] = look
			case look != cell && strings.HasPrefix(look, dateMark):
				cells[i] = showSerial(cell, dayZero)
			case look != cell && strings.Contains(cell, "."):
				cells[i] = shortestNumber(cell)
			}
		}
		if err := cmp.Or(storedErr, shownErr, ctx.Err(), table.Write(cells)); err != nil {
			return err
		}
	}
	table.Flush()
	return cmp.Or(stored.Error(), table.Error())
}

const dateMark = "date"

var (
	formatLiterals = lazyPattern(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)`)
	elapsedFormat  = lazyPattern(`(?i)\[(h+|m+|s+)\]`)
)

// markDates changes the styles in memory, so that dates show as dateMark and other cells as they are stored.
func markDates(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	marked, err := book.NewStyle(&excelize.Style{CustomNumFmt: new(`"` + dateMark + `"0`)})
	if err != nil {
		return err
	}
	codes := map[int]string{}
	for _, format := range book.Styles.NumFmts.NumFmt {
		codes[format.NumFmtID] = format.FormatCode
	}
	styles := book.Styles.CellXfs.Xf
	asDate, asStored := styles[marked].NumFmtID, new(-1)
	for i, style := range styles {
		styles[i].NumFmtID = asStored
		if style.NumFmtID != nil && isDateFormat(*style.NumFmtID, codes[*style.NumFmtID]) {
			styles[i].NumFmtID = asDate
		}
	}
	return nil
}

// isDateFormat goes by a format's code, or else by the numbers of the built-in formats in ECMA-376.
func isDateFormat(id int, code string) bool {
	if code != "" {
		return !elapsedFormat().MatchString(code) &&
			strings.ContainsAny(formatLiterals().ReplaceAllString(code, ""), "ymdhsYMDHS")
	}
	return id >= 14 && id <= 22 || id >= 27 && id <= 36 || id == 45 || id == 47 || id >= 50 && id <= 58
}

// showSerial writes a count of days as a date, or as a time of day if it is at most one.
func showSerial(cell string, dayZero time.Time) string {
	days, err := strconv.ParseFloat(cell, 64)
	if err != nil || days < 0 || days > 1e5 {
		return cell
	}
	at := dayZero.Add(time.Duration(math.Round(days*secondsPerDay*1000)) * time.Millisecond)
	switch {
	case days == 1:
		return "24:00:00"
	case days < 1:
		return at.Format("15:04:05.999")
	}
	return at.Format("2006-01-02 15:04:05.999")
}

// shortestNumber gives 0.96 for the 0.95999999999999996 that a workbook stores. Other text stays as it is.
func shortestNumber(text string) string {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return text
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}
