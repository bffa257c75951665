package forward

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// exactInFloat is the size up to which a float64 holds every integer.
const exactInFloat = 1 << 53

// encode writes a line for each reading. Each field has one type, so that devices never clash.
func (t *influx) encode(b *batch, e *event.Event) {
	from := b.senderOf(e, t.gatewayOf(e), 1)
	var space [128]byte
	tags := appendName(append(space[:0], ",device="...), e.Device, true)
	tags = append(appendName(append(tags, ",gateway="...), from.gateway, true), ' ')
	var digits [24]byte
	var ending []byte
	var endingAt int64
	for i := range e.Readings {
		r := &e.Readings[i]
		line, unfit := appendFields(append(appendName(b.data, r.Resource, false), tags...), r)
		if unfit != "" {
			b.rejections = append(b.rejections, rejection{record{sender: from, resource: r.Resource, origin: r.Origin}, "line protocol cannot hold " + unfit})
			continue
		}
		if ending == nil || r.Origin != endingAt {
			ending, endingAt = append(strconv.AppendInt(append(digits[:0], ' '), r.Origin, 10), '\n'), r.Origin
		}
		b.add(append(line, ending...), from, r.Resource, r.Origin)
	}
}

// appendFields says what the value is if it has no form in line protocol.
func appendFields(dst []byte, r *event.Reading) (_ []byte, unfit string) {
	class, _ := event.ClassOf(r.Type)
	switch {
	case r.Kind == event.Binary:
		return dst, "a binary value"
	case r.Kind == event.Null:
		return append(dst, "null=true"...), ""
	case r.Flags != "":
		return appendText(append(appendText(append(dst, "text="...), r.Value), ",flags="...), r.Flags), ""
	case r.Kind == event.Object || class == event.Other:
		return appendText(append(dst, "text="...), r.Value), ""
	case isPlainNumber(r.Value) && (class == event.Real || len(r.Value) <= 15):
		return append(append(dst, "value="...), r.Value...), ""
	}
	n, ok := r.Number()
	if !ok {
		return dst, fmt.Sprintf("the number %.40q", r.Value)
	}
	if dst = n.Append(append(dst, "value="...)); !isExactInFloat(n) {
		dst = appendText(append(dst, ",text="...), r.Value)
	}
	return dst, ""
}

func isExactInFloat(n event.Number) bool { return n.IsFloat() || math.Abs(n.Float64()) < exactInFloat }

// isPlainNumber reports whether text is like -12, 1.5 or 1.5e+01, and so can go as it is.
func isPlainNumber(text string) bool {
	if n := len(text); n > 4 && text[n-4] == 'e' && (text[n-3] == '+' || text[n-3] == '-') && isDigit(text[n-2]) && isDigit(text[n-1]) {
		text = text[:n-4]
	}
	text = strings.TrimPrefix(text, "-")
	pointed := false
	for i := range len(text) {
		if text[i] == '.' && !pointed && i > 0 && i < len(text)-1 {
			pointed = true
		} else if !isDigit(text[i]) {
			return false
		}
	}
	return text != "" && len(text) <= 18
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// appendName escapes a measurement or a tag's value. What line protocol has no escape for,
// or what its servers read differently, is percent-encoded, so that two names never become one.
func appendName(dst []byte, name string, isTag bool) []byte {
	for i := range len(name) {
		switch c, rest := name[i], name[i+1:]; {
		case c > '=' && c != '\\':
			dst = append(dst, c)
		case c == ' ' || c == ',' || c == '=' && isTag:
			dst = append(dst, '\\', c)
		case c < ' ',
			c == '#' && i == 0 && !isTag,
			c == '\\' && (rest == "" || strings.IndexByte(` ,="\`, rest[0]) >= 0),
			c == '%' && len(rest) >= 2 && isDigit(rest[0]) && strings.IndexByte("0123456789ABCDEF", rest[1]) >= 0:
			dst = fmt.Appendf(dst, "%%%02X", c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// textEscaper writes a line break as \n, since VictoriaMetrics would take what follows it for a new line.
var textEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\\n`)

func appendText(dst []byte, text string) []byte {
	return append(append(append(dst, '"'), textEscaper.Replace(text)...), '"')
}
