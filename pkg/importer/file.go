package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/edgehistorian/app-historian/pkg/store"
)

// sampleBytes is how much of a file's start decides its layout.
const sampleBytes = 1 << 20

// file is text that can be read more than once.
type file struct {
	content
	options    *Options
	name       string // without folder and extension
	isWorkbook bool
	pass       *io.SectionReader
	ticks      int
	from       string // see Source
	// checked says that a first pass has told of the lines that are left out, and ready that all checks are done.
	checked, ready bool
	// lines has the line of each reading of the event that is being visited.
	lines []int
}

// OpenFile reads a file through, or standard input for "-", and returns an error if any of it is bad,
// or a *QuestionError if it is ambiguous.
// It reads no further than the file's size at the start, so a logger may go on writing.
func OpenFile(ctx context.Context, path string, options Options) (*Source, error) {
	if path == "-" {
		return OpenStream(ctx, os.Stdin, "", options)
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := in.Stat()
	if err == nil && info.Mode().IsRegular() {
		data := contentOf(in, info.Size())
		data.path = path
		return open(ctx, data, path, &options)
	}
	defer in.Close()
	if err != nil || info.IsDir() {
		return nil, cmp.Or(err, errors.New("it is a folder; name the files in it, as with DIR/*"))
	}
	return OpenStream(ctx, in, "", options)
}

// OpenStream is OpenFile for bytes that can be read only once. name is the file's, and may be "".
func OpenStream(ctx context.Context, in io.Reader, name string, options Options) (*Source, error) {
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return Open(ctx, file, info.Size(), name, options)
		}
	}
	data, err := copyPipe(in, pipeMemory, options.SpareDir)
	if err != nil {
		return nil, err
	}
	return open(ctx, data, name, &options)
}

// Open is OpenFile for any bytes.
func Open(ctx context.Context, data io.ReaderAt, size int64, name string, options Options) (*Source, error) {
	return open(ctx, content{ReaderAt: data, size: size, close: func() {}}, name, &options)
}

// open closes data if it fails.
func open(ctx context.Context, data content, path string, options *Options) (*Source, error) {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	f := &file{content: data, options: options, name: strings.TrimSuffix(name, filepath.Ext(name))}
	source, err := newSource(options)
	if err == nil {
		err = f.unpackWorkbook(ctx)
	}
	if err == nil {
		err = f.check(ctx, source)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	f.checked, f.ready = true, true
	source.share, source.from, source.close, source.isSummed = f.share, f.from, f.close, true
	return source, nil
}

func (f *file) unpackWorkbook(ctx context.Context) error {
	magic := make([]byte, 4)
	_, _ = f.ReadAt(magic, 0) // a shorter file is no workbook
	if string(magic) == "\xd0\xcf\x11\xe0" {
		return errors.New("it is an .xls workbook, or one with a password; save the sheet as .xlsx or CSV")
	} else if string(magic) != "PK\x03\x04" {
		return nil
	}
	sheet, err := sheetAsCSV(ctx, f.content, f.options)
	if err != nil {
		return err
	}
	f.close()
	f.content, f.isWorkbook = sheet, true
	f.options.Encoding, f.options.Delimiter = "", cmp.Or(f.options.Delimiter, "comma")
	return nil
}

// check finds the file's format, and reads it through.
func (f *file) check(ctx context.Context, source *Source) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	sample, err := io.ReadAll(io.LimitReader(text, sampleBytes))
	if err != nil && len(sample) == 0 { // else the check meets it again, at its line
		return err
	}
	switch start := bytes.TrimSpace(sample); {
	case len(start) == 0:
		return errors.New("the file is empty")
	case bytes.Contains(start[:min(len(start), 16)], []byte{0}):
		return ask("it is not text").offer("if it is UTF-16 with no byte order mark", "encoding", "utf-16le")
	case start[0] == '{':
		source.restored, source.each = true, f.eachEvent
		return source.sum(ctx)
	}
	if points := openInflux(f, sample); points != nil {
		source.each = points.each
		return source.check(ctx, f, points)
	}
	all, err := openTables(ctx, f, sample)
	if err != nil {
		return err
	}
	source.restored, source.each, source.Zone = all[0].ours, all.each, all.zone()
	if source.restored { // a store may hold any times
		return source.sum(ctx)
	}
	return source.check(ctx, f, all)
}

func (f *file) skips() skips { return skips{options: f.options, quiet: f.checked} }

// text starts a pass over the file, unpacked and as UTF-8.
func (f *file) text() (io.Reader, error) {
	f.pass = io.NewSectionReader(f.content, 0, f.size)
	buffered, err := f.options.decrypt(bufio.NewReaderSize(f.pass, 64<<10))
	if err != nil {
		return nil, err
	}
	var raw io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutPrefix(unpacked.Comment, store.ArchiveOf); ok {
			f.from = name
		}
		raw = unpacked
	}
	charset := encoding.Nop
	if name := f.options.Encoding; name != "" {
		if charset, err = htmlindex.Get(name); err != nil {
			return nil, fmt.Errorf("--encoding %q is unknown; try windows-1252, utf-16le or shift_jis", name)
		}
	}
	return transform.NewReader(raw, unicode.BOMOverride(charset.NewDecoder())), nil
}

func (f *file) share() float64 {
	at, _ := f.pass.Seek(0, io.SeekCurrent) // cannot fail
	return float64(at) / float64(f.size)
}

// tick is called for each line. Now and then it reports a check's progress, and sees if the caller has left.
func (f *file) tick(ctx context.Context) error {
	f.ticks++
	if f.ticks%1024 != 0 {
		return nil
	}
	if !f.ready && f.options.Progress != nil {
		f.options.Progress("Checking", f.share(), 0)
	}
	return ctx.Err()
}
