// Package backup turns a store into one file, and back.
//
// The file is a line that names the format; then every record as its key and
// its value, each after its length as a uvarint; a zero byte; and the SHA-256
// of all that came before.
package backup

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

const (
	kind      = "app-historian backup of "
	firstLine = kind + store.Format + "\n"
	// earlierFirstLine starts a backup whose records are migrated once they are restored.
	earlierFirstLine = kind + disk.EarlierFormat + "\n"
	// largestField is far above any record, and stops a damaged length from taking all memory.
	largestField = 1 << 28
	bufferSize   = 64 << 10
)

// ErrDamaged is a backup that is incomplete or has changed.
var ErrDamaged = errors.New("the backup is damaged")

// Write streams the store as it is now, which includes every commit that has
// returned. Memory stays flat, and commits go on meanwhile. An encrypted store gives an encrypted backup.
func Write(w io.Writer, s *store.Store) error {
	if s.Key() == nil {
		return writePlain(w, s)
	}
	return writeEncrypted(w, s.Key(), func(w io.Writer) error { return writePlain(w, s) })
}

func writePlain(w io.Writer, s *store.Store) error {
	view, err := s.Tables()
	if err != nil {
		return err
	}
	defer view.Close()
	sum := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), bufferSize)
	// out keeps its first error, and gives it to every later call.
	_, _ = out.WriteString(firstLine)
	err = view.EachRecord(func(key, value []byte) (err error) {
		for _, field := range [...][]byte{key, value} {
			_, _ = out.Write(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(field))))
			_, err = out.Write(field)
		}
		return err
	})
	if err != nil {
		return err
	}
	_ = out.WriteByte(0)
	if err := out.Flush(); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

// Check reads a backup to its end. It needs no key.
func Check(r io.Reader) error {
	file := bufio.NewReaderSize(r, bufferSize)
	if isEncrypted(file) {
		_, err := io.Copy(io.Discard, newSummed(file))
		return err
	}
	return read(file, func(_, _ []byte) error { return nil })
}

// Restore checks a backup, and only then makes a store of it in dir, which must be empty.
// The key opens an encrypted backup, and encrypts the store. It may be nil.
func Restore(ctx context.Context, file io.ReadSeeker, dir string, key *crypt.Key) error {
	if err := store.CheckEmpty(dir); err != nil {
		return err
	}
	plain, _, err := decrypt(file, key)
	if err != nil {
		return err
	}
	if err := read(plain, func(_, _ []byte) error { return ctx.Err() }); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return RestoreStream(ctx, file, dir, key)
}

// RestoreStream is Restore for a backup that can be read only once. If that proves bad, what was made is removed.
func RestoreStream(ctx context.Context, backup io.Reader, dir string, key *crypt.Key) error {
	plain, key, err := decrypt(backup, key)
	if err != nil {
		return err
	}
	return store.Restore(ctx, dir, key, func(put func(key, value []byte) error) error { return read(plain, put) })
}

type reader struct {
	in  *bufio.Reader
	sum hash.Hash
}

func read(file io.Reader, visit func(key, value []byte) error) error {
	r := reader{bufio.NewReaderSize(file, bufferSize), sha256.New()}
	line, err := r.in.ReadSlice('\n')
	if format, isOurs := strings.CutPrefix(string(line), kind); !isOurs {
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		return errors.New("this is not an app-historian backup")
	} else if string(line) != firstLine && string(line) != earlierFirstLine {
		return fmt.Errorf("%w: the backup holds %.60q and this release reads %q", store.ErrFormat, strings.TrimSpace(format), store.Format)
	}
	r.sum.Write(line)
	err = r.records(visit)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends early", ErrDamaged)
	}
	return err
}

func (r reader) records(visit func(key, value []byte) error) error {
	var key, value bytes.Buffer
	for {
		if err := r.field(&key); err != nil {
			return err
		}
		if key.Len() == 0 {
			break
		}
		if err := r.field(&value); err != nil {
			return err
		}
		if err := visit(key.Bytes(), value.Bytes()); err != nil {
			return err
		}
	}
	stated, err := io.ReadAll(io.LimitReader(r.in, sha256.Size+1))
	if err == nil && !bytes.Equal(stated, r.sum.Sum(nil)) {
		return fmt.Errorf("%w: its checksum does not match", ErrDamaged)
	}
	return err
}

func (r reader) field(dst *bytes.Buffer) error {
	head, err := r.in.Peek(binary.MaxVarintLen32) // the checksum follows even the last
	if err != nil {
		return err
	}
	size, width := binary.Uvarint(head)
	if width <= 0 || size > largestField {
		return fmt.Errorf("%w: a record has an impossible length", ErrDamaged)
	}
	r.sum.Write(head[:width])
	dst.Reset()
	if _, err = r.in.Discard(width); err == nil {
		_, err = io.CopyN(dst, r.in, int64(size))
	}
	r.sum.Write(dst.Bytes())
	return err
}
