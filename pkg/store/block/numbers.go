package block

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Points reads a column into p, reusing p's buffers.
func (b *Block) Points(index int, p *Points) error {
	_, err := b.PointsIn(index, event.Always, p)
	return err
}

// PointsIn is Points for those in span. It returns how many lie before them.
func (b *Block) PointsIn(index int, span event.Span, p *Points) (before int, err error) {
	c, err := b.column(index)
	if err != nil {
		return 0, err
	}
	var from, to int
	if b.sharesOrigins(index) {
		from, to = b.EventsIn(span)
		p.origins = b.origins.raised(p.origins, from, max(from, to), b.EventSpan.Start)
		p.Times, to = p.origins, max(from, to)
	} else if p.Times, err = b.Times(index); err == nil {
		from, to = Within(p.Times, span)
		p.Times = p.Times[from:to]
	} else {
		return 0, err
	}
	if c.order == nil {
		return from, c.readNumbers(p, from, to)
	}
	err = c.readNumbers(p, 0, c.Count)
	if err == nil {
		p.Values, p.Exact = arrange(p.Values, c.order[from:to]), arrange(p.Exact, c.order[from:to])
	}
	return from, err
}

// readNumbers fills in all of p but its Times from rows [from, to).
func (c *column) readNumbers(p *Points, from, to int) error {
	if p.Code != nil {
		return c.readCoded(p, from, to)
	}
	if class, _ := event.ClassOf(c.Type); class == event.Other && (c.fields == nil || c.fields[fieldType] == nil) {
		p.Values, p.Exact = sized(p.Values, to-from), nil
		for i := range p.Values {
			p.Values[i] = math.NaN()
		}
		return nil
	} else if c.scaleAll(p, from, to) {
		return nil
	}
	if err := c.values.unpack(c.source, &p.rows, from, to); err != nil {
		return err
	}
	types, err := c.field(fieldType, from, to)
	if err != nil {
		return err
	}
	flags, err := c.field(fieldFlags, from, to)
	if err == nil {
		c.toNumbers(p, types, flags)
	}
	return err
}

// readCoded is readNumbers for Points.Code, which it asks only when the reading differs from the one before.
func (c *column) readCoded(p *Points, from, to int) error {
	flags, err := c.field(fieldFlags, from, to)
	if err = cmp.Or(err, c.values.unpack(c.source, &p.rows, from, to)); err != nil {
		return err
	}
	p.Values, p.Exact, p.Integer = sized(p.Values, to-from), nil, true
	type row struct {
		style, mantissa int64
		verbatim        string
		flagged         bool
	}
	var before row
	var written []byte
	verbatim := p.rows.verbatim
	for i, style := range p.rows.styles {
		now := row{style: style, mantissa: p.rows.mantissas[i], flagged: flags != nil && flags[i] != ""}
		if style < styleBool {
			now.verbatim, verbatim = verbatim[0], verbatim[1:]
		}
		switch {
		case i > 0 && now == before:
			p.Values[i] = p.Values[i-1]
		case style < styleBool:
			p.Values[i] = p.Code(now.verbatim, event.Kind(style), now.flagged)
		default:
			written = c.values.appendText(written[:0], style, now.mantissa)
			p.Values[i] = p.Code(record.String(written), event.Text, now.flagged)
		}
		before = now
	}
	return nil
}

// largestExactPower is the last power of ten that a float64 holds.
const largestExactPower = 22

// scaleAll is toNumbers for the usual column, in which every row is a short
// decimal of one type. It reports false for any other.
func (c *column) scaleAll(p *Points, from, to int) bool {
	class, _ := event.ClassOf(c.Type)
	styles, exponent := c.values.styles, c.values.exponent
	if c.fields != nil && (c.fields[fieldType] != nil || c.fields[fieldFlags] != nil) || !styles.isConstant() {
		return false
	}
	multiplier, divisor := math.Pow10(max(exponent, 0)), math.Pow10(max(-exponent, 0))
	least, most := int64(-exactInFloat), int64(exactInFloat)
	switch style := styles.constant; {
	case class == event.Real && stylePlain <= style && style <= lastStyle && max(exponent, -exponent) <= largestExactPower:
	case class == event.Boolean && style == styleBool:
		multiplier, divisor, least, most = 1, 1, -1, 2
	case class == event.Signed && style == stylePlain && exponent == 0:
	case class == event.Unsigned && style == stylePlain && exponent == 0:
		least = -1
	default:
		return false
	}
	p.rows.mantissas = c.values.mantissas.slice(p.rows.mantissas, from, to)
	values := sized(p.Values, len(p.rows.mantissas))
	for i, mantissa := range p.rows.mantissas {
		if mantissa <= least || mantissa >= most {
			return false
		}
		values[i] = float64(mantissa) * multiplier / divisor
	}
	p.Values, p.Exact, p.Integer = values, nil, class != event.Real
	return true
}

// isExactInteger reports whether a whole value suits an integer class, and has lost no digit.
func isExactInteger(class event.Class, value float64) bool {
	return math.Abs(value) < exactInFloat && (class == event.Signed || class == event.Unsigned && value >= 0)
}

var powersOfFive = func() (powers [largestExactPower + 1]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 5
	}
	return powers
}()

// divideLong gives the float nearest to mantissa / 10^decimals, for a mantissa that
// no float holds. A quotient of over 60 bits, with any remainder in its last, is rounded only once.
func divideLong(mantissa int64, decimals int) float64 {
	size, divisor := uint64(max(mantissa, -mantissa)), powersOfFive[decimals]
	up, down := bits.LeadingZeros64(size), bits.LeadingZeros64(divisor)
	quotient, remainder := bits.Div64(size<<up>>2, size<<up<<62, divisor<<down)
	scale := math.Float64frombits(uint64(1023+down-up-62-decimals) << 52)
	return math.Copysign(float64(int64(quotient|min(remainder, 1)))*scale, float64(mantissa))
}

// toNumbers turns p.rows into p.Values. Most rows are a mantissa and a power
// of ten that a float64 holds exactly, so that one operation gives what
// parsing their text would. The others are parsed.
func (c *column) toNumbers(p *Points, types, flags []string) {
	class, _ := event.ClassOf(c.Type)
	p.Values, p.Exact, p.Integer = sized(p.Values, len(p.rows.styles)), nil, class != event.Real
	exponent := c.values.exponent
	multiplier, divisor := math.Pow10(max(exponent, 0)), math.Pow10(max(-exponent, 0))
	scalable := max(exponent, -exponent) <= largestExactPower
	verbatim := p.rows.verbatim
	var text []byte
	for i, style := range p.rows.styles {
		mantissa := p.rows.mantissas[i]
		value := float64(mantissa)
		if style >= stylePlain {
			value = value * multiplier / divisor
		}
		direct := style == styleBool && class == event.Boolean
		if style >= stylePlain && scalable && -exactInFloat < mantissa && mantissa < exactInFloat {
			direct = class == event.Real || style == stylePlain && exponent >= 0 && isExactInteger(class, value)
		} else if style >= stylePlain && class == event.Real && scalable && exponent <= 0 {
			value, direct = divideLong(mantissa, -exponent), true
		}
		if direct && p.Exact == nil && (types == nil || types[i] == c.Type) && (flags == nil || flags[i] == "") {
			p.Values[i] = value
			continue
		}

		r := event.Reading{Type: c.Type}
		if style < styleBool {
			r.Kind, r.Value, verbatim = event.Kind(style), verbatim[0], verbatim[1:]
		} else {
			text = c.values.appendText(text[:0], style, mantissa)
			r.Value = record.String(text)
		}
		if types != nil {
			r.Type = types[i]
		}
		if flags != nil {
			r.Flags = flags[i]
		}
		if n, ok := r.Number(); ok {
			p.Set(i, n)
		} else {
			p.Values[i] = math.NaN()
		}
	}
}
