package block

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// These write and read whole vectors, for records other than blocks. A vector
// must not be empty, and what is read counts only if the reader has no error.

// AppendInts writes a vector of integers.
func AppendInts(dst []byte, values []int64) []byte { return appendInts(dst, values) }

// ReadInts reads what AppendInts wrote.
func ReadInts(r *record.Reader, length int) []int64 { return takeInts(nil, r, length) }

// AppendNumbers writes a vector of sums, which may shed the rounding error of their additions.
func AppendNumbers(dst []byte, sums []event.Number) []byte { return appendNumbers(dst, sums, true) }

// ReadNumbers reads what AppendNumbers wrote.
func ReadNumbers(r *record.Reader, length int) []event.Number {
	var column numberColumn
	column.read(r, length, false)
	if r.Err() != nil {
		return nil
	}
	numbers := make([]event.Number, length)
	for i := range numbers {
		numbers[i] = column.at(i)
	}
	return numbers
}
