package block

import (
	"encoding/binary"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// The commit log keeps ids and values one at a time, in the forms and styles that a block has for whole columns.

const idForms = idNone + 1

// AppendID appends an event's id.
func AppendID(dst []byte, id string) []byte { return appendStyleAndID(dst, 0, id) }

func appendStyleAndID(dst []byte, style int, id string) []byte {
	if id == "" {
		return record.AppendCount(dst, style*idForms+idNone)
	}
	raw, isUUID := parseUUID(id)
	if isUUID {
		return append(record.AppendCount(dst, style*idForms+idUUID), raw[:]...)
	}
	return record.AppendText(record.AppendCount(dst, style*idForms+idText), id)
}

// StoredID returns bytes that AppendID writes for this id, so that a search need not decode anything.
func StoredID(id string) []byte { return filterKey(id) }

// AppendValue appends a reading's id and its value.
func AppendValue(dst []byte, id string, kind event.Kind, value string) []byte {
	if kind == event.Text && (value == "true" || value == "false") {
		return append(appendStyleAndID(dst, styleBool, id), byte(len("false")-len(value)))
	}
	d, isDecimal := parseDecimal(value)
	if kind != event.Text || !isDecimal {
		return appendVerbatim(appendStyleAndID(dst, int(kind), id), value)
	}
	style := stylePlain + 2*int(d.fraction)
	if d.scientific {
		style++
	}
	dst = appendStyleAndID(dst, style, id)
	return binary.AppendVarint(binary.AppendVarint(dst, int64(d.exponent)), d.mantissa)
}

// appendVerbatim writes a value as a dictionary's only piece, which is compressed if that pays.
func appendVerbatim(dst []byte, value string) []byte { return appendPiece(dst, []string{value}, false) }

func readVerbatim(r *record.Reader) string {
	flags, stored := r.Count(isCompressed), r.Bytes()
	if flags == 0 {
		return record.String(stored)
	}
	value, err := decompressor().DecodeAll(stored, nil)
	r.Require(err == nil)
	return record.String(value)
}

// RowReader reads what AppendID and AppendValue wrote. Its strings never change. The zero value is ready.
type RowReader struct{ work workspace }

// ID reads an event's id.
func (w *RowReader) ID(r *record.Reader) string { return w.id(r, r.Count(idNone)) }

func (w *RowReader) id(r *record.Reader, form int) string {
	switch form {
	case idText:
		return r.Text()
	case idUUID:
		raw := r.Take(uuidBytes)
		if raw != nil {
			return formatUUID(w.work.room(uuidLength), raw)
		}
	}
	return ""
}

// Value reads a reading's id, kind and value.
func (w *RowReader) Value(r *record.Reader, reading *event.Reading) {
	both := r.Count((lastStyle+1)*idForms - 1)
	style := both / idForms
	reading.ID, reading.Kind = w.id(r, both%idForms), event.Text
	switch {
	case style < styleBool:
		reading.Kind, reading.Value = event.Kind(style), readVerbatim(r)
	case style < stylePlain:
		reading.Value = w.work.write(&values{}, int64(style), int64(r.Byte()))
	default:
		exponent := r.Int()
		r.Require(minExponent <= exponent && exponent <= maxExponent)
		mantissa := r.Int()
		if r.Err() == nil {
			reading.Value = w.work.write(&values{exponent: int(exponent)}, int64(style), mantissa)
		}
	}
}
