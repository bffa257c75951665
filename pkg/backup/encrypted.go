package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// An encrypted backup is encryptedLine, an age file, and the SHA-256 of both, so that a download can be
// checked without the key. The age file holds a line with the store's keys, and then a plain backup.
// Those keys let a restored store open the archives from before a rotation.
const encryptedLine = "app-historian encrypted backup\n"

func writeEncrypted(w io.Writer, key *crypt.Key, writePlain func(io.Writer) error) error {
	sum := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), bufferSize)
	_, _ = out.WriteString(encryptedLine) // out keeps its first error
	sealed, err := key.Encrypt(out)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(sealed, key.Export()+"\n"); err != nil {
		return err
	}
	if err := writePlain(sealed); err != nil {
		return err
	}
	if err := errors.Join(sealed.Close(), out.Flush()); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

func isEncrypted(file *bufio.Reader) bool {
	start, _ := file.Peek(len(encryptedLine)) // the next read meets an error again
	return string(start) == encryptedLine
}

// decrypt returns the plain backup, and the key with those that it names. A plain file is returned as it is.
func decrypt(backup io.Reader, key *crypt.Key) (io.Reader, *crypt.Key, error) {
	file := bufio.NewReaderSize(backup, bufferSize)
	if !isEncrypted(file) {
		return file, key, nil
	}
	content := newSummed(file)
	if _, err := io.CopyN(io.Discard, content, int64(len(encryptedLine))); err != nil {
		return nil, nil, err
	}
	unsealed, err := key.Decrypt(content)
	if err != nil && key != nil {
		// Only the checksum tells a damaged header from a wrong key.
		if _, err := io.Copy(io.Discard, content); err != nil {
			return nil, nil, err
		}
	}
	if errors.Is(err, crypt.ErrWrongKey) {
		const hint = "If the backup is from before a rotation, add --previous-key-file or --keys-of"
		return nil, nil, fmt.Errorf("%w. %s", err, hint)
	} else if err != nil {
		return nil, nil, err
	}
	plain := bufio.NewReaderSize(damageMarker{unsealed}, bufferSize)
	keys, err := plain.ReadSlice('\n')
	if err != nil {
		return nil, nil, err
	}
	return plain, key.Replacing(crypt.Import(string(keys))), nil
}

// damageMarker makes an ErrDamaged of a failure to decrypt.
type damageMarker struct{ io.Reader }

func (r damageMarker) Read(data []byte) (int, error) {
	n, err := r.Reader.Read(data)
	if err == nil || err == io.EOF || errors.Is(err, ErrDamaged) { // a wrapped EOF is an early end
		return n, err
	}
	return n, fmt.Errorf("%w: %w", ErrDamaged, err)
}

// summed reads a file up to the checksum at its end, and fails there if that does not match.
type summed struct {
	file *bufio.Reader
	sum  hash.Hash
}

func newSummed(file *bufio.Reader) summed { return summed{file, sha256.New()} }

func (r summed) Read(data []byte) (int, error) {
	ahead, err := r.file.Peek(min(len(data)+sha256.Size, r.file.Size()))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return 0, err
	case err == nil || len(ahead) > sha256.Size:
		n := copy(data, ahead[:len(ahead)-sha256.Size])
		r.sum.Write(data[:n])
		return r.file.Discard(n)
	case bytes.Equal(ahead, r.sum.Sum(nil)):
		return 0, io.EOF
	}
	return 0, fmt.Errorf("%w: it ends early, or its checksum does not match", ErrDamaged)
}
