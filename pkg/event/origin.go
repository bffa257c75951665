package event

// OddOrigins spans the origins for which OddUnit may name a unit.
var OddOrigins = Span{1e9, 1e16 - 1}

// OddUnit returns the unit in which origin would fall between 2001 and 2286,
// or "" if that is nanoseconds or none.
func OddUnit(origin int64) string {
	name, _ := unitOf(origin)
	return name
}

func unitOf(origin int64) (name string, nanoseconds int64) {
	switch {
	case origin >= 1e16:
	case origin >= 1e15:
		return "microseconds", 1e3
	case origin >= 1e12 && origin < 1e13:
		return "milliseconds", 1e6
	case origin >= 1e9 && origin < 1e10:
		return "seconds", 1e9
	}
	return "", 1
}

// LikelyTime is the Unix nanoseconds that an origin most likely stands for.
func LikelyTime(origin int64) int64 {
	_, unit := unitOf(origin)
	return min(origin, Always.End/unit) * unit
}
