package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// column learns from all the values of one resource what they are, and then reads them.
type column struct {
	name, units string
	valueType   string
	isNumeric   bool
	mark        byte // the decimal mark

	numbers, booleans, texts int
	// firstText is the first cell of text, and firstFigure the first that is a number or looks much like one.
	firstText, firstFigure witness
	// point and comma are the first numbers that need that mark, and either the first that each reads differently.
	point, comma, either          witness
	fractions, negative, unsigned bool
	// suffix is the smallest unit that follows the numbers in their cells, and foreign the first cell
	// that cannot be put in it.
	suffix   string
	foreign  witness
	converts bool
	// suffixed is the first cell with a unit, and bareUnit, if the header has one, that of the numbers with none.
	suffixed witness
	hasBare  bool
	bareUnit string
}

// observe takes in a cell that is not missing.
func (c *column) observe(line int, text string) {
	if c.observeNumber(line, text) {
		c.hasBare = c.hasBare || text != "0"
		return
	}
	number, unit := cutUnit(text)
	switch {
	case unit != "" && c.observeNumber(line, number):
		c.observeUnit(line, text, unit)
	case isBool(text):
		c.booleans++
	case !isPlaceholder(text):
		c.texts++
		c.firstText.keepFirst(line, text)
		if c.texts == 1 && figureText().MatchString(text) {
			c.firstFigure.keepFirst(line, text)
		}
	}
}

var figureText = lazyPattern(`^[^\pL\d]{0,3}\d[\d.,' ]*[^\d]{0,8}$`)

func (c *column) observeUnit(line int, text, unit string) {
	c.suffixed.keepFirst(line, text)
	if c.suffix == "" {
		c.suffix = strings.Clone(unit)
	}
	if unit == c.suffix {
		return
	}
	this, smallest := meaning.ParseUnit(unit), meaning.ParseUnit(c.suffix)
	if this.Base != smallest.Base {
		c.foreign.keepFirst(line, text)
	} else if this.Power < smallest.Power {
		c.suffix = strings.Clone(unit)
	}
	c.converts = true
}

func (c *column) observeNumber(line int, text string) bool {
	plain, whole, byPoint := plainNumber(text, '.')
	if byPoint && !whole && c.point.line != 0 { // the usual case, and nothing new
		c.numbers, c.fractions = c.numbers+1, true
		return true
	}
	other, otherWhole, byComma := plain, whole, byPoint
	if !byPoint || strings.ContainsAny(text, ".,") {
		other, otherWhole, byComma = plainNumber(text, ',')
	}
	switch {
	case !byPoint && !byComma:
		return false
	case !byComma:
		c.point.keepFirst(line, text)
	case !byPoint && otherWhole: // 1.234.567 may as well be an address, so it shows no mark
		plain, whole = other, true
		c.either.keepFirst(line, text)
	case !byPoint:
		c.comma.keepFirst(line, text)
	case plain != other:
		c.either.keepFirst(line, text)
		whole = true // until the mark is known
	}
	c.firstFigure.keepFirst(line, text)
	c.numbers++
	c.negative = c.negative || strings.HasPrefix(plain, "-")
	c.fractions = c.fractions || !whole
	if whole && len(plain) > 18 {
		if _, err := strconv.ParseInt(plain, 10, 64); err != nil {
			_, err = strconv.ParseUint(plain, 10, 64)
			c.unsigned, c.fractions = true, c.fractions || err != nil
		}
	}
	return true
}

// isMultiplier knows how dashboards shorten large numbers, as in 1.2 K.
var isMultiplier = oneOf("k", "K", "M", "Mil", "Bil")

// compareBare sets the numbers that have no unit in their cells against those that have one.
func (c *column) compareBare() {
	if !c.hasBare || c.suffix == "" || c.suffix == c.units {
		return
	}
	if isMultiplier(c.suffix) {
		c.foreign, c.suffix, c.converts = c.suffixed, "", false
	} else if meaning.ParseUnit(c.units).Base == meaning.ParseUnit(c.suffix).Base {
		c.bareUnit = c.units
		c.observeUnit(0, "", c.units)
	}
}

// chooseKind takes words for faults of a measurement wherever it has fractions, or is a long table's value.
func (c *column) chooseKind(options *Options, isLong bool) {
	isNamed := func(name string) bool { return strings.EqualFold(name, c.name) }
	switch {
	case slices.ContainsFunc(options.TextColumns, isNamed):
		c.booleans, c.firstFigure = 0, witness{}
	case slices.ContainsFunc(options.NumberColumns, isNamed):
		c.isNumeric, c.foreign = true, witness{}
	case c.numbers >= c.texts+c.booleans:
		c.isNumeric = c.numbers > 0
	default:
		c.isNumeric = c.numbers > 0 && c.booleans == 0 && c.suffix == "" && (c.fractions || isLong)
	}
}

// decimalMarks is what is known of the decimal mark beyond one column. Either mark may be 0.
type decimalMarks struct {
	// given is the user's, and usual the one that the rest of the file shows.
	given, usual   byte
	commaSeparated bool
}

func (c *column) settle(marks decimalMarks) (err error) {
	c.mark = cmp.Or(marks.given, '.')
	if c.isNumeric && marks.given == 0 {
		c.mark, err = c.findMark(marks)
	}
	switch {
	case c.isNumeric && c.foreign.line != 0:
		unit := cmp.Or(c.suffix, "plain digits")
		return ask("line %d: %q of %q cannot be put in %s, as its other numbers are", c.foreign.line, c.foreign.text,
			c.name, unit).
			offer("to store it as text", "text-column", c.name).
			offer("to flag the numbers in other units", "number-column", c.name)
	case !c.isNumeric && c.booleans > 0 && c.booleans >= c.texts+c.numbers:
		c.valueType = common.ValueTypeBool
	case !c.isNumeric:
		c.valueType = common.ValueTypeString
	case c.fractions || c.converts || c.unsigned && c.negative || strings.IndexByte(c.either.text, c.mark) >= 0:
		c.valueType = common.ValueTypeFloat64
	case c.unsigned:
		c.valueType = common.ValueTypeUint64
	default:
		c.valueType = common.ValueTypeInt64
	}
	if c.isNumeric {
		c.units = cmp.Or(c.suffix, c.units)
	}
	return err
}

func (c *column) findMark(marks decimalMarks) (byte, error) {
	point, _, byPoint := plainNumber(c.either.text, '.')
	comma, _, _ := plainNumber(c.either.text, ',')
	switch {
	case c.point.line != 0 && c.comma.line != 0:
		return 0, ask("%q has two decimal marks: line %d has %q and line %d has %q", c.name, c.point.line, c.point.text,
			c.comma.line, c.comma.text).
			offer("to flag those with a comma", "decimal", "point").
			offer("to flag those with a point", "decimal", "comma")
	case c.comma.line != 0:
		return ',', nil
	case c.point.line != 0:
		return '.', nil
	case c.either.line == 0 || marks.usual == ',':
		return cmp.Or(marks.usual, '.'), nil
	case !byPoint:
		return 0, ask("line %d: %q of %q may be a number or text", c.either.line, c.either.text, c.name).
			offer("for "+comma, "decimal", "comma").offer("for text", "text-column", c.name)
	case marks.usual == 0 && (!marks.commaSeparated || strings.Contains(c.either.text, ",")):
		return 0, ask("line %d: the number %q of %q is ambiguous", c.either.line, c.either.text, c.name).
			offer("for "+point, "decimal", "point").offer("for "+comma, "decimal", "comma")
	}
	return '.', nil
}

// describe tells of text among numbers, of numbers among text, and of units that are converted.
func (c *column) describe(options *Options) {
	switch {
	case c.valueType != common.ValueTypeString && c.firstText.line != 0:
		options.note("%q has %d cells of text, such as %.40q on line %d; they are flagged, "+
			"and stay out of aggregates (see --missing and --text-column)",
			c.name, c.texts, c.firstText.text, c.firstText.line)
	case c.valueType == common.ValueTypeString && c.firstFigure.line != 0:
		options.note("%q is stored as text, although it has %.40q on line %d (see --number-column)", c.name,
			c.firstFigure.text, c.firstFigure.line)
	}
	if c.isNumeric && c.converts {
		options.note("%q has several units, and is stored in %s", c.name, c.units)
	}
}

// read puts a cell's value in a reading of known type, and reports false for a placeholder.
// Other text is kept, and flagged.
func (c *column) read(text string, r *event.Reading) bool {
	value, fits := text, true
	switch r.Type {
	case common.ValueTypeString:
	case common.ValueTypeBool:
		value, fits = strings.ToLower(text), isBool(text)
	default:
		value, fits = c.number(text)
	}
	r.Value = value
	if fits {
		return true
	}
	r.Value = text
	if !isBit(text) && text != "" { // the pipeline takes 0 and 1 for booleans
		r.Flag(event.FlagTypeMismatch)
	}
	return !isPlaceholder(text)
}

func isBit(text string) bool { return text == "0" || text == "1" }

// number returns a cell's number as Go reads it, in the column's unit.
func (c *column) number(text string) (string, bool) {
	plain, _, ok := plainNumber(text, c.mark)
	if ok && c.bareUnit == "" || c.suffix == "" {
		return plain, ok
	}
	digits, unit := text, c.bareUnit
	if !ok {
		digits, unit = cutUnit(text)
	}
	plain, _, ok = plainNumber(digits, c.mark)
	if !ok || unit == c.suffix {
		return plain, ok
	}
	from, to := meaning.ParseUnit(unit), meaning.ParseUnit(c.suffix)
	// Moving the exponent is exact, where 1.005 × 1000 is not.
	mantissa, power, _ := strings.Cut(strings.ToLower(plain), "e")
	exponent, _ := strconv.Atoi(power)
	value, err := strconv.ParseFloat(mantissa+"e"+strconv.Itoa(exponent+from.Power-to.Power), 64)
	return strconv.FormatFloat(value, 'f', -1, 64), err == nil && from.Base == to.Base
}
