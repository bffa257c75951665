package alert

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// followRename keeps a resource that an ingest rule renames from looking silent under the name that core-metadata has.
// A rule that watches the new name stops waiting for the old. Any other hears the reading under the old one.
func (e *Engine) followRename(d *device, s *series, in *arrival, r *event.Reading) {
	sentAs := s.sentAs(r)
	if sentAs == "" {
		return
	}
	for _, rule := range d.rules {
		w := rule.watches[subject{d.name, sentAs}]
		switch {
		case rule.silent == 0 || w == nil:
		case !rule.Resource.Matches(r.Resource):
			_, late := w.clock.place(r.Origin, in)
			e.hear(w, in, r, late)
		case !w.dismissed:
			w.heard, w.dismissed = time.Time{}, true
			if w.isFiring() {
				e.resolve(w, "It reports under another name.", in.now)
			} else {
				e.save(w)
			}
		}
	}
}

// sentAs returns the name under which a reading came, or "" if no rule has renamed it.
func (s *series) sentAs(r *event.Reading) string {
	_, rest, found := strings.Cut(r.Original, `"resourceName":`)
	if !found {
		return ""
	}
	if s.quotedOldName != "" && strings.HasPrefix(rest, s.quotedOldName) {
		return s.oldName
	}
	var was struct{ ResourceName json.RawMessage }
	var name string
	if json.Unmarshal([]byte(r.Original), &was) != nil || json.Unmarshal(was.ResourceName, &name) != nil {
		return ""
	}
	s.oldName, s.quotedOldName = name, string(was.ResourceName)
	return name
}
