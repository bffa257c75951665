package alert

import (
	"context"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// The watches are tidied every tidyInterval, and sooner at their limit, but with tidyRest in between.
	tidyInterval, tidyRest = time.Minute, 5 * time.Second
	// longIdle is the silence after which a series gives up its watch, if room is short.
	longIdle = time.Hour
	// stragglers is how long readings may still come from a device that has been retired.
	stragglers = time.Minute
)

func (e *Engine) keepTidy(ctx context.Context) {
	for pause.For(ctx, tidyRest) && pause.OrUntil(ctx, tidyInterval-tidyRest, e.crowded) {
		e.tidy()
	}
}

func (e *Engine) isCrowded() bool { return e.watches >= e.watchLimit/10*9 }

// tidy drops the watches of series that have gone, so that names which come and go fill nothing.
func (e *Engine) tidy() {
	if !e.judging.Load() {
		return
	}
	stored, err := e.storedSeries()
	if err != nil {
		return // the store reports its own trouble
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	now, crowded, before := e.now(), e.isCrowded(), e.watches
	for _, r := range e.rules {
		for _, w := range r.watches {
			idle := now.Sub(w.heard)
			switch {
			case w.spell != nil && idle >= stragglers && e.isRetired(w.Device):
				e.dropWatch(w, e.retirement(w.Device))
			case w.spell == nil && r.silent == 0:
				// The next reading makes such a watch anew.
				if stored.lacks(w) && (crowded || idle >= tidyInterval) || crowded && idle >= longIdle {
					e.dropWatch(w, "")
				}
			case crowded && stored.lacks(w) && !r.namesItsSubject() && e.catalog.Device(w.Device) == nil:
				// Only when room is short, since a silent device's readings may merely have expired.
				e.dropWatch(w, "The device has no readings left.")
			}
		}
	}
	if e.watches != before {
		e.reindex()
	}
}

// storedSeries is the series that had readings at a sequence.
type storedSeries struct {
	seq     uint64
	devices map[string][]*store.Totals
}

func (e *Engine) storedSeries() (storedSeries, error) {
	view, err := e.service.Store.View(nil)
	if err != nil {
		return storedSeries{}, err
	}
	defer view.Close()
	stored := storedSeries{view.LastSeq(), map[string][]*store.Totals{}}
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return storedSeries{}, err
		}
		if totals.Readings > 0 {
			stored.devices[stream.Device] = append(stored.devices[stream.Device], totals)
		}
	}
	return stored, nil
}

// lacks reports whether a watch's subject had no readings, and has sent none since.
func (s storedSeries) lacks(w *watch) bool {
	for _, totals := range s.devices[w.Device] {
		if _, found := totals.Find(w.Resource); found || w.Resource == "" {
			return false
		}
	}
	return w.seq <= s.seq
}
