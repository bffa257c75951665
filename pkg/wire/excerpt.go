package wire

import (
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const excerptKey = `"excerptOf":"`

// AppendExcerpt is AppendEvent for readings that are not known to be a whole
// event, so that an import must tell one by one whether it has them. of is the
// id of the event that they come from, if that is known.
func AppendExcerpt(dst []byte, e *event.Event, of string) []byte {
	dst = AppendEvent(dst, e, false)
	dst[len(dst)-1] = ','
	return append(AppendString(append(dst, excerptKey[:len(excerptKey)-1]...), of), '}')
}

// CutExcerpt reports whether AppendExcerpt wrote a decoded event, and takes off its mark.
func CutExcerpt(e *event.Event) bool {
	at := strings.LastIndex(e.Extra, excerptKey)
	if at < 1 {
		return false
	}
	s := scanner{text: e.Extra, pos: at + len(excerptKey) - 1}
	if s.skip(0); s.err != nil || s.pos != len(e.Extra)-1 || e.Extra[at-1] == '\\' {
		return false
	}
	if e.Extra = e.Extra[:at-1]; e.Extra != "" {
		e.Extra += "}"
	}
	return true
}
