package forward

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
)

// Some failures do not say whether the target is out of order or cannot take one record: a broker hangs up, or a
// server answers 500. Such a record is put on trial. It is sent by itself, in turn with other records, the witnesses,
// and is set aside only if it fails every time while they go through every time. In an outage the witnesses fail too.

const (
	// witnessesNeeded makes a target that fails at random condemn fewer than 1 record in 100,000.
	witnessesNeeded = 8
	// mostOffenders bounds the series that are remembered.
	mostOffenders = 4096
	// largestWitness is the most bytes of a record that is kept to be sent again.
	largestWitness = 64 << 10
)

// doubt is a failure that may be an outage, or the fault of one of the request's records.
type doubt struct {
	error
	// noResend allows only unsent records as witnesses.
	noResend bool
}

// trial is the evidence against one record.
type trial struct{ failures, witnesses int }

// verdicts is what a forwarder has learnt of its target.
type verdicts struct {
	lastTaken *record
	// offenders are the series of which a record was set aside after a trial, and none taken since.
	// Their trials are short, so that a series that always fails does not slow the others much.
	offenders map[seriesName]bool
}

// series takes a whole event's source for its resource.
func (r *record) series() seriesName { return seriesName{r.device, cmp.Or(r.resource, r.source)} }

func (r *record) clone() record {
	c := *r
	c.data = bytes.Clone(r.data)
	return c
}

func (v *verdicts) noteTaken(records []record) {
	for i := 0; i < len(records) && len(v.offenders) > 0; i++ {
		delete(v.offenders, records[i].series())
	}
	last := &records[len(records)-1]
	if len(last.data) <= largestWitness {
		v.lastTaken = new(last.clone())
	}
}

func (v *verdicts) noteOffender(r *record) {
	if v.offenders == nil || len(v.offenders) == mostOffenders {
		v.offenders = map[seriesName]bool{}
	}
	v.offenders[r.series()] = true
}

// inquire follows a request of so many records that ended in doubt. Its error is one to pause for.
func (d *delivery) inquire(ctx context.Context, cause doubt, records int) error {
	d.most = 1
	d.target.hangUp()
	if records > 1 && len(d.verdicts.offenders) > 0 {
		return nil // it is most likely one of them
	}
	if records > 1 {
		return cause
	}
	suspect := d.rest[0]
	isOffender := d.verdicts.offenders[suspect.series()]
	d.trial.failures++
	switch {
	case d.trial.witnesses >= witnessesNeeded || isOffender && d.trial.witnesses > 0:
		d.verdicts.noteOffender(&suspect)
		reason := "the target took other records, but failed on this one each time: " + cause.Error()
		d.finish(1, rejection{suspect, reason})
		return nil
	case isOffender && d.callWitness(ctx, cause):
		d.target.hangUp()
		return nil
	case !isOffender && d.trial.failures%2 == 0:
		// Failures and witnesses come in pairs, or a target that fails on every other request would condemn all.
		for range 2 {
			if !d.callWitness(ctx, cause) {
				return cause
			}
		}
		d.retry.Reset()
	}
	return cause
}

// callWitness reports whether the target takes another record: an unsent one, or else the last that it took.
func (d *delivery) callWitness(ctx context.Context, cause doubt) bool {
	at := d.unsentWitness()
	if at == 0 || d.rest[at].failures > 0 {
		d.absorb()
		at = d.unsentWitness()
	}
	mayResend := d.verdicts.lastTaken != nil && !cause.noResend
	if at == 0 && !mayResend {
		return false // the evidence so far stands
	}
	taken := false
	if at > 0 && (!mayResend || d.isLikelyGood(&d.rest[at])) {
		taken = d.sendUnsent(ctx, at)
	}
	if !taken && mayResend {
		again := *d.verdicts.lastTaken
		again.posted = false
		rejections, err := d.link.do(ctx, d.target.prepare([]record{again}))
		taken = err == nil && len(rejections) == 0
	}
	if taken {
		d.trial.witnesses++
	} else {
		d.trial.witnesses = 0
	}
	return taken
}

func (d *delivery) isLikelyGood(r *record) bool {
	return r.failures == 0 && r.series() != d.rest[0].series() && !d.verdicts.offenders[r.series()]
}

// unsentWitness returns the place of the record that is most likely to go through, or 0 if there is none.
func (d *delivery) unsentWitness() (best int) {
	for i := 1; i < len(d.rest); i++ {
		r := &d.rest[i]
		if r.posted {
			continue
		}
		if d.isLikelyGood(r) {
			return i
		}
		if best == 0 || r.failures < d.rest[best].failures {
			best = i
		}
	}
	return best
}

// sendUnsent sends one record of the rest out of turn, and reports whether the target took it.
func (d *delivery) sendUnsent(ctx context.Context, at int) bool {
	witness := d.rest[at : at+1]
	rejections, err := d.isolate(ctx, witness, d.target.prepare(witness))
	if err != nil {
		witness[0].failures = min(witness[0].failures, math.MaxUint8-1) + 1
		d.target.hangUp()
		return false
	}
	if len(rejections) == 0 {
		d.verdicts.noteTaken(witness)
	}
	d.batch.rejections = append(d.batch.rejections, rejections...)
	d.rest = slices.Delete(d.rest, at, at+1)
	return len(rejections) == 0
}

// absorb adds the next batch to this one, if it is ready and there is room, so that there are more witnesses.
func (d *delivery) absorb() {
	piece, _ := fit(d.rest, largestRequest)
	if len(piece) < len(d.rest) || len(d.batch.rejections) > mostUnsavedRefusals {
		return
	}
	// The reader uses a batch's memory again as soon as the next is taken.
	if !d.batch.isCopy {
		own := &batch{isCopy: true}
		own.extend(d.batch, d.rest)
		d.batch, d.rest = own, own.records
	}
	select {
	case next := <-d.later:
		d.batch.records = d.rest
		if d.settings.Interval > 0 {
			d.dropOutdated(next.records)
		}
		d.batch.extend(next, next.records)
		d.rest = d.batch.records
	default:
	}
}

// dropOutdated takes out the aggregates that have a newer version, which they must not follow to the target.
func (d *delivery) dropOutdated(newer []record) {
	type bucket struct {
		seriesName
		start int64
	}
	renewed := map[bucket]bool{}
	for _, r := range newer {
		renewed[bucket{r.series(), r.origin}] = true
	}
	d.batch.records = slices.DeleteFunc(d.batch.records, func(old record) bool {
		isOutdated := renewed[bucket{old.series(), old.origin}]
		if isOutdated {
			d.batch.readings -= old.readings
			d.trial = trial{}
		}
		return isOutdated
	})
}

// extend makes b cover the next batch too, with copies of those of its records that are left to send.
func (b *batch) extend(next *batch, unsent []record) {
	for i := range unsent {
		b.records = append(b.records, unsent[i].clone())
	}
	for _, r := range next.rejections {
		b.rejections = append(b.rejections, rejection{r.clone(), r.reason})
	}
	b.readings += next.readings
	b.through, b.reached = next.through, max(b.reached, next.reached)
}
