package block

import (
	"sort"
	"strings"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A text vector is a dictionary of the distinct strings and an index per row.
// The dictionary's bytes are compressed when that pays. Past the upper size
// they are nearly always images, which are compressed already.
const (
	smallestCompressed = 128
	largestCompressed  = 2 << 20
	// pieceBytes is where a dictionary is cut, so that a few rows are read without unpacking the rest.
	pieceBytes = 16 << 10
)

// The flags of a piece.
const (
	isCompressed = 1 << iota
	isFollowed
)

// The options are constant and valid, so neither constructor can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(256<<10), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderMaxMemory(largestCompressed))
		return decoder
	})
)

// appendTexts writes values, which may be empty.
func appendTexts(dst []byte, values []string) []byte {
	if len(values) == 0 {
		return dst
	}
	if isConstant(values) && len(values[0]) < smallestCompressed {
		return record.AppendText(append(dst, 0), values[0])
	}
	known := map[string]int64{}
	indexes := make([]int64, len(values))
	var lengths []int64
	var words []string
	for i, value := range values {
		index, ok := known[value]
		if !ok {
			index = int64(len(known))
			known[value] = index
			lengths = append(lengths, int64(len(value)))
			words = append(words, value)
		}
		indexes[i] = index
	}
	dst = appendInts(appendInts(record.AppendCount(dst, len(lengths)), lengths), indexes)
	for len(words) > 0 {
		count := 0
		for size := 0; count < len(words) && size < pieceBytes; count++ {
			size += len(words[count])
		}
		dst, words = appendPiece(dst, words[:count], count < len(words)), words[count:]
	}
	return dst
}

func appendPiece(dst []byte, words []string, followed bool) []byte {
	flags := len(dst)
	if dst = append(dst, 0); followed {
		dst[flags] |= isFollowed
		dst = record.AppendCount(dst, len(words))
	}
	joined := strings.Join(words, "") // which does not copy a lone image
	if len(joined) >= smallestCompressed && len(joined) <= largestCompressed {
		if packed := compressor().EncodeAll([]byte(joined), nil); len(packed) < len(joined)*9/10 {
			dst[flags] |= isCompressed
			return record.AppendText(dst, packed)
		}
	}
	return record.AppendText(dst, joined)
}

// texts is a text vector.
type texts struct {
	constant string
	varied   *dictionary // nil for a constant
}

type dictionary struct {
	lengths, indexes ints
	pieces           []piece
	unpacked         int // bytes that unpacking has taken
}

// A piece is the words [from, to) of a dictionary. It is unpacked on first use.
type piece struct {
	from, to   int
	compressed bool
	joined     []byte
	words      []string
}

func readTexts(r *record.Reader, length int) texts {
	if length == 0 {
		return texts{}
	}
	distinct := r.Count(length)
	if distinct == 0 {
		return texts{constant: r.Text()}
	}
	d := &dictionary{lengths: readInts(r, distinct), indexes: readInts(r, length)}
	for from := 0; from < distinct; from = d.pieces[len(d.pieces)-1].to {
		flags, to := r.Count(isCompressed|isFollowed), distinct
		if flags&isFollowed != 0 {
			to = from + r.Count(distinct-from-1)
		}
		d.pieces = append(d.pieces, piece{from: from, to: to, compressed: flags&isCompressed != 0, joined: r.Bytes()})
	}
	return texts{varied: d}
}

// pieceOf returns the piece that holds a word, unpacked.
func (d *dictionary) pieceOf(index int64) (_ *piece, err error) {
	if index < 0 || index >= int64(d.lengths.length) {
		return nil, record.ErrMalformed
	}
	p := &d.pieces[sort.Search(len(d.pieces), func(i int) bool { return int64(d.pieces[i].to) > index })]
	if p.words != nil {
		return p, nil
	}
	joined := p.joined
	if p.compressed {
		if joined, err = decompressor().DecodeAll(joined, nil); err != nil {
			return nil, record.ErrMalformed
		}
		d.unpacked += cap(joined)
	}
	words := make([]string, p.to-p.from)
	for i, length := range d.lengths.slice(nil, p.from, p.to) {
		if length < 0 || length > int64(len(joined)) {
			return nil, record.ErrMalformed
		}
		words[i], joined = record.String(joined[:length]), joined[length:]
	}
	p.words, d.unpacked = words, d.unpacked+len(words)*int(unsafe.Sizeof(""))
	return p, nil
}

// slice returns strings [from, to), in buffer if they fit there.
func (t texts) slice(buffer []string, from, to int) (_ []string, err error) {
	dst := sized(buffer, to-from)
	d := t.varied
	if d == nil || from == to {
		for i := range dst {
			dst[i] = t.constant
		}
		return dst, nil
	}
	p := &piece{}
	for i, index := range d.indexes.slice(nil, from, to) {
		if index < int64(p.from) || index >= int64(p.to) {
			if p, err = d.pieceOf(index); err != nil {
				return nil, err
			}
		}
		dst[i] = p.words[int(index)-p.from]
	}
	return dst, nil
}
