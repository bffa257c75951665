package alert

// A Probe is asked once a second what is wrong with the service, and must be quick.
// It returns a sentence for each thing in trouble, by that thing's name, or by "" if there can be only one.
type Probe func() map[string]string

// Probes feed the built-in alerts. Any may be nil.
type Probes struct {
	BusDown, IngestStalled, DiskFilling, DeadLetters, ForwarderBehind, ForwarderGap Probe
	SettingsFallback, RetentionHeld                                                 Probe
}

// builtIn ties a built-in alert's name to its probe and its settings.
type builtIn struct {
	name, severity string
	probe          Probe
	BuiltIn
}

func (e *Engine) listBuiltIns() []builtIn {
	p, s := e.service.Probes, e.settings.BuiltIn
	return []builtIn{
		{"bus-down", critical, p.BusDown, s.BusDown},
		{"ingest-stalled", critical, p.IngestStalled, s.IngestStalled},
		{"disk-filling", critical, p.DiskFilling, s.DiskFilling},
		{"dead-letters-rising", normal, p.DeadLetters, s.DeadLetters},
		{"forwarder-behind", normal, p.ForwarderBehind, s.ForwarderBehind},
		{"forwarder-gap", critical, p.ForwarderGap, s.ForwarderGap},
		{"settings-fallback", normal, p.SettingsFallback, s.SettingsFallback},
		{"retention-held", critical, p.RetentionHeld, s.RetentionHeld},
	}
}

func (e *Engine) makeBuiltIns() {
	for _, b := range e.listBuiltIns() {
		r := newLiveRule(&plan{Rule: Rule{Name: b.name}}, e.started)
		if r.probe = b.probe; r.probe == nil {
			r.probe = func() map[string]string { return nil }
		}
		e.builtIns = append(e.builtIns, r)
	}
}

func (e *Engine) configureBuiltIns() {
	for i, b := range e.listBuiltIns() {
		r, all := e.builtIns[i], e.settings.BuiltIn
		r.plan = &plan{
			Rule:   Rule{Name: b.name, Severity: b.severity, Channels: append([]string{}, all.Channels...)},
			active: b.Enabled, delay: b.For, clearDelay: b.ClearFor, nags: all.Remind,
		}
		if !r.active {
			e.dropWatches(r, "The alert was switched off.")
		}
	}
}

// judgeProbe moves a built-in on by what its probe has found.
func (e *Engine) judgeProbe(r *liveRule, found map[string]string, now mark) {
	for name, cause := range found {
		w := e.watchOf(r, subject{Resource: name})
		if w.spell == nil {
			e.beginSpell(w, now.Arrived)
		}
		w.spell.Cause = shorten(cause)
		e.advance(w, bad, now)
	}
	for s, w := range r.watches {
		if _, still := found[s.Resource]; !still && w.spell != nil {
			e.advance(w, good, now)
		}
		if w.spell == nil {
			e.dropWatch(w, "")
		}
	}
}
