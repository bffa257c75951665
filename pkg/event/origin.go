package event

// OddOrigins spans the origins for which OddUnit may name a unit.
var OddOrigins = Span{1e9, 1e16 - 1}

// OddUnit returns the unit in which origin would fall between 2001 and 2286,
// or "" if that is nanoseconds or none.
func OddUnit(origin int64) string {
	name, _ := unitOf(origin)
	return name
}

// oddUnits lists, in order, the origins that are not taken for nanoseconds.
var oddUnits = [...]struct {
	Span
	name        string
	nanoseconds int64
}{
	{Span{1e9, 1e10 - 1}, "seconds", 1e9},
	{Span{1e12, 1e13 - 1}, "milliseconds", 1e6},
	{Span{1e15, 1e16 - 1}, "microseconds", 1e3},
}

func unitOf(origin int64) (name string, nanoseconds int64) {
	for i := 0; i < len(oddUnits) && origin <= OddOrigins.End; i++ {
		if unit := &oddUnits[i]; unit.Has(origin) {
			return unit.name, unit.nanoseconds
		}
	}
	return "", 1
}

// LikelyTime is the Unix nanoseconds that an origin most likely stands for.
func LikelyTime(origin int64) int64 {
	_, unit := unitOf(origin)
	return min(origin, Always.End/unit) * unit
}

// OriginsUpTo returns the origins that most likely stand for a time at or before the cutoff.
func OriginsUpTo(cutoff int64) []Span {
	var spans []Span
	start := Always.Start
	for _, unit := range oddUnits {
		if firstLater := max(unit.Start, cutoff/unit.nanoseconds+1); firstLater <= min(unit.End, cutoff) {
			spans, start = append(spans, Span{start, firstLater - 1}), unit.End+1
		}
	}
	if start <= cutoff {
		spans = append(spans, Span{start, cutoff})
	}
	return spans
}
