package block

import (
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A text vector is a dictionary of the distinct strings and an index per row.
// The dictionary's bytes are compressed when that pays. Past the upper size
// they are nearly always images, which are compressed already.
const (
	smallestCompressed = 128
	largestCompressed  = 2 << 20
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
	joined := strings.Join(words, "") // which does not copy a lone image
	if len(joined) >= smallestCompressed && len(joined) <= largestCompressed {
		if packed := compressor().EncodeAll([]byte(joined), nil); len(packed) < len(joined)*9/10 {
			return record.AppendText(append(dst, 1), packed)
		}
	}
	return record.AppendText(append(dst, 0), joined)
}

// texts is a text vector. Its dictionary is unpacked on first use.
type texts struct {
	constant string
	varied   *dictionary // nil for a constant
}

type dictionary struct {
	lengths, indexes ints
	isCompressed     bool
	joined           []byte
	words            []string
	unpacked         int // bytes that decompressing has taken
}

func readTexts(r *record.Reader, length int) texts {
	if length == 0 {
		return texts{}
	}
	distinct := r.Count(length)
	if distinct == 0 {
		return texts{constant: r.Text()}
	}
	return texts{varied: &dictionary{
		lengths: readInts(r, distinct), indexes: readInts(r, length), isCompressed: r.Count(1) == 1, joined: r.Bytes(),
	}}
}

func (d *dictionary) unpack() error {
	joined := d.joined
	if d.isCompressed {
		var err error
		if joined, err = decompressor().DecodeAll(joined, nil); err != nil {
			return record.ErrMalformed
		}
		d.unpacked = cap(joined)
	}
	words := make([]string, d.lengths.length)
	for i, length := range d.lengths.slice(nil, 0, len(words)) {
		if length < 0 || length > int64(len(joined)) {
			return record.ErrMalformed
		}
		words[i], joined = record.String(joined[:length]), joined[length:]
	}
	d.words = words
	return nil
}

// slice returns strings [from, to), in buffer if they fit there.
func (t texts) slice(buffer []string, from, to int) ([]string, error) {
	dst := sized(buffer, to-from)
	d := t.varied
	if d == nil || from == to {
		for i := range dst {
			dst[i] = t.constant
		}
		return dst, nil
	}
	if d.words == nil {
		if err := d.unpack(); err != nil {
			return nil, err
		}
	}
	for i, index := range d.indexes.slice(nil, from, to) {
		if index < 0 || index >= int64(len(d.words)) {
			return nil, record.ErrMalformed
		}
		dst[i] = d.words[index]
	}
	return dst, nil
}
