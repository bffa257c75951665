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
	options *Options
	name    string // without folder and extension
	data    io.ReaderAt
	size    int64
	pass    *io.SectionReader
	from    string // see Source
}

// OpenFile reads a file through, or standard input for "-", and returns an
// error if any of it is bad or ambiguous. It reads no further than the file's
// size at the start, so a logger may go on writing.
func OpenFile(ctx context.Context, path string, options Options) (*Source, error) {
	data, name, err := openContent(path, options.SpareDir)
	if err != nil {
		return nil, err
	}
	source, err := Open(ctx, data, data.size, name, options)
	if err != nil {
		data.close()
		return nil, err
	}
	source.close = data.close
	return source, nil
}

// openContent also returns a regular file's name, without its folder and extension.
func openContent(path, spareDir string) (data content, name string, err error) {
	in := os.Stdin
	if path != "-" {
		if in, err = os.Open(path); err != nil {
			return content{}, "", err
		}
		name = strings.TrimSuffix(filepath.Base(path), ".gz")
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	info, err := in.Stat()
	if err == nil && info.Mode().IsRegular() {
		return contentOf(in, info.Size()), name, nil
	}
	defer in.Close()
	if err != nil || info.IsDir() {
		return content{}, "", cmp.Or(err, errors.New("it is a folder; name the files in it, as with DIR/*"))
	}
	data, err = copyPipe(in, spareDir)
	return data, "", err
}

// Open is OpenFile for any bytes. name is the device of a table that names none.
func Open(ctx context.Context, data io.ReaderAt, size int64, name string, options Options) (*Source, error) {
	f := &file{options: &options, name: name, data: data, size: size}
	text, err := f.text()
	if err != nil {
		return nil, err
	}
	sample, err := io.ReadAll(io.LimitReader(text, sampleBytes))
	if err != nil && len(sample) == 0 { // else the check meets it again, at its line
		return nil, err
	}
	source := &Source{options: &options, share: f.share, from: f.from}
	switch start := bytes.TrimSpace(sample); {
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("it is a workbook or a zip file; save the sheet as CSV, or unpack it")
	case bytes.Contains(start[:min(len(start), 16)], []byte{0}):
		return nil, errors.New("it is not text; if it is UTF-16 with no byte order mark, give --encoding utf-16le")
	case start[0] == '{':
		source.restored = true
		source.each, err = f.checkLines(ctx)
	default:
		var t *table
		if t, err = newTable(f, sample); err == nil {
			source.restored, source.each, err = t.ours, t.each, t.survey(ctx)
		}
	}
	return source, err
}

// text starts a pass over the file, unpacked and as UTF-8.
func (f *file) text() (io.Reader, error) {
	f.pass = io.NewSectionReader(f.data, 0, f.size)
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
func (f *file) tick(ctx context.Context, line int, checking bool) error {
	if line%1024 != 0 {
		return nil
	}
	if checking && f.options.Progress != nil {
		f.options.Progress("Checking", f.share(), 0)
	}
	return ctx.Err()
}
