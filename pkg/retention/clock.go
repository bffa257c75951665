package retention

import (
	"encoding/binary"
	"slices"
	"sort"
	"time"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

const (
	// settling is how long after a start a step of the wall clock may be a time server's word on the power-off.
	settling = 15 * time.Minute
	// longestPowerOff is the most that is believed.
	longestPowerOff = 366 * 24 * time.Hour
	// catchUp is the seconds of a power-off that each second of running makes up for.
	catchUp = 3

	// Arrivals are known to within a 64th of their age, or leastSpacing.
	spacingShare = 64
	leastSpacing = 500 * time.Millisecond
)

// Time reads the wall clock, and a monotonic one that starts anywhere.
type Time func() (wall time.Time, running time.Duration)

// SystemTime reads the machine's clocks.
func SystemTime() Time {
	start := time.Now()
	return func() (time.Time, time.Duration) { return time.Now(), time.Since(start) }
}

// clock tells how long ago events arrived without trusting the wall clock. It runs
// while the service does. The wall clock can only claim that the gateway was
// off, and that time is made up for gradually. Its times are durations since 1970.
type clock struct {
	now time.Duration
	// offset is the part of the wall clock's lead that is put down to its steps, and owed the part put down to power-offs.
	offset, owed time.Duration
	arrivals     []arrival

	wall   time.Duration
	uptime time.Duration
}

// arrival says that every event up to seq had been committed by then.
type arrival struct {
	seq uint64
	at  time.Duration
}

func sinceEpoch(t time.Time) time.Duration { return t.Sub(time.Unix(0, 0)) }

// tick moves the clock on by the time that has run, and returns what it made up for besides.
func (c *clock) tick(wall time.Time, ran time.Duration) (madeUp time.Duration) {
	madeUp = min(c.owed, catchUp*ran)
	c.now, c.owed, c.wall, c.uptime = c.now+ran+madeUp, c.owed-madeUp, sinceEpoch(wall), c.uptime+ran
	lead := c.wall - c.now - c.offset
	if c.uptime < settling {
		if c.owed = max(lead, 0); c.owed > longestPowerOff {
			c.owed = 0
		}
		return madeUp
	}
	c.owed = max(min(c.owed, lead), 0)
	c.offset = c.wall - c.now - c.owed
	for i := len(c.arrivals) - 1; i >= 0 && c.arrivals[i].at > c.now+c.owed; i-- {
		c.arrivals[i].at = c.now + c.owed
	}
	return madeUp
}

// note records that the events up to seq have arrived, and reports whether any is new.
// They came after the power-off, so making up for it must not age them.
func (c *clock) note(seq uint64) bool {
	var last arrival
	if n := len(c.arrivals); n > 0 {
		last = c.arrivals[n-1]
	}
	if seq <= last.seq {
		return false
	}
	if c.arrivals = append(c.arrivals, arrival{seq, max(c.now+c.owed, last.at)}); len(c.arrivals)%32 == 0 {
		c.thin()
	}
	return true
}

// thin forgets arrivals that lie close together for their age. Their events then count as a little younger.
func (c *clock) thin() {
	newest := c.arrivals[len(c.arrivals)-1]
	kept := c.arrivals[:1]
	for i := 1; i < len(c.arrivals)-1; i++ {
		if next := c.arrivals[i+1]; next.at-kept[len(kept)-1].at > max((newest.at-next.at)/spacingShare, leastSpacing) {
			kept = append(kept, c.arrivals[i])
		}
	}
	kept = append(kept, newest)
	c.arrivals = kept
}

// cutoff takes what is at least that old, by arrival and by origin. An age of 0 takes nothing.
func (c *clock) cutoff(age time.Duration) store.Cutoff {
	n := sort.Search(len(c.arrivals), func(i int) bool { return c.now-c.arrivals[i].at < age })
	if age == 0 || n == 0 {
		return store.Cutoff{}
	}
	// A wall clock that starts from the same day at every boot would make no origin old.
	return store.Cutoff{Seq: c.arrivals[n-1].seq, Origin: int64(max(c.wall, c.now) - age)}
}

// encode rounds arrivals up to the millisecond.
func (c *clock) encode() []byte {
	dst := binary.AppendVarint(binary.AppendVarint(nil, int64(c.now)), int64(c.offset))
	dst = record.AppendCount(dst, len(c.arrivals))
	var seq uint64
	var at int64
	for _, a := range c.arrivals {
		next := (a.at + time.Millisecond - 1).Milliseconds()
		dst = binary.AppendVarint(record.AppendCount(dst, a.seq-seq), next-at)
		seq, at = a.seq, next
	}
	return dst
}

// readClock forgets arrivals after lastSeq, which a repair may have lost.
func readClock(value []byte, lastSeq uint64) (clock, error) {
	r := record.NewReader(value)
	c := clock{now: time.Duration(r.Int()), offset: time.Duration(r.Int())}
	var a arrival
	for range r.Items() {
		a = arrival{a.seq + r.Uint(), a.at + time.Duration(r.Int())*time.Millisecond}
		c.arrivals = append(c.arrivals, a)
	}
	c.arrivals = slices.DeleteFunc(c.arrivals, func(a arrival) bool { return a.seq > lastSeq })
	return c, r.Err()
}
