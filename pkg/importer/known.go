package importer

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// dropKnown takes out the readings that the store has under another event's id, where the pipeline would not find them.
// An excerpt's may be in any event. A whole event's may be only in a table's row or an excerpt,
// since two whole events are two however alike they are.
func dropKnown(
	ctx context.Context, s *store.Store, engine *query.Engine, rules *rule.Engine, events []*event.Event,
	excerpts []bool, restored bool,
) (dropped int64, err error) {
	if len(events) == 0 {
		return 0, nil
	}
	type kind struct {
		device string
		whole  bool
	}
	groups := map[kind][]*event.Event{}
	var whole []*event.Event
	for i, e := range events {
		if len(e.Readings) > 0 && excerpts[i] {
			groups[kind{e.Device, false}] = append(groups[kind{e.Device, false}], e)
		} else if len(e.Readings) > 0 && !isPart(e.ID) {
			whole = append(whole, e)
		}
	}
	stored, err := s.Contains(whole) // which also fails while the store may show what is not synced
	if err != nil {
		return 0, err
	}
	for i, e := range whole {
		if !stored[i] {
			groups[kind{e.Device, true}] = append(groups[kind{e.Device, true}], e)
		}
	}
	moved := map[string][]*event.Event{}
	if !restored && slices.ContainsFunc(rules.List(), movesReadings) {
		for _, e := range rules.Preview(events) {
			moved[e.Device] = append(moved[e.Device], e)
		}
	}
	for k, group := range groups {
		n, err := dropEqual(ctx, engine, k.device, group, moved[k.device], k.whole)
		if err != nil {
			return 0, err
		}
		dropped += n
	}
	return dropped, nil
}

func movesReadings(r rule.Listed) bool { return r.Set != nil && r.Set.Origin != "" }

// isPart reports whether an event's id is that of a table's row or an excerpt.
func isPart(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.Version() == 8
}

// dropEqual takes out the readings that are stored with the same resource,
// origin and value, and no other id. One stored reading accounts for only one of them,
// as it is or as it was before the rules. moved is the events with the origins that rules give them.
func dropEqual(
	ctx context.Context, engine *query.Engine, device string, events, moved []*event.Event, onlyParts bool,
) (dropped int64, err error) {
	origins, withIDs := make([]int64, 0, len(events)), false
	for _, e := range slices.Concat(events, moved) {
		for i := range e.Readings {
			withIDs = withIDs || e.Readings[i].ID != ""
			if origin := e.Readings[i].Origin; i == 0 || origin != e.Readings[i-1].Origin {
				origins = append(origins, origin)
			}
		}
	}
	slices.Sort(origins)
	type key struct {
		origin  int64
		content uint64
		id      string
	}
	stored, changedTo := map[key]int{}, map[key]key{}
	err = engine.ReadingsAt(ctx, device, origins, func(eventID string, r *event.Reading) {
		if onlyParts && !isPart(eventID) {
			return
		}
		k := key{origin: r.Origin, content: fingerprint(r)}
		if withIDs {
			k.id = r.ID
		}
		stored[k]++
		if r.Original != "" {
			sent, _ := rule.Undo(*r)
			changedTo[key{origin: sent.Origin, content: fingerprint(&sent)}] = k
		}
	})
	if err != nil || len(stored) == 0 {
		return 0, err
	}
	for _, e := range events {
		e.Readings = slices.DeleteFunc(e.Readings, func(r event.Reading) bool {
			k := key{r.Origin, fingerprint(&r), r.ID}
			if stored[k] == 0 {
				k.id = "" // the store may keep no ids
			}
			if changed, ok := changedTo[k]; ok && stored[k] == 0 && (changed.id == "" || changed.id == r.ID) {
				k = changed
			}
			if stored[k] == 0 {
				return false
			}
			stored[k]--
			dropped++
			return true
		})
	}
	return dropped, nil
}
