package block

// Kinds tells the value type and the units of each of a column's points.
type Kinds struct {
	column       *Column
	types, units []string // nil where all are the column's
}

// KindsOf returns the kinds of a column's points, in the order of Times.
func (b *Block) KindsOf(index int) (Kinds, error) {
	c, err := b.column(index)
	if err != nil {
		return Kinds{}, err
	}
	types, err := c.field(fieldType, 0, c.Count)
	if err != nil {
		return Kinds{}, err
	}
	units, err := c.field(fieldUnits, 0, c.Count)
	return Kinds{c.Column, arrange(types, c.order), arrange(units, c.order)}, err
}

// At returns the value type and the units of a point.
func (k *Kinds) At(point int) (valueType, units string) {
	valueType, units = k.column.Type, k.column.Units
	if k.types != nil {
		valueType = k.types[point]
	}
	if k.units != nil {
		units = k.units[point]
	}
	return valueType, units
}

// EndOfRun returns the first point in [from, to) that is of another kind than point from, or to.
func (k *Kinds) EndOfRun(from, to int) int {
	if k.types == nil && k.units == nil {
		return to
	}
	for point := from + 1; point < to; point++ {
		if k.types != nil && k.types[point] != k.types[from] || k.units != nil && k.units[point] != k.units[from] {
			return point
		}
	}
	return to
}

// MixesUnits reports whether a column's readings differ in their units. No summary can stand for such a column.
func (b *Block) MixesUnits(index int) (bool, error) {
	c, err := b.column(index)
	if err != nil {
		return false, err
	}
	return c.fields != nil && c.fields[fieldUnits] != nil, nil
}

// DropSummary takes the statistics out of a column's header.
func (c *Column) DropSummary() { c.summary = nil }
