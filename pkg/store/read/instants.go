package read

import (
	"context"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// ReadingsAt visits, in no order, the view's readings whose own origin is one of origins,
// which must ascend, each with its event's id. It decodes only events that reach one.
func ReadingsAt(ctx context.Context, view *store.View, origins []int64, visit func(string, *event.Reading)) error {
	span := event.Span{Start: origins[0], End: origins[len(origins)-1]}
	for _, stream := range view.Streams {
		err := view.Each(stream, span, func(ref store.Ref) error {
			from, to := block.Within(origins, ref.Span())
			if from == to {
				return nil
			}
			b, err := view.Open(ref)
			if err == nil {
				err = readingsAt(b, origins[from:to], visit)
			}
			if err != nil {
				return err
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func readingsAt(b *block.Block, origins []int64, visit func(string, *event.Reading)) error {
	var parts block.Parts
	reach, err := b.Reach(parts)
	if err != nil {
		return err
	}
	reaches := func(i int) bool {
		from, to := block.Within(origins, reach.Span(i, i+1))
		return from < to
	}
	most := max(1, mostRowsAtOnce*b.Events/b.Readings)
	from, end := reach.Events(event.Span{Start: origins[0], End: origins[len(origins)-1]})
	var to int
	for ; from < end; from = max(to, from+1) {
		for to = from; to < min(end, from+most) && reaches(to); {
			to++
		}
		if from == to {
			continue
		}
		events, err := b.Decode(from, to, parts)
		if err != nil {
			return err
		}
		for i := range events {
			for j := range events[i].Readings {
				if _, ok := slices.BinarySearch(origins, events[i].Readings[j].Origin); ok {
					visit(events[i].ID, &events[i].Readings[j])
				}
			}
		}
	}
	return nil
}
