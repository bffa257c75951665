package block

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A row's style says how to get its value back. Styles below styleBool are an
// event.Kind whose value is kept verbatim. From stylePlain on, the style is
// stylePlain + 2×(least digits after the point) + (1 if scientific).
const (
	styleBool  = 4
	stylePlain = 6
	lastStyle  = stylePlain + 2*maxFraction + 1
)

// valueEncoder writes a column's values as mantissas under one exponent.
type valueEncoder struct {
	decimals          []decimal
	styles, mantissas []int64
	verbatim          []string
}

func (e *valueEncoder) append(dst []byte, rows []value) []byte {
	e.decimals, e.styles, e.mantissas = sized(e.decimals, len(rows)), sized(e.styles, len(rows)), sized(e.mantissas, len(rows))
	e.verbatim = e.verbatim[:0]
	pad := e.parse(rows)
	exponent := e.bestExponent()
	var mantissa int64 // a verbatim row repeats the one before, which packs best
	for i, row := range rows {
		switch d := &e.decimals[i]; {
		case e.styles[i] == styleBool:
			mantissa = int64(len("false") - len(row.Value))
		case e.styles[i] == stylePlain && d.fits(exponent):
			mantissa = d.scaled(exponent)
			pad = d.padAfter(pad)
			e.styles[i] += 2 * int64(pad)
			if d.scientific {
				e.styles[i]++
			}
		default:
			e.styles[i] = int64(row.Kind)
			e.verbatim = append(e.verbatim, row.Value)
		}
		e.mantissas[i] = mantissa
	}
	dst = appendInts(binary.AppendVarint(appendInts(dst, e.styles), int64(exponent)), e.mantissas)
	dst = appendTexts(dst, e.verbatim)
	clear(e.verbatim)
	return dst
}

// parse sorts the rows into decimals, booleans and the rest. It returns the
// padding that the column ends on, which is the best one to start with.
func (e *valueEncoder) parse(rows []value) (pad int16) {
	for i, row := range rows {
		e.styles[i], e.decimals[i] = int64(row.Kind), decimal{}
		if row.Kind != event.Text {
			continue
		}
		if d, ok := parseDecimal(row.Value); ok {
			e.styles[i], e.decimals[i], pad = stylePlain, d, d.padAfter(pad)
		} else if row.Value == "true" || row.Value == "false" {
			e.styles[i] = styleBool
		}
	}
	return pad
}

// padAfter returns a padding that writes d as it came, keeping the current one if it can.
func (d *decimal) padAfter(current int16) int16 {
	switch {
	case d.padded:
		return d.fraction
	case current <= d.fraction:
		return current
	}
	return 0
}

func (d *decimal) fits(exponent int16) bool {
	return d.mantissa == 0 || d.exponent >= exponent && d.exponent-exponent+d.digits <= maxDigits
}

func (d *decimal) scaled(exponent int16) int64 {
	if d.mantissa == 0 {
		return 0
	}
	return d.mantissa * powersOfTen[d.exponent-exponent]
}

// bestExponent weighs longer mantissas for all rows against keeping the few
// that need them verbatim. Costs are in decimal digits.
func (e *valueEncoder) bestExponent() (best int16) {
	const verbatimCost = 40
	var candidates uint64
	for i := range e.decimals {
		if d := &e.decimals[i]; d.mantissa != 0 {
			candidates |= 1 << (d.exponent - minExponent)
		}
	}
	for lowest := math.MaxInt; candidates != 0; candidates &= candidates - 1 {
		exponent, cost := int16(bits.TrailingZeros64(candidates)+minExponent), 0
		for i := 0; i < len(e.decimals) && cost < lowest; i++ {
			if d := &e.decimals[i]; !d.fits(exponent) {
				cost += verbatimCost
			} else if d.mantissa != 0 {
				cost += int(d.exponent - exponent + d.digits)
			}
		}
		if cost < lowest {
			best, lowest = exponent, cost
		}
	}
	return best
}

// values is a column's stored values.
type values struct {
	styles, mantissas ints
	exponent          int
	verbatim          texts
}

func readValues(r *record.Reader, length int, in section) values {
	v := values{styles: readInts(r, length)}
	exponent := r.Int()
	r.Require(minExponent <= exponent && exponent <= maxExponent)
	v.exponent, v.mantissas = int(exponent), readInts(r, length)
	v.verbatim = readTexts(r, v.styles.countBelow(styleBool, length), in)
	return v
}

// valueRows is some rows of a column's values, unpacked. It is reused.
type valueRows struct {
	styles, mantissas []int64
	verbatim          []string // one for each style below styleBool
}

func (v *values) unpack(b *body, into *valueRows, from, to int) (err error) {
	into.styles, into.mantissas = v.styles.slice(into.styles, from, to), v.mantissas.slice(into.mantissas, from, to)
	first, count := 0, 0
	for _, style := range into.styles {
		if style < 0 || style > lastStyle {
			return record.ErrMalformed
		} else if style < styleBool {
			count++
		}
	}
	if count > 0 {
		first = v.styles.countBelow(styleBool, from)
	}
	into.verbatim, err = v.verbatim.slice(b, into.verbatim, first, first+count)
	return err
}

// appendText writes the text of a row that is not verbatim.
func (v *values) appendText(dst []byte, style, mantissa int64) []byte {
	if style < stylePlain {
		return strconv.AppendBool(dst, mantissa != 0)
	}
	return appendDecimal(dst, mantissa, v.exponent, style&1 == 1, int(style-stylePlain)/2)
}
