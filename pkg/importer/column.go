package importer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
)

// column learns from all the values of one resource what they are, and then reads them.
type column struct {
	name, units string
	valueType   string
	mark        byte // the decimal mark

	numbers, booleans, texts int
	firstText                witness
	// point and comma are the first numbers that need that mark, and either the first that each reads differently.
	point, comma, either          witness
	fractions, negative, unsigned bool
	// doubtful counts numbers such as 1.234.567, which are text unless something else shows decimal commas.
	doubtful int
	// suffix is the unit that follows the numbers in their cells.
	suffix      string
	mixedSuffix bool
}

// observe takes in a cell that is not missing.
func (c *column) observe(line int, text string) {
	if c.observeNumber(line, text) {
		return
	}
	number, unit := cutUnit(text)
	switch {
	case unit != "" && c.observeNumber(line, number):
		c.mixedSuffix = c.mixedSuffix || c.suffix != "" && c.suffix != unit
		if c.suffix == "" {
			c.suffix = strings.Clone(unit)
		}
	case isBool(text):
		c.booleans++
	case !isPlaceholder(text):
		c.texts++
		c.firstText.keepFirst(line, text)
	}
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
	case !byPoint && otherWhole:
		c.doubtful++
		plain, whole = other, true
	case !byPoint:
		c.comma.keepFirst(line, text)
	case plain != other:
		c.either.keepFirst(line, text)
		whole = true // until the mark is known
	}
	c.numbers, c.negative = c.numbers+1, c.negative || plain != "" && plain[0] == '-'
	if c.fractions = c.fractions || !whole; whole && len(plain) > 18 {
		if _, err := strconv.ParseInt(plain, 10, 64); err != nil {
			_, err = strconv.ParseUint(plain, 10, 64)
			c.unsigned, c.fractions = true, c.fractions || err != nil
		}
	}
	return true
}

func (c *column) isNumeric() bool {
	return c.numbers > 0 && c.numbers >= c.texts+c.booleans && !c.mixedSuffix
}

// settle chooses the type. given is the user's decimal mark, and usual the one that the rest of the file shows. Either may be 0.
func (c *column) settle(given, usual byte, commaSeparated bool) error {
	switch {
	case given != 0:
		c.mark = given
	case c.point.line != 0 && c.comma.line != 0 && c.isNumeric():
		return fmt.Errorf("%q has two decimal marks: line %d has %q and line %d has %q; correct them, or give --decimal point or --decimal comma",
			c.name, c.point.line, c.point.text, c.comma.line, c.comma.text)
	case c.comma.line != 0:
		c.mark = ','
	case c.point.line != 0:
		c.mark = '.'
	case usual == 0 && c.either.line != 0 && c.isNumeric() && (!commaSeparated || strings.Contains(c.either.text, ",")):
		point, _, _ := plainNumber(c.either.text, '.')
		comma, _, _ := plainNumber(c.either.text, ',')
		return fmt.Errorf("line %d: the number %q of %q is ambiguous; give --decimal point for %s, or --decimal comma for %s",
			c.either.line, c.either.text, c.name, point, comma)
	default:
		c.mark = cmp.Or(usual, '.')
	}
	if c.mark == '.' {
		c.numbers, c.texts = c.numbers-c.doubtful, c.texts+c.doubtful
	}
	switch {
	case !c.isNumeric() && c.booleans > 0 && c.booleans >= c.texts+c.numbers:
		c.valueType = common.ValueTypeBool
	case !c.isNumeric():
		c.valueType = common.ValueTypeString
	case c.fractions || c.unsigned && c.negative || strings.IndexByte(c.either.text, c.mark) >= 0:
		c.valueType = common.ValueTypeFloat64
	case c.unsigned:
		c.valueType = common.ValueTypeUint64
	default:
		c.valueType = common.ValueTypeInt64
	}
	if c.isNumeric() {
		c.units = cmp.Or(c.suffix, c.units)
	}
	return nil
}

// value returns the text to store for a cell, or false for a placeholder.
// Other text among numbers is kept, and the pipeline flags it.
func (c *column) value(text, valueType string) (string, bool) {
	switch valueType {
	case common.ValueTypeString:
		return text, true
	case common.ValueTypeBool:
		if isBool(text) {
			return strings.ToLower(text), true
		}
	default:
		number := text
		if c.suffix != "" {
			number, _ = cutUnit(text)
		}
		if plain, _, ok := plainNumber(number, c.mark); ok {
			return plain, true
		}
	}
	return text, !isPlaceholder(text)
}
