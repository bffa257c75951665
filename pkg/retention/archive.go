package retention

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// fullArchive is the size at which a long purge starts another file.
const fullArchive = 64 << 20

// encryptedSuffix ends the name of an encrypted store's archive.
const encryptedSuffix = ".enc"

// draft is the hidden file that is being written, as far as the store has let go of its events.
// Each step is a gzip member of its own, so the file is whole at that size.
type draft struct {
	path    string
	size    int64
	origins event.Span
}

func (d *draft) encode() []byte {
	return record.AppendSpan(record.AppendCount(record.AppendText(nil, d.path), d.size), d.origins, 0)
}

// archive writes events as gzipped JSON Lines. It is a store.Archive.
type archive struct {
	store *store.Store
	dir   string

	storeName string

	file *os.File // nil until the first event
	// landed is what the store has on record, and next what it will have after this step.
	landed, next draft
	buffer       *bufio.Writer
	part         io.WriteCloser // encrypts this step, if the store is encrypted
	zip          *gzip.Writer
	inMember     bool
	line         []byte
}

// open puts the draft on record before it exists, so that no crash leaves a stray file.
func (a *archive) open() error {
	dir, err := filepath.Abs(a.dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	name := "." + strings.ToLower(rand.Text()[:8])
	if a.store.Key() != nil {
		name += encryptedSuffix
	}
	a.next = draft{path: filepath.Join(dir, name+".partial"), origins: event.Never}
	err = a.store.Update(func(t *store.Tx) (err error) {
		a.Record(t)
		a.storeName, err = t.Name()
		return err
	})
	if err != nil {
		return err
	}
	if a.file, err = os.OpenFile(a.next.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640); err != nil { // for the owner's group to collect
		return err
	}
	a.landed, a.buffer = a.next, bufio.NewWriterSize(a.file, 64<<10)
	a.zip, err = gzip.NewWriterLevel(a.buffer, 3)
	return errors.Join(err, disk.SyncPath(dir), disk.SyncPath(filepath.Dir(dir)))
}

func (a *archive) Add(e *event.Event) error {
	if a.file == nil {
		if err := a.open(); err != nil {
			return archiveError(err)
		}
	}
	if !a.inMember {
		if err := a.store.AdmitFileIn(a.dir); err != nil {
			return archiveError(err)
		}
		if err := a.beginMember(); err != nil {
			return archiveError(err)
		}
	}
	a.line = append(wire.AppendEvent(a.line[:0], e, false), '\n')
	a.next.origins = a.next.origins.Union(event.At(event.LikelyTime(e.Origin)))
	_, err := a.zip.Write(a.line)
	return archiveError(err)
}

func (a *archive) beginMember() (err error) {
	if key := a.store.Key(); key != nil {
		a.part, err = key.BeginPart(a.file)
		if err != nil {
			return err
		}
		a.buffer.Reset(a.part)
	}
	a.zip.Reset(a.buffer)
	a.zip.Comment, a.inMember = store.ArchiveOf+a.storeName, true
	return nil
}

func (a *archive) endMember() error {
	a.inMember = false
	err := errors.Join(a.zip.Close(), a.buffer.Flush())
	if err == nil && a.part != nil {
		err = a.part.Close()
	}
	return err
}

func (a *archive) Sync() (err error) {
	if !a.inMember {
		return nil
	}
	if err = errors.Join(a.endMember(), a.file.Sync()); err == nil {
		a.next.size, err = a.file.Seek(0, io.SeekCurrent)
	}
	return archiveError(err)
}

func (a *archive) Record(t *store.Tx) {
	if a.next.path != "" {
		t.Put(table, draftKey, a.next.encode())
	}
}

// noteLanded follows each step that the store has made.
func (a *archive) noteLanded() { a.landed = a.next }

func (a *archive) Undo() error {
	if a.file == nil {
		return nil
	}
	a.next = a.landed
	_, err := a.file.Seek(a.landed.size, io.SeekStart)
	return archiveError(errors.Join(err, a.file.Truncate(a.landed.size)))
}

// seal gives the draft on record its name, without what a failure or a crash left
// after its last step. It returns the size of the file. The next event starts another.
func (a *archive) seal() (size int64, err error) {
	if a.file != nil {
		_ = a.file.Close() // all that counts was synced
	}
	*a = archive{store: a.store, dir: a.dir}
	var d draft
	// Only an Update is sure to see a write that failed and yet landed.
	err = a.store.Update(func(t *store.Tx) error {
		value, err := t.Get(table, draftKey)
		if err != nil {
			return err
		}
		r := record.NewReader(value)
		d = draft{r.Text(), int64(r.Uint()), r.Span(0)}
		return r.Err()
	})
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	var stranded error
	dir, _ := filepath.Abs(a.dir) // if this fails, so does writing there
	switch err := d.finish(); {
	case errors.Is(err, fs.ErrNotExist):
		d.size = 0 // it was never made, or has its name already
	case err != nil && (a.dir == "" || filepath.Dir(d.path) != dir):
		stranded = strandedDraftError{d, err}
		d.size = 0
	case err != nil:
		return 0, archiveError(err)
	}
	err = a.store.Update(func(t *store.Tx) error { t.Remove(table, draftKey); return nil })
	return d.size, cmp.Or(err, stranded)
}

// strandedDraftError is a draft that cannot be finished, in a folder that is no longer ArchiveDir. It is left as it is.
type strandedDraftError struct {
	draft
	cause error
}

func (d strandedDraftError) Error() string {
	return fmt.Sprintf("The archive file %s cannot be finished, and is left as it is: %v. "+
		"Its first %d bytes are a whole archive", d.path, d.cause, d.size)
}

func (d *draft) finish() error {
	if d.size == 0 {
		return os.Remove(d.path)
	}
	file, err := os.OpenFile(d.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Truncate(d.size), file.Sync(), file.Close()); err != nil {
		return err
	}
	day := func(origin int64) string { return time.Unix(0, origin).UTC().Format(time.DateOnly) }
	dir, hidden := filepath.Split(d.path)
	id, isEncrypted := strings.CutSuffix(strings.TrimSuffix(hidden[1:], ".partial"), encryptedSuffix)
	name := fmt.Sprintf("%s_%s_%s.jsonl.gz", day(d.origins.Start), day(d.origins.End), id)
	if isEncrypted {
		name += encryptedSuffix
	}
	if err := os.Rename(d.path, filepath.Join(dir, name)); err != nil {
		return err
	}
	return disk.SyncPath(dir)
}

func archiveError(err error) error {
	if err != nil {
		return fmt.Errorf("write the archive: %w; nothing expires until ArchiveDir takes it, or is unset", err)
	}
	return nil
}
