package crypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// An encrypted file is one stream of AES-CTR, so a damaged or torn byte spoils no other. Each file starts
// from a random counter, since LevelDB reuses file numbers, and no file is ever written to a second time.
//
// The label names the data key and that counter. Without it the whole file is lost, so it is
// repeated: every frame of the file is a header of two labels, and then frameContent bytes.
const (
	labelMagic = "HENC"
	keyIDSize  = 8
	labelSize  = len(labelMagic) + keyIDSize + aes.BlockSize + crc32.Size

	headerSize   = 2 * int64(labelSize)
	frameContent = 32 << 10
	frameSize    = headerSize + frameContent
)

type label struct {
	keyID   [keyIDSize]byte
	counter [aes.BlockSize]byte
}

func (l label) encode() []byte {
	data := slices.Concat([]byte(labelMagic), l.keyID[:], l.counter[:])
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// parseLabel takes labelSize bytes.
func parseLabel(data []byte) (l label, ok bool) {
	copy(l.keyID[:], data[len(labelMagic):])
	copy(l.counter[:], data[len(labelMagic)+keyIDSize:])
	return l, bytes.Equal(l.encode(), data)
}

// findLabel returns the first sound label in a file's first size bytes, or nil.
func findLabel(file io.ReaderAt, size int64) (*label, error) {
	var header [headerSize]byte
	for at := int64(0); at+headerSize <= size; at += frameSize {
		if _, err := file.ReadAt(header[:], at); err != nil {
			return nil, err
		}
		for data := range slices.Chunk(header[:], labelSize) {
			if l, ok := parseLabel(data); ok {
				return &l, nil
			}
		}
	}
	return nil, nil
}

// streamAt returns the key stream from an offset in the content.
func (l label) streamAt(block cipher.Block, offset int64) cipher.Stream {
	low, carry := bits.Add64(binary.BigEndian.Uint64(l.counter[8:]), uint64(offset/aes.BlockSize), 0)
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[:], binary.BigEndian.Uint64(l.counter[:])+carry)
	binary.BigEndian.PutUint64(counter[8:], low)
	stream := cipher.NewCTR(block, counter[:])
	stream.XORKeyStream(skipped[:], skipped[:offset%aes.BlockSize])
	return stream
}

// contentSize is what a file of that size holds besides its headers.
func contentSize(size int64) int64 {
	return size/frameSize*frameContent + max(0, size%frameSize-headerSize)
}

// Files returns a view of raw that encrypts what is written and decrypts what is read.
// A nil Keyring returns raw itself.
func (r *Keyring) Files(raw storage.Storage) storage.Storage {
	if r == nil {
		return raw
	}
	return files{raw, r}
}

type files struct {
	storage.Storage
	ring *Keyring
}

func (f files) Create(fd storage.FileDesc) (storage.Writer, error) {
	file, err := f.Storage.Create(fd)
	if err != nil {
		return nil, err
	}
	l := label{keyID: f.ring.newestID}
	_, _ = rand.Read(l.counter[:]) // it never fails
	w := &fileWriter{Writer: file, header: bytes.Repeat(l.encode(), 2), room: frameContent}
	w.stream = l.streamAt(f.ring.ciphers[l.keyID], 0)
	_, err = file.Write(w.header)
	if err == nil && fd.Type == storage.TypeJournal {
		err = file.Sync() // so that no power cut leaves a journal with content and no label
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

type fileWriter struct {
	storage.Writer
	stream cipher.Stream
	header []byte
	room   int // left in the frame
	buffer []byte
	// failure is kept, since after a failed write the file's end and the key stream are out of step.
	failure error
}

func (w *fileWriter) Write(data []byte) (int, error) {
	if w.failure != nil {
		return 0, w.failure
	}
	out := w.buffer[:0]
	for rest := data; len(rest) > 0; {
		if w.room == 0 {
			out = append(out, w.header...)
			w.room = frameContent
		}
		at, n := len(out), min(w.room, len(rest))
		out = slices.Grow(out, n)[:at+n]
		w.stream.XORKeyStream(out[at:], rest[:n])
		rest = rest[n:]
		w.room -= n
	}
	w.buffer = out
	if _, err := w.Writer.Write(out); err != nil {
		w.failure = err
		return 0, err
	}
	return len(data), nil
}

// Open gives a file whose labels are all lost undeciphered, so that LevelDB's checksums refuse all of it.
func (f files) Open(fd storage.FileDesc) (storage.Reader, error) {
	file, err := f.Storage.Open(fd)
	if err != nil {
		return nil, err
	}
	content := decrypter{file: file}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		content.label, err = findLabel(file, size)
	}
	if content.label != nil {
		content.block = f.ring.ciphers[content.label.keyID]
		if content.block == nil {
			err = fmt.Errorf("%s is encrypted with a data key that is not in %s; one of them is from another store",
				fd, KeyringFile)
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return fileReader{io.NewSectionReader(content, 0, contentSize(size)), file, content.label != nil}, nil
}

type fileReader struct {
	*io.SectionReader
	io.Closer
	hasLabel bool
}

// IsUndecipherable tells ldb that what seems a torn first write is damage.
func (r fileReader) IsUndecipherable() bool { return !r.hasLabel && r.Size() > 0 }

type decrypter struct {
	file  io.ReaderAt
	label *label
	block cipher.Block
}

func (d decrypter) ReadAt(data []byte, offset int64) (done int, err error) {
	for done < len(data) && err == nil {
		at := offset + int64(done)
		frame, inFrame := at/frameContent, at%frameContent
		end := min(len(data), done+int(frameContent-inFrame))
		var n int
		n, err = d.file.ReadAt(data[done:end], frame*frameSize+headerSize+inFrame)
		done += n
	}
	if d.label != nil {
		d.label.streamAt(d.block, offset).XORKeyStream(data, data[:done])
	}
	return done, err
}
