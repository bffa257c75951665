package coredata

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
)

const (
	mostPasses = 4
	// mostRemembered bounds the memory for one origin's events. Past it, some may be visited twice.
	mostRemembered = 1 << 19
)

// readOneOrigin pages by offset, since nothing else parts events of one origin, as from a device whose clock stands
// still. A purge, or a change in the order of equals, may hide some. So it reads again until it has seen as
// many as there are, or finds nothing new.
func (r *Reader) readOneOrigin(ctx context.Context, span event.Span, count int64, visit func(Page) error) error {
	seen := map[uint64]struct{}{}
	var found, withheld int64
	isSeen := func(key uint64) bool {
		if _, ok := seen[key]; ok {
			return true
		}
		if len(seen) == mostRemembered {
			clear(seen)
		}
		seen[key] = struct{}{}
		found++
		return false
	}
	for range mostPasses {
		before, steady := found, true
		withheld = 0
		for offset := int64(0); offset < count; {
			list, ok, err := r.pageOrSkip(ctx, span, offset, count-offset)
			if isPastTheEnd(err) || err == nil && ok && len(list.rows) == 0 {
				steady = false
				break
			}
			if err != nil {
				return err
			}
			if !ok {
				withheld++
				offset++
				continue
			}
			page := decodePage(span, list.rows, int64(len(list.rows)) == list.total)
			page.Events = slices.DeleteFunc(page.Events, func(e *event.Event) bool {
				return isSeen(xxhash.Sum64String(e.Device + "\x00" + e.ID))
			})
			page.Rejects = slices.DeleteFunc(page.Rejects, func(r Reject) bool { return isSeen(xxhash.Sum64(r.JSON)) })
			if err := visit(page); err != nil {
				return err
			}
			steady = steady && list.total >= count
			offset, count = offset+int64(len(list.rows)), list.total
		}
		if found == before || steady && found+withheld >= count {
			break
		}
	}
	if withheld == 0 {
		return nil
	}
	return visit(Page{Span: span, Next: span.Start, Withheld: withheld, Listed: withheld})
}

func isPastTheEnd(err error) bool {
	refusal, refused := errors.AsType[*client.RefusalError](err)
	return refused && refusal.Status == http.StatusRequestedRangeNotSatisfiable
}
