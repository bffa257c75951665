package store

import (
	"errors"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Damage is something that a Sweep could not read, and went on without.
type Damage struct {
	Cause error
	// Device, the first Origin and the number of Readings are given as far as they are known.
	Device           string
	Origin, Readings int64
}

// IsDamage reports whether a read failed because of what the store holds, and so will fail again.
func IsDamage(err error) bool {
	return errors.Is(err, ErrDamaged) || errors.Is(err, record.ErrMalformed)
}

// TakeDamage returns what the sweep has gone on without since the last call.
func (w *Sweep) TakeDamage() []Damage {
	damage := w.damage[w.damageTaken:]
	w.damageTaken = len(w.damage)
	return damage
}

// skip returns nil if the sweep goes on after a read's error. It notes each damage once for a plan.
func (w *Sweep) skip(d Damage) error {
	if !w.SkipsDamage || !IsDamage(d.Cause) {
		return d.Cause
	}
	isSame := func(known Damage) bool {
		return known.Device == d.Device && known.Origin == d.Origin && known.Cause.Error() == d.Cause.Error()
	}
	if !slices.ContainsFunc(w.damage, isSame) {
		w.damage = append(w.damage, d)
	}
	return nil
}

// skipBlock is skip for a block, of whose readings it counts the share that lies in the sweep.
func (w *Sweep) skipBlock(ref Ref, swept *stretch, cause error) error {
	if cause == nil {
		return nil
	}
	readings := swept.share(&part{first: ref.FirstSeq, last: ref.LastSeq, bytes: int64(ref.Readings)})
	return w.skip(Damage{Cause: cause, Device: ref.Device, Origin: ref.EventSpan.Start, Readings: readings})
}

// eachReadable is eachInStretch for some streams. It goes on past what it cannot read, as far as skip allows.
func (w *Sweep) eachReadable(v *View, s *stretch, wanted func(streamKey) bool, visit func(Ref) error) error {
	if err := w.eachReadableLarge(v, s, wanted, visit); err != nil {
		return err
	}
	streams := slices.DeleteFunc(slices.Clone(v.Streams), func(stream *Stream) bool { return !wanted(stream.key) })
	live := v.live(visit)
	return v.eachRecent(streams, recentFilter{event.Always, s.after, s.through}, func(stream *Stream, ref Ref, err error) error {
		if err != nil {
			return w.skip(Damage{Cause: err, Device: stream.Device})
		}
		return w.skipBlock(ref, s, live(ref))
	})
}

// eachReadableLarge is eachReadable without the tails. If a segment's directory cannot be listed, it goes on with the next.
func (w *Sweep) eachReadableLarge(v *View, s *stretch, wanted func(streamKey) bool, visit func(Ref) error) error {
	if s.through == s.after {
		return nil
	}
	live := v.live(visit)
	collect := func(ref Ref) error {
		if ref.LastSeq <= s.after || ref.FirstSeq > s.through {
			return nil
		}
		return w.skipBlock(ref, s, live(ref))
	}
	for i := range v.segments {
		err := v.eachInSegmentOf(wanted, i, s.after, s.through, collect)
		if err := w.skip(Damage{Cause: err}); err != nil {
			return err
		}
	}
	return nil
}
