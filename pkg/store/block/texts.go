package block

import (
	"slices"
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
}

// A piece is the words [from, to) of a dictionary.
type piece struct {
	from, to   int
	compressed bool
	stored     section
	joined     []byte // what is stored, or nil if that has to be read again
}

// readTexts takes a vector off r, which reads the section in.
func readTexts(r *record.Reader, length int, in section) texts {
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
		joined := r.Bytes()
		stored := section{in.end() - len(r.Rest()) - len(joined), len(joined)}
		d.pieces = append(d.pieces, piece{from, to, flags&isCompressed != 0, stored, joined})
	}
	return texts{varied: d}
}

// detach stops t's words from sharing the memory of its section, and returns the size of what it has copied.
func (t *texts) detach() int {
	t.constant = strings.Clone(t.constant)
	if t.varied != nil {
		for i := range t.varied.pieces {
			t.varied.pieces[i].joined = nil
		}
	}
	return len(t.constant)
}

// wordsOf returns a piece's words.
func (b *body) wordsOf(d *dictionary, p *piece) ([]string, error) {
	if words, ok := b.unpacked[p]; ok {
		return words, nil
	}
	words, err := fromCache(b, cachedWords, p.stored, func() (*[]string, int, error) { return b.unpackPiece(d, p) })
	if err != nil {
		return nil, err
	}
	if b.unpacked == nil {
		b.unpacked = map[*piece][]string{}
	}
	b.unpacked[p] = *words
	for _, word := range *words {
		b.unpackedBytes += len(word)
	}
	return *words, nil
}

func (b *body) unpackPiece(d *dictionary, p *piece) (_ *[]string, bytes int, err error) {
	joined := p.joined
	if joined == nil {
		if joined, err = b.read(p.stored.offset, p.stored.size); err != nil {
			return nil, 0, err
		}
	} else if b.cache != nil && !p.compressed && len(joined) <= 2*pieceBytes {
		joined = slices.Clone(joined) // cached words must not keep a larger section alive
	}
	if p.compressed {
		if joined, err = decompressor().DecodeAll(joined, nil); err != nil {
			return nil, 0, record.ErrMalformed
		}
	}
	words := make([]string, p.to-p.from)
	bytes = len(joined) + len(words)*int(unsafe.Sizeof(""))
	for i, length := range d.lengths.slice(nil, p.from, p.to) {
		if length < 0 || length > int64(len(joined)) {
			return nil, 0, record.ErrMalformed
		}
		words[i], joined = record.String(joined[:length]), joined[length:]
	}
	return &words, bytes, nil
}

// slice returns strings [from, to), in buffer if they fit there.
func (t texts) slice(b *body, buffer []string, from, to int) (_ []string, err error) {
	dst := sized(buffer, to-from)
	d := t.varied
	if d == nil || from == to {
		for i := range dst {
			dst[i] = t.constant
		}
		return dst, nil
	}
	if b.unpackedBytes > mostUnpacked {
		b.unpacked, b.unpackedBytes = nil, 0
	}
	p := &piece{}
	var words []string
	for i, index := range d.indexes.slice(nil, from, to) {
		if index < 0 || index >= int64(d.lengths.length) {
			return nil, record.ErrMalformed
		}
		if index < int64(p.from) || index >= int64(p.to) {
			p = &d.pieces[sort.Search(len(d.pieces), func(i int) bool { return int64(d.pieces[i].to) > index })]
			if words, err = b.wordsOf(d, p); err != nil {
				return nil, err
			}
		}
		dst[i] = words[int(index)-p.from]
	}
	return dst, nil
}
