package export

import (
	"crypto/sha256"
	"slices"

	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// lines writes events as the API shows them.
type lines struct {
	filter event.Filter
	kept   []event.Reading
}

func (*lines) header(dst []byte) []byte { return dst }
func (*lines) finish(dst []byte) []byte { return dst }

func (l *lines) opens(row query.Row) bool {
	return slices.ContainsFunc(row.Event.Readings, func(r event.Reading) bool { return l.filter.HasResource(r.Resource) })
}

func (l *lines) add(dst []byte, row query.Row) []byte {
	e := row.Event
	if len(l.filter.Resources) > 0 {
		l.kept = slices.DeleteFunc(append(l.kept[:0], e.Readings...), func(r event.Reading) bool { return !l.filter.HasResource(r.Resource) })
		if len(l.kept) == 0 {
			return dst
		} else if len(l.kept) < len(e.Readings) {
			return append(wire.AppendExcerpt(dst, l.excerpt(*e), e.ID), '\n')
		}
	}
	return append(wire.AppendEvent(dst, e, false), '\n')
}

// excerpt has an id of its own, or an import would take an export of other resources for its duplicate.
func (l *lines) excerpt(e event.Event) *event.Event {
	name := []byte(e.ID)
	for i := range l.kept {
		name = append(append(name, 0), l.kept[i].Resource...)
	}
	e.ID, e.Readings = uuid.NewHash(sha256.New(), uuid.Nil, name, 8).String(), l.kept
	return &e
}
