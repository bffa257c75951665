package rollup

import (
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// PerChunk is the minutes or hours in one record: four hours, or ten days.
const PerChunk = 240

// A column holds one figure of each bucket, written so that it is nearly always 0 and takes no room.
// before is the bucket before, if that is traced. A column may rely on those above it.
type column struct {
	get func(b, before *Bucket) int64
	set func(b, before *Bucket, value int64)
}

var columns = append([]column{
	{
		get: func(b, before *Bucket) int64 { return b.Entry.From - usualFrom(b, before) },
		set: func(b, before *Bucket, value int64) { b.Entry.From = usualFrom(b, before) + value },
	},
	{
		get: func(b, _ *Bucket) int64 { return asInt(b.Entry.IsShared) },
		set: func(b, _ *Bucket, value int64) { b.Entry.IsShared = value != 0 },
	},
}, append(courseColumns(entryOf), courseColumns(insideOf)...)...)

func entryOf(b *Bucket) *Course  { return &b.Entry }
func insideOf(b *Bucket) *Course { return &b.Inside }

func usualFrom(b, before *Bucket) int64 {
	if before == nil {
		return b.FirstAt
	}
	return before.LastAt
}

func courseColumns(of func(*Bucket) *Course) []column {
	count := func(field func(*Course) *int64) column {
		return column{
			get: func(b, _ *Bucket) int64 { return *field(of(b)) },
			set: func(b, _ *Bucket, value int64) { *field(of(b)) = value },
		}
	}
	// The area is kept as its distance, in a float's last digits, from the area that even readings would have.
	usualArea := func(b, before *Bucket) int64 {
		level := block.EvenLevel(&b.Summary, false)
		if of(b) == &b.Entry && before != nil {
			level = before.Last.Float64()
		}
		return int64(math.Float64bits(level * float64(of(b).Held)))
	}
	return []column{
		{
			get: func(b, _ *Bucket) int64 { return of(b).To - of(b).From - of(b).Held },
			set: func(b, _ *Bucket, value int64) { of(b).Held = of(b).To - of(b).From - value },
		},
		{
			get: func(b, before *Bucket) int64 { return int64(math.Float64bits(of(b).Area)) - usualArea(b, before) },
			set: func(b, before *Bucket, value int64) {
				of(b).Area = math.Float64frombits(uint64(usualArea(b, before) + value))
			},
		},
		count(func(c *Course) *int64 { return &c.Unheard }),
		count(func(c *Course) *int64 { return &c.Resets }),
		count(func(c *Course) *int64 { return &c.Starts }),
		count(func(c *Course) *int64 { return &c.Glitches }),
	}
}

func asInt(flag bool) int64 {
	if flag {
		return 1
	}
	return 0
}

// Append writes buckets of one tier, which are in order and not none.
func Append(dst []byte, buckets []Bucket, tier Tier) []byte {
	summaries := make([]block.Bucket, len(buckets))
	isTraced := make([]int64, len(buckets))
	for i := range buckets {
		summaries[i] = buckets[i].Bucket
		isTraced[i] = asInt(buckets[i].IsTraced && buckets[i].Count > 0)
	}
	start := len(dst)
	dst = block.AppendBuckets(dst, summaries, tier.Width())

	// Packing may round a sum, and the areas must be written against what a reader will see.
	r := record.NewReader(dst[start:])
	var traced []*Bucket
	for i, packed := range block.ReadBuckets(&r, tier.Width(), len(buckets)) {
		if isTraced[i] != 0 {
			b := buckets[i]
			b.Bucket = packed
			traced = append(traced, &b)
		}
	}
	dst = appendUnits(dst, buckets)
	dst = block.AppendInts(dst, isTraced)
	if len(traced) == 0 {
		return dst
	}
	return appendCourses(dst, traced)
}

// appendUnits writes the different units, and then which each bucket has.
func appendUnits(dst []byte, buckets []Bucket) []byte {
	var units []string
	places := make([]int64, len(buckets))
	for i := range buckets {
		if !slices.Contains(units, buckets[i].Units) {
			units = append(units, buckets[i].Units)
		}
		places[i] = int64(slices.Index(units, buckets[i].Units))
	}
	dst = record.AppendCount(dst, len(units))
	for _, one := range units {
		dst = record.AppendText(dst, one)
	}
	return block.AppendInts(dst, places)
}

func readUnits(r *record.Reader, buckets []Bucket) {
	units := make([]string, r.Count(len(buckets)))
	for i := range units {
		units[i] = r.Text()
	}
	for i, place := range block.ReadInts(r, len(buckets)) {
		r.Require(0 <= place && place < int64(len(units)))
		if r.Err() == nil {
			buckets[i].Units = units[place]
		}
	}
}

func appendCourses(dst []byte, traced []*Bucket) []byte {
	values := make([]int64, len(traced))
	for _, column := range columns {
		var before *Bucket
		for i, b := range traced {
			values[i] = column.get(b, before)
			before = b
		}
		dst = block.AppendInts(dst, values)
	}
	rises := make([]event.Number, len(traced))
	for _, of := range [...]func(*Bucket) *Course{entryOf, insideOf} {
		for i, b := range traced {
			rises[i] = of(b).Rise
		}
		dst = block.AppendNumbers(dst, rises)
	}
	return dst
}

// Read takes what Append wrote off r. Check r.Err before using the buckets.
func Read(r *record.Reader, tier Tier) []Bucket {
	summaries := block.ReadBuckets(r, tier.Width(), PerChunk*mostUnits)
	if r.Require(len(summaries) > 0); r.Err() != nil {
		return nil
	}
	buckets := make([]Bucket, len(summaries))
	readUnits(r, buckets)
	isTraced := block.ReadInts(r, len(buckets))
	var traced []*Bucket
	for i := 0; i < len(buckets) && r.Err() == nil; i++ {
		b := &buckets[i]
		b.Bucket = summaries[i]
		if isTraced[i] != 0 {
			b.IsTraced = true
			b.Entry.To, b.Inside.From, b.Inside.To = b.FirstAt, b.FirstAt, b.LastAt
			traced = append(traced, b)
		}
	}
	if len(traced) > 0 {
		readCourses(r, traced)
	}
	return buckets
}

func readCourses(r *record.Reader, traced []*Bucket) {
	for _, column := range columns {
		var before *Bucket
		for i, value := range block.ReadInts(r, len(traced)) {
			column.set(traced[i], before, value)
			before = traced[i]
		}
	}
	for _, of := range [...]func(*Bucket) *Course{entryOf, insideOf} {
		for i, rise := range block.ReadNumbers(r, len(traced)) {
			of(traced[i]).Rise = rise
		}
	}
}
