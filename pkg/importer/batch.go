package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	usualBatchBytes = 1 << 20
	// longestBatchBytes is how far a batch grows to keep the rows of one origin together.
	longestBatchBytes = 3 << 20
	// The lines that wait to be sorted grow with their devices, up to a bound.
	heldPerDevice, mostHeld = 4 << 10, 16 << 20
	// fewDevices keep their order, which decides among equal origins. An export keeps it for as many.
	fewDevices = 128
)

type batch struct {
	lines []byte
	share float64
}

// load is the size of some lines.
type load struct{ events, readings, bytes int }

func (l load) plus(o load) load {
	return load{l.events + o.events, l.readings + o.readings, l.bytes + o.bytes}
}

// fits reports whether one batch may hold it.
func (l load) fits() bool {
	return l.events <= 1 || l.events <= MaxBatchEvents && l.readings <= MaxBatchReadings && l.bytes <= longestBatchBytes
}

type heldLine struct {
	load
	start, device, run int
}

// batcher gathers events into batches. It sorts a stretch of them by device, since a store works mostly for each
// device in a batch. Equal readings of one origin must reach the service together, or it would take the later for
// the earlier, stored again. So it never parts a device's events in a run, which is neighbours that share an origin.
type batcher struct {
	send    func(lines []byte) error
	text    []byte
	held    []heldLine
	devices map[string]int

	origin  int64
	run     int
	runLoad load
	split   bool // the present origin did not fit one run, so its further rows go by their ids alone
}

// add takes an event. With byID, it and the rest of its run go by their ids alone.
func (b *batcher) add(e *event.Event, excerpt, byID bool) error {
	same := e.Origin == b.origin
	if !same || !b.runLoad.plus(load{1, len(e.Readings), e.Size()}).fits() {
		b.origin, b.run, b.runLoad, b.split = e.Origin, b.run+1, load{}, same || byID
		if len(b.text) >= min(max(usualBatchBytes, heldPerDevice*len(b.devices)), mostHeld) {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
	device, known := b.devices[e.Device]
	if !known {
		device = len(b.devices)
		b.devices[strings.Clone(e.Device)] = device
	}
	start := len(b.text)
	if start >= longestBatchBytes && cap(b.text) < mostHeld {
		b.text = slices.Grow(b.text, mostHeld) // once, instead of in many copies
	}
	if (excerpt || isPart(e.ID)) && !b.split {
		b.text = wire.AppendExcerpt(b.text, e, "")
	} else {
		b.text = wire.AppendEvent(b.text, e, false)
	}
	b.text = append(b.text, '\n')
	line := heldLine{load{1, len(e.Readings), len(b.text) - start}, start, device, b.run}
	b.held, b.runLoad = append(b.held, line), b.runLoad.plus(line.load)
	return nil
}

func (b *batcher) flush() error {
	for i := 0; i < len(b.held) && len(b.devices) <= fewDevices; i++ {
		b.held[i].device = 0
	}
	slices.SortFunc(b.held, func(x, y heldLine) int {
		return cmp.Or(cmp.Compare(x.device, y.device), cmp.Compare(x.start, y.start))
	})
	for rest := b.held; len(rest) > 0; {
		next := nextBatch(rest)
		lines := make([]byte, 0, next.bytes)
		for _, line := range rest[:next.events] {
			lines = append(lines, b.text[line.start:][:line.bytes]...)
		}
		if err := b.send(lines); err != nil {
			return err
		}
		rest = rest[next.events:]
	}
	b.text, b.held = b.text[:0], b.held[:0]
	clear(b.devices)
	return nil
}

// nextBatch says how many of the lines go first. It leaves no small remainder if it can help it.
func nextBatch(lines []heldLine) (whole load) {
	var sum load
	for i, line := range lines {
		if i > 0 && (line.device != lines[i-1].device || line.run != lines[i-1].run) {
			whole = sum
			if sum.bytes >= usualBatchBytes && len(lines)-i > i/4 {
				return whole
			}
		}
		sum = sum.plus(line.load)
		if whole.events > 0 && !sum.fits() {
			return whole
		}
	}
	return sum
}
