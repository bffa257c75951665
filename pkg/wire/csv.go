package wire

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// LongHeader names the columns of a CSV export with a row per reading. One
// with a column per resource starts with the first two.
var LongHeader = []string{"time", "deviceName", "resourceName", "value", "valueType", "units", "flags"}

// AppendCell appends text as a CSV cell. What a spreadsheet would run as a
// formula gets an apostrophe before it, which UnguardCell takes off again.
func AppendCell(dst []byte, text string) []byte {
	guard, plain := "", true
	if needsGuard(text) {
		guard = "'"
	}
	for i := 0; i < len(text) && plain; i++ {
		plain = text[i] > ';' && text[i] < utf8.RuneSelf || text[i] >= '-' && text[i] < ';'
	}
	if !plain {
		text = strings.ToValidUTF8(text, "\ufffd")
	}
	// Some spreadsheets also split at semicolons and tabs.
	if plain || !strings.ContainsAny(text, ",;\"\t\r\n") {
		return append(append(dst, guard...), text...)
	}
	return append(append(append(append(dst, '"'), guard...), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// AppendValueCell appends a reading's value as a CSV cell, bytes in base64.
func AppendValueCell(dst []byte, r *event.Reading) []byte {
	if r.Kind == event.Binary {
		quoted := appendBase64(nil, r.Value)
		return AppendCell(dst, asString(quoted[1:len(quoted)-1]))
	}
	return AppendCell(dst, r.Value)
}

// UnguardCell undoes the guard of AppendCell.
func UnguardCell(cell string) string {
	if cell != "" && cell[0] == '\'' && needsGuard(cell[1:]) {
		return cell[1:]
	}
	return cell
}

// needsGuard looks past apostrophes, so that text which looks guarded is guarded again.
func needsGuard(text string) bool {
	if text == "" || text[0] >= '0' && text[0] <= 'z' && text[0] != '=' && text[0] != '@' || numberLen(text) == len(text) {
		return false
	}
	for _, c := range text {
		if strings.ContainsRune("=+-@\t\r\n＝＋－＠", c) {
			return text[0] != '-' || strings.Trim(text[1:], "0123456789.") != "" || strings.Count(text, ".") > 1
		} else if c != '\'' && !unicode.IsSpace(c) {
			break
		}
	}
	return false
}
