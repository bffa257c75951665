package crypt

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
)

// An archive grows in steps, and must be whole after each. So it is a row of parts, each sealed by itself.
// A part is PartStart, the length of the rest in 8 big-endian bytes, and an age file.

// PartStart begins each part.
const PartStart = "app-historian encrypted archive\n"

const partHeaderSize = len(PartStart) + 8

var errNoPart = errors.New("the encrypted archive is damaged or cut short")

type partWriter struct {
	io.WriteCloser
	file  *os.File
	start int64
}

// BeginPart starts a part at the file's position. Closing the part leaves the file open, and does not sync it.
func (k *Key) BeginPart(file *os.File) (io.WriteCloser, error) {
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(partHeader(0)); err != nil {
		return nil, err
	}
	w, err := k.Encrypt(file)
	return partWriter{w, file, start}, err
}

func partHeader(length int64) []byte {
	return binary.BigEndian.AppendUint64([]byte(PartStart), uint64(length))
}

func (p partWriter) Close() error {
	if err := p.WriteCloser.Close(); err != nil {
		return err
	}
	end, err := p.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	_, err = p.file.WriteAt(partHeader(end-p.start-int64(partHeaderSize)), p.start)
	return err
}

type partsReader struct {
	key  *Key
	src  io.Reader
	part io.Reader
}

// ReadParts returns the content of all the parts in src. It refuses a wrong or missing key at once.
func (k *Key) ReadParts(src io.Reader) (io.Reader, error) {
	r := &partsReader{key: k, src: src}
	return r, r.nextPart()
}

// nextPart returns io.EOF after the last.
func (r *partsReader) nextPart() error {
	var header [partHeaderSize]byte
	_, err := io.ReadFull(r.src, header[:])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errNoPart
	} else if err != nil {
		return err
	}
	length := binary.BigEndian.Uint64(header[len(PartStart):])
	if string(header[:len(PartStart)]) != PartStart || length > math.MaxInt64 {
		return errNoPart
	}
	part, err := r.key.Decrypt(io.LimitReader(r.src, int64(length)))
	switch {
	case err == nil:
		r.part = part
	case errors.Is(err, io.EOF):
		return errNoPart
	}
	return err
}

func (r *partsReader) Read(data []byte) (int, error) {
	for {
		n, err := r.part.Read(data)
		if err != io.EOF { // a wrapped one is a part that is cut short
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		if err := r.nextPart(); err != nil {
			return 0, err
		}
	}
}
