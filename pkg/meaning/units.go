package meaning

import (
	"math"
	"strings"
)

// Unit is a unit of measure, apart from its prefix and its spelling.
type Unit struct {
	// Base is the same for all units that convert into each other.
	Base string
	// Power is the power of ten that the prefix stands for.
	Power int
}

// prefixedUnits lists the units that take a prefix. Without such a list, min would be a thousandth of an inch.
var prefixedUnits = []string{
	"Wh", "W", "Wp", "VAh", "VA", "varh", "var", "V", "Ah", "A", "J", "cal", "Ω", "ohm", "S",
	"Pa", "bar", "Hz", "Nm", "N", "g", "l", "L", "m", "s", "lx",
}

var prefixes = map[string]int{
	"T": 12, "G": 9, "M": 6, "k": 3, "K": 3, "h": 2, "d": -1, "c": -2, "m": -3, "µ": -6, "μ": -6, "u": -6,
}

// ParseUnit reads units such as kWh, KWH or ml/min. Any text that it does not know is a unit of its own.
func ParseUnit(text string) Unit {
	measure, per, isRate := strings.Cut(text, "/")
	unit := parseMeasure(measure)
	if isRate {
		unit.Base += "/" + per
	}
	return unit
}

func parseMeasure(text string) Unit {
	if base, ok := findBase(text); ok {
		return Unit{Base: base}
	}
	for prefix, power := range prefixes {
		rest, hasPrefix := strings.CutPrefix(text, prefix)
		base, isKnown := findBase(rest)
		// Where the case is not to be trusted, as in mwh, m may mean milli or mega.
		isUnclear := prefix == "m" && rest != base && base != "l"
		if hasPrefix && isKnown && !isUnclear {
			return Unit{base, power}
		}
	}
	return Unit{Base: text}
}

// findBase takes a unit of several letters in any case, apart from nm, which is no torque.
func findBase(text string) (string, bool) {
	switch text {
	case "L":
		return "l", true
	case "w":
		return "W", true
	}
	for _, base := range prefixedUnits {
		if text == base || len(base) > 1 && base != "Nm" && strings.EqualFold(text, base) {
			return base, true
		}
	}
	return "", false
}

// Convert expresses a value in another unit of the same Base.
func (u Unit) Convert(value float64, to Unit) float64 {
	if u.Power < to.Power {
		// A division gives the nearest float, and a product with 0.001 may not.
		return value / math.Pow10(to.Power-u.Power)
	}
	return value * math.Pow10(u.Power-to.Power)
}
