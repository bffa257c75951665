package importer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// isBool reports whether text is true or false, in any case.
func isBool(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

// isMissing knows the cells that stand for no value in any column.
func isMissing(text string) bool {
	switch text {
	case "", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NULL", "null", "NaN", "nan", "NAN", `\N`:
		return true
	}
	return false
}

// isPlaceholder knows those that do so among numbers or booleans.
func isPlaceholder(text string) bool {
	switch strings.ToLower(text) {
	case "na", "n/a", "n.a.", "nan", "null", "nil", "none", "missing", "#div/0!", "#value!", "#num!", "#ref!":
		return true
	}
	return strings.Trim(text, "-–—?.*") == ""
}

// numberShape reads a number with either decimal mark.
func numberShape(text string) (whole, ok bool) {
	if _, whole, ok = plainNumber(text, '.'); ok {
		return whole && !strings.Contains(text, ","), true
	}
	_, whole, ok = plainNumber(text, ',')
	return whole, ok
}

func isNumber(text string) bool {
	_, ok := numberShape(text)
	return ok
}

func isFraction(text string) bool {
	whole, ok := numberShape(text)
	return ok && !whole
}

func isNoInteger(text string) bool {
	whole, ok := numberShape(text)
	return !ok || !whole
}

// plainNumber rewrites a number with the given decimal mark as Go reads it. The digits stay as they are.
func plainNumber(text string, mark byte) (plain string, whole, ok bool) {
	if plain, whole, ok = readNumber(text, mark); ok {
		return plain, whole, true
	}
	// Minus may be a sign of its own, brackets, or come last. Digits may be full-width.
	other := strings.Replace(width.Narrow.String(text), "−", "-", 1)
	if last := len(other) - 1; last > 0 && other[0] == '(' && other[last] == ')' {
		other = "-" + other[1:last]
	} else if last > 0 && other[last] == '-' {
		other = "-" + other[:last]
	}
	return readNumber(other, mark)
}

func readNumber(text string, mark byte) (plain string, whole, ok bool) {
	sign, rest := "", text
	if rest != "" && (rest[0] == '-' || rest[0] == '+') {
		sign, rest = rest[:1], rest[1:]
	}
	digits, rest := leading(rest, isDigit)
	for first := len(digits); first > 0 && first <= 3 && digits[0] != '0' && len(rest) > 3 && rest[0] != mark; {
		separator, size := utf8.DecodeRuneInString(rest)
		group, after := leading(rest[size:], isDigit)
		if len(group) != 3 || !strings.ContainsRune(",. '’\u00a0\u202f", separator) {
			break
		}
		digits, rest = digits+group, after
	}
	tail, fraction := rest, ""
	if rest != "" && rest[0] == mark {
		fraction, rest = leading(rest[1:], isDigit)
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		exponent := rest[1:]
		if exponent[0] == '-' || exponent[0] == '+' {
			exponent = exponent[1:]
		}
		if power, after := leading(exponent, isDigit); power != "" && len(power) <= 3 {
			rest = after
		}
	}
	if rest != "" || digits == "" && fraction == "" {
		return "", false, false
	}
	if len(sign)+len(digits)+len(tail) != len(text) || mark == ',' && tail != "" {
		text = sign + digits + strings.Replace(tail, ",", ".", 1)
	}
	return text, tail == "", true
}

// closeUnit is a unit that may follow its number with no space, and not be the end of a name such as 12A.
var closeUnit = lazyPattern(`\d([kM]?Wh?|[km]?V|mA|[hk]?Pa|m?bar|k?Hz)$`)

// cutUnit splits 45%, 21.5°C, 230V, $5 and 3 kW.
func cutUnit(text string) (number, unit string) {
	if first, size := utf8.DecodeRuneInString(text); unicode.Is(unicode.Sc, first) {
		return strings.TrimSpace(text[size:]), text[:size]
	}
	at := strings.LastIndexAny(text, " \u00a0\u202f")
	if sign := strings.IndexAny(text, "%°"); sign > 0 && (at < 0 || sign < at) {
		at = sign
	}
	if at < 0 && text != "" && (isDigit(text[0]) || text[0] == '-') {
		if found := closeUnit().FindStringIndex(text); found != nil {
			at = found[0] + 1
		}
	}
	if at <= 0 || !isDigit(text[at-1]) {
		return text, ""
	}
	unit = strings.TrimSpace(text[at:])
	if first, _ := utf8.DecodeRuneInString(unit); unicode.IsDigit(first) || len(unit) > 8 {
		return text, ""
	}
	return text[:at], unit
}
