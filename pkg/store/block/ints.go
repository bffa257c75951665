package block

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// An integer vector is one repeated value, or bit-packed pages. Each page has
// its own width, so an outlier costs one page and a few rows are read without
// the rest.
const (
	pageLength = 128
	deltaFlag  = 0x80
	// widestPacked is the most bits that one unaligned 8-byte load can hold.
	widestPacked = 56
)

func isConstant[T comparable](values []T) bool {
	for _, v := range values {
		if v != values[0] {
			return false
		}
	}
	return true
}

// appendInts writes values, which must not be empty.
func appendInts(dst []byte, values []int64) []byte {
	if isConstant(values) {
		return binary.AppendVarint(append(dst, 0), values[0])
	}
	dst = append(dst, 1)
	var buffer [pageLength]int64
	for page := range slices.Chunk(values, pageLength) {
		deltas := buffer[:len(page)-1]
		for i := range deltas {
			deltas[i] = page[i+1] - page[i]
		}
		plain, stepped := fit(page), fit(deltas)
		if stepped.width < plain.width {
			dst = binary.AppendVarint(append(dst, byte(stepped.width)|deltaFlag), page[0])
			dst = stepped.pack(dst, deltas)
		} else {
			dst = plain.pack(append(dst, byte(plain.width)), page)
		}
	}
	return dst
}

// frame says that each value is base + step×n, with n in width bits.
type frame struct {
	base  int64
	step  uint64
	width uint
}

func fit(values []int64) frame {
	if len(values) == 0 {
		return frame{}
	}
	low, high := values[0], values[0]
	for _, v := range values {
		low, high = min(low, v), max(high, v)
	}
	if low == high {
		return frame{base: low}
	}
	step := uint64(high - low)
	for i := 0; i < len(values) && step > 1; i++ {
		for rest := uint64(values[i]-low) % step; rest != 0; {
			step, rest = rest, step%rest
		}
	}
	width := uint(bits.Len64(uint64(high-low) / step))
	if width > widestPacked {
		width = 64
	}
	return frame{low, step, width}
}

func (f frame) pack(dst []byte, values []int64) []byte {
	dst = binary.AppendVarint(dst, f.base)
	if f.width == 0 {
		return dst
	}
	dst = binary.AppendUvarint(dst, f.step)
	var pending uint64
	var filled uint
	for _, v := range values {
		n := uint64(v - f.base)
		if f.step > 1 {
			n /= f.step
		}
		pending |= n << filled
		if filled += f.width; filled >= 64 {
			dst = binary.LittleEndian.AppendUint64(dst, pending)
			filled -= 64
			pending = n >> (f.width - filled)
		}
	}
	for ; filled > 0; filled -= min(filled, 8) {
		dst = append(dst, byte(pending))
		pending >>= 8
	}
	return dst
}

// unpack fills dst with the values from that one on.
func (f frame) unpack(dst []int64, words *words, from int) {
	mask, at := ^uint64(0)>>(64-f.width), uint(from)*f.width
	for i := range dst {
		dst[i] = f.base + int64(words.at(at)&mask*f.step)
		at += f.width
	}
}

// accumulate is unpack for deltas: it fills dst with their running sum.
func (f frame) accumulate(dst []int64, words *words, from int, sum int64) {
	mask, at := ^uint64(0)>>(64-f.width), uint(from)*f.width
	for i := range dst {
		sum += f.base + int64(words.at(at)&mask*f.step)
		dst[i] = sum
		at += f.width
	}
}

// sum adds up the first n values.
func (f frame) sum(words *words, n int) int64 {
	var steps uint64
	mask, at, end := ^uint64(0)>>(64-f.width), uint(0), uint(n)*f.width
	if w := f.width; 4*w <= widestPacked {
		for ; at+4*w <= end && w > 0; at += 4 * w {
			four := words.at(at)
			steps += four&mask + four>>(w&63)&mask + four>>(2*w&63)&mask + four>>(3*w&63)&mask
		}
	}
	for ; at < end; at += f.width {
		steps += words.at(at) & mask
	}
	return int64(n)*f.base + int64(steps*f.step)
}

// words is a page's bits, in room so ample that reading them needs no bounds check.
type words [wordRoom + 8]byte

const wordRoom = pageLength * 8

// at returns at least widestPacked bits, from that one on.
func (w *words) at(bit uint) uint64 {
	return binary.LittleEndian.Uint64(w[bit>>3%wordRoom:]) >> (bit & 7)
}

type page struct {
	frame
	isDelta bool
	first   int64
	packed  []byte
}

func readPage(r *record.Reader, length int) page {
	head := r.Byte()
	p := page{isDelta: head&deltaFlag != 0, frame: frame{width: uint(head &^ deltaFlag)}}
	r.Require(p.width <= widestPacked || p.width == 64)
	if p.isDelta {
		p.first = r.Int()
		length--
	}
	p.base = r.Int()
	if p.width > 0 {
		p.step = r.Uint()
		p.packed = r.Take((length*int(p.width) + 7) / 8)
	}
	return p
}

// decode fills dst with the page's values from that one on, each raised by offset.
func (p *page) decode(dst []int64, from int, offset int64) {
	if cap(p.packed) >= len(words{}) {
		p.decodeWords(dst, (*words)(p.packed[:len(words{})]), from, offset)
		return
	}
	var padded words
	copy(padded[:], p.packed)
	p.decodeWords(dst, &padded, from, offset)
}

func (p *page) decodeWords(dst []int64, words *words, from int, offset int64) {
	if p.isDelta {
		dst[0] = p.first + p.sum(words, from) + offset
		p.accumulate(dst[1:], words, from, dst[0])
	} else {
		frame{p.base + offset, p.step, p.width}.unpack(dst, words, from)
	}
}

// ints is an integer vector whose structure has been checked.
type ints struct {
	length   int
	constant int64
	pages    []byte // nil for a constant
	// starts is where each page lies in pages. It is nil for a single page.
	starts []int32
}

func readInts(r *record.Reader, length int) ints {
	if r.Count(1) == 0 {
		return ints{length: length, constant: r.Int()}
	}
	v := ints{length: length, pages: r.Rest()}
	if r.Require(length/pageLength <= len(v.pages)); length > pageLength && r.Err() == nil {
		v.starts = make([]int32, (length+pageLength-1)/pageLength)
	}
	for at := 0; at < length && r.Err() == nil; at += pageLength {
		if at > 0 {
			v.starts[at/pageLength] = int32(len(v.pages) - len(r.Rest()))
		}
		readPage(r, min(pageLength, length-at))
	}
	if r.Err() != nil {
		return ints{length: length}
	}
	v.pages = v.pages[:len(v.pages)-len(r.Rest())]
	return v
}

// detach gives v its own copy of its pages, and returns their size.
func (v *ints) detach() int {
	v.pages = slices.Clone(v.pages)
	return len(v.pages)
}

// pageAt returns the page that holds a value.
func (v *ints) pageAt(index int) page {
	data := v.pages
	if index >= pageLength {
		data = data[v.starts[index/pageLength]:]
	}
	r := record.NewReader(data)
	return readPage(&r, min(pageLength, v.length-index/pageLength*pageLength))
}

// takeInts takes a whole vector off r, into buffer if it fits there.
func takeInts(buffer []int64, r *record.Reader, length int) []int64 {
	v := readInts(r, length)
	return v.slice(buffer, 0, length)
}

func (v *ints) isConstant() bool { return v.pages == nil }

// slice returns values [from, to), in buffer if they fit there.
func (v *ints) slice(buffer []int64, from, to int) []int64 { return v.raised(buffer, from, to, 0) }

// raised is slice, with an offset added to each value.
func (v *ints) raised(buffer []int64, from, to int, offset int64) []int64 {
	dst := sized(buffer, to-from)
	if v.isConstant() {
		for i := range dst {
			dst[i] = v.constant + offset
		}
		return dst
	}
	for at := from; at < to; {
		p, end := v.pageAt(at), min(at/pageLength*pageLength+pageLength, to)
		p.decode(dst[at-from:end-from], at%pageLength, offset)
		at = end
	}
	return dst
}

// pageFirsts returns the first value of each page but the first.
func (v *ints) pageFirsts() []int64 {
	firsts := make([]int64, (v.length-1)/pageLength)
	for i := range firsts {
		first := (i + 1) * pageLength
		v.slice(firsts[i:i+1], first, first+1)
	}
	return firsts
}

// search returns how many values, which must ascend as unsigned numbers, are under limit. It decodes one page.
// firsts, unless nil, are the pageFirsts.
func (v *ints) search(limit uint64, firsts []int64) int {
	if v.isConstant() {
		if uint64(v.constant) < limit {
			return v.length
		}
		return 0
	}
	var values [pageLength]int64
	start := pageLength * sort.Search((v.length-1)/pageLength, func(i int) bool {
		if firsts != nil {
			return uint64(firsts[i]) >= limit
		}
		first := (i + 1) * pageLength
		return uint64(v.slice(values[:], first, first+1)[0]) >= limit
	})
	page := v.slice(values[:], start, min(start+pageLength, v.length))
	return start + sort.Search(len(page), func(i int) bool { return uint64(page[i]) >= limit })
}

// countBelow counts the values under limit among the first n.
func (v *ints) countBelow(limit int64, n int) int {
	if v.isConstant() {
		if v.constant < limit {
			return n
		}
		return 0
	}
	count := 0
	for _, value := range v.slice(nil, 0, n) {
		if value < limit {
			count++
		}
	}
	return count
}

// sized returns n elements of any content, in buffer if they fit there.
func sized[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n)
	}
	return buffer[:n]
}
