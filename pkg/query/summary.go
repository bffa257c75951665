package query

import (
	"cmp"
	"context"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// SeriesSummary describes one series over a span. Profile and Type are those of its newest reading there.
// First and Last are left out, which spares merging blocks that overlap.
type SeriesSummary struct {
	Device, Profile, Resource, Type string
	event.Summary
}

// Summaries describes each series that has readings in the span, by device and then resource.
func (e *Engine) Summaries(ctx context.Context, f event.Filter) ([]SeriesSummary, error) {
	return viewing(e, f.Devices, func(view *store.View) (summaries []SeriesSummary, err error) {
		listed, err := whole(f).series(ctx, view, nil)
		all := listed.Items
		numbers := e.newReader(ctx, view)
		defer numbers.close()
		for i := 0; i < len(all) && err == nil; i++ {
			s := &all[i]
			newest, _, ok, err := s.newestFirst(f.Span, 0).Rows(ctx, view).Next()
			if err != nil {
				return nil, err
			} else if !ok {
				continue
			}
			var total summarySink
			if err := numbers.read(s, f.Span, &total); err != nil {
				return nil, err
			}
			total.First, total.Last = event.Number{}, event.Number{}
			// Copies, so that the answer does not pin a block for each series.
			r := newest.Reading
			profile := strings.Clone(cmp.Or(r.Profile, newest.Event.Profile))
			summaries = append(summaries, SeriesSummary{s.device, profile, s.Resource, strings.Clone(r.Type), total.Summary})
		}
		return summaries, err
	})
}

// summarySink sums up the numbers of a device that keep lets through.
type summarySink struct {
	event.Summary
	keep   Condition
	device string
}

func (*summarySink) enter(*read.Column) {}

func (*summarySink) needsOrder() bool { return false }

func (s *summarySink) ignores(_ event.Span, part *event.Summary) bool {
	return s.keep.of(s.device, part) == None
}

func (s *summarySink) takesHours(event.Span) bool { return s.keep == nil }

func (*summarySink) takesUntil(int64) int64 { return event.Always.End }

func (s *summarySink) summary(_ event.Span, part event.Summary) bool {
	taken := s.keep.of(s.device, &part) == All
	if taken {
		s.Merge(part)
	}
	return taken
}

func (s *summarySink) points(p *read.Points) {
	s.keep.sift(s.device, p)
	s.Merge(p.Summary())
}
