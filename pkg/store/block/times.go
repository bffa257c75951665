package block

import (
	"cmp"
	"slices"
	"sort"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// ownersOf returns the event behind each row of a column, or nil if row i is event i.
func (b *Block) ownersOf(index int) []int32 {
	if len(b.shapes) == 1 && b.Columns[index].Count == b.Events {
		return nil
	}
	if b.owners == nil {
		b.owners = make([][]int32, len(b.Columns))
		room := make([]int32, b.Readings)
		for i := range b.Columns {
			b.owners[i], room = room[:0], room[b.Columns[i].Count:]
		}
		for i := range b.Events {
			for _, column := range b.shape(i) {
				b.owners[column] = append(b.owners[column], int32(i))
			}
		}
	}
	return b.owners[index]
}

func owner(owners []int32, row int) int {
	if owners == nil {
		return row
	}
	return int(owners[row])
}

// sharesOrigins reports whether a column's times are just the events' origins.
func (b *Block) sharesOrigins(index int) bool { return !b.ownOrigins && b.ownersOf(index) == nil }

// Times returns the origins of a column's readings, ascending, with equal ones
// in commit order. Callers must not change them.
func (b *Block) Times(index int) ([]int64, error) {
	if b.sharesOrigins(index) {
		return b.Origins(), nil
	}
	c, err := b.column(index)
	if err != nil {
		return nil, err
	}
	if c.times == nil {
		origins, owners := b.Origins(), b.ownersOf(index)
		c.times = c.offsets.slice(nil, 0, c.Count)
		for row := range c.times {
			c.times[row] += origins[owner(owners, row)]
		}
		if b.ownOrigins {
			b.sortTimes(c, owners)
		}
	}
	return c.times, nil
}

func (b *Block) sortTimes(c *column, owners []int32) {
	rising := true
	for row := 1; row < len(c.times) && rising; row++ {
		rising = c.times[row-1] < c.times[row]
	}
	if rising {
		return
	}
	seqs := b.Seqs(0, b.Events)
	c.order = make([]int32, c.Count)
	for row := range c.order {
		c.order[row] = int32(row)
	}
	slices.SortFunc(c.order, func(x, y int32) int {
		if c.times[x] != c.times[y] {
			return cmp.Compare(c.times[x], c.times[y])
		}
		return cmp.Or(cmp.Compare(seqs[owner(owners, int(x))], seqs[owner(owners, int(y))]), cmp.Compare(x, y))
	})
	c.times = arrange(c.times, c.order)
}

// Within returns the stretch of ascending times that lies in span.
func Within(times []int64, span event.Span) (from, to int) {
	from, _ = slices.BinarySearch(times, span.Start)
	return from, from + sort.Search(len(times)-from, func(i int) bool { return times[from+i] > span.End })
}

// arrange returns rows in the given order. A nil order or nil rows change nothing.
func arrange[T any](rows []T, order []int32) []T {
	if order == nil || rows == nil {
		return rows
	}
	arranged := make([]T, len(order))
	for i, row := range order {
		arranged[i] = rows[row]
	}
	return arranged
}

// SeqsOf returns the commit sequence behind each of Times.
func (b *Block) SeqsOf(index int) ([]uint64, error) {
	c, err := b.column(index)
	if err == nil {
		_, err = b.Times(index)
	}
	if err != nil {
		return nil, err
	}
	return arrange(arrange(b.Seqs(0, b.Events), b.ownersOf(index)), c.order), nil
}
