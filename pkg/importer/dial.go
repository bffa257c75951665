package importer

const secondsPerHour = 60 * 60

var statesHalfOfDay = lazyPattern(`(?i)\d\PL?[ap](\.?m)?\b`)

// dial looks for a 12-hour clock with no AM or PM: its hours stay from 1 to 12, and go round within one date.
type dial struct {
	isRuledOut bool
	onward     rotation
	backward   rotation
}

// rotation is the steps that go one way round the dial.
type rotation struct {
	steps int
	// wrap is the first time that is a short step only if the clock began anew.
	wrap witness
}

func (d *dial) observe(line int, text string, previous, this *stamp) {
	const halfTurn = 6 * secondsPerHour
	hour := this.seconds / secondsPerHour
	d.isRuledOut = d.isRuledOut || hour < 1 || hour > 12
	if d.isRuledOut || this.date != previous.date {
		return
	}
	switch step := this.seconds - previous.seconds; {
	case step < -halfTurn:
		d.onward.wrap.keepFirst(line, text)
	case step > halfTurn:
		d.backward.wrap.keepFirst(line, text)
	case step > 0:
		d.onward.steps++
	case step < 0:
		d.backward.steps++
	}
}

// doubt offers no way to read such a clock: the order of the rows cannot tell in which half a day's rows begin.
func (d *dial) doubt() error {
	usual := d.onward
	if d.backward.steps > usual.steps {
		usual = d.backward
	}
	wrap := usual.wrap
	if d.isRuledOut || usual.steps == 0 || wrap.line == 0 || statesHalfOfDay().MatchString(wrap.text) {
		return nil
	}
	return ask("line %d: the hours pass 12 and begin anew at %q, as on a 12-hour clock with no AM or PM, "+
		"so morning cannot be told from afternoon; export the file again with AM and PM, or with 24 hours",
		wrap.line, wrap.text).
		offer("only if the clock has 24 hours, and the rows are out of order", "clock", "24")
}
