package query

import (
	"context"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// Sighting says where a number was read. Device is empty if it was not.
type Sighting struct {
	Device string
	Origin int64
}

// Locate finds the earliest raw reading of a number, such as a maximum, among those that q selects and keeps.
func (e *Engine) Locate(ctx context.Context, q Aggregation, n event.Number) (Sighting, error) {
	return viewing(e, q.Devices, func(view *store.View) (Sighting, error) {
		listed, err := whole(q.Filter).series(ctx, view, nil)
		r, seeker := e.newReader(ctx, view), seeker{Aggregation: &q, wanted: n}
		defer r.close()
		for i := 0; i < len(listed.Items) && err == nil; i++ {
			seeker.device = listed.Items[i].device
			err = r.read(&listed.Items[i], q.Span, &seeker)
		}
		return seeker.found, err
	})
}

type seeker struct {
	*Aggregation
	wanted event.Number
	device string
	found  Sighting
}

func (s *seeker) isBeaten(origin int64) bool { return s.found.Device != "" && s.found.Origin <= origin }

func (*seeker) enter(*read.Column) {}

func (*seeker) needsOrder() bool { return false }

func (*seeker) takesHours(event.Span) bool { return false }

func (*seeker) takesUntil(origin int64) int64 { return origin }

func (*seeker) summary(event.Span, event.Summary) bool { return false }

func (s *seeker) ignores(span event.Span, part *event.Summary) bool {
	return s.isBeaten(span.Start) || part.Count == 0 || s.wanted.Compare(part.Min) < 0 || s.wanted.Compare(part.Max) > 0
}

func (s *seeker) points(p *read.Points) {
	s.Keep.sift(s.device, p)
	for i := 0; i < len(p.Values) && !s.isBeaten(p.Times[i]); i++ {
		if !math.IsNaN(p.Values[i]) && p.Number(i).Compare(s.wanted) == 0 {
			s.found = Sighting{s.device, p.Times[i]}
		}
	}
}
