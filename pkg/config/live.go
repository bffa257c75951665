package config

import (
	"maps"
	"slices"
	"strings"
)

// State tells how the settings in force differ from those in the provider.
type State struct {
	Provider      string   `json:"provider,omitempty"`
	Refused       string   `json:"refused,omitempty"`       // why the provider's settings are not in force
	Unreachable   string   `json:"unreachable,omitempty"`   // why they have not been read since the start
	Missing       []string `json:"missing,omitempty"`       // secrets that the last good settings do without
	RestartNeeded []string `json:"restartNeeded,omitempty"` // settings that have changed and wait for a restart
}

// State is safe to call at any time, also from a follower.
func (l *Live[T]) State() State {
	state := *l.state.Load()
	if l.provider != nil {
		state.Provider = l.provider.String()
	}
	return state
}

type follower[T any] struct {
	apply func(*T)
	paths []string
}

// Follow makes the settings at or below the dotted paths live. It calls apply
// now, and again after each valid change to one of them; calls never overlap.
// A nil apply suits a part that reads Current each time. A setting that nothing
// follows keeps its value until a restart.
func (l *Live[T]) Follow(apply func(*T), paths ...string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.followers = append(l.followers, follower[T]{apply, paths})
	if apply != nil {
		apply(l.Current())
	}
}

// update replaces one of the provider's layers, then applies or refuses the result as a whole.
func (l *Live[T]) update(target *layer, fresh layer) {
	l.lock.Lock()
	defer l.lock.Unlock()
	changed := changes(*target, fresh)
	if len(changed) == 0 {
		return
	}
	*target = fresh
	for _, v := range changed {
		if stronger, masked := l.environment[envName(v.path...)]; masked {
			l.sources.Log.Warnf("The change to %s has no effect while %s is set", v.name(), stronger.source)
		}
	}
	l.applyOrRefuse()
}

func (l *Live[T]) applyOrRefuse() {
	if err := l.apply(); err != nil {
		l.sources.Log.Errorf("Refused the changed settings; the old ones stay: %v", err)
		before := l.state.Load()
		l.state.Store(&State{Refused: err.Error(), Missing: before.Missing, RestartNeeded: before.RestartNeeded})
	}
}

func (l *Live[T]) apply() error {
	if err := l.checkKeys(l.private); err != nil {
		return err
	}
	wanted := l.merged()
	if _, err := decode[T](wanted); err != nil {
		return err
	}

	next := maps.Clone(l.applied)
	var live, waiting []value
	for _, v := range changes(l.applied, wanted) {
		key := envName(v.path...)
		switch _, present := wanted[key]; {
		case !l.isSetting(v):
			continue
		case !slices.ContainsFunc(l.followers, func(f follower[T]) bool { return v.within(f.paths...) }):
			waiting = append(waiting, v)
			continue
		case present:
			next[key] = v
		default:
			delete(next, key)
		}
		live = append(live, v)
	}
	settings, err := decode[T](next)
	if err != nil {
		return err
	}

	l.applied, l.unsaved = next, true
	l.current.Store(settings)
	for _, f := range l.followers {
		if f.apply != nil && slices.ContainsFunc(live, func(v value) bool { return v.within(f.paths...) }) {
			f.apply(settings)
		}
	}
	if len(live) > 0 {
		l.sources.Log.Infof("Applied the change to %s", strings.Join(names(live), ", "))
	}
	if len(waiting) > 0 {
		l.sources.Log.Warnf("The change to %s needs a restart", strings.Join(names(waiting), ", "))
	}
	l.state.Store(&State{RestartNeeded: names(waiting)})
	return nil
}

func names(values []value) []string {
	var list []string
	for _, v := range values {
		list = append(list, v.name())
	}
	return list
}
