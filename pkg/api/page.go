package api

import (
	"math"
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/query"
)

const defaultLimit = 20

// limit reads the most rows that the caller wants, where -1 stands for most.
func (p *params) limit(most int) int {
	limit := int(p.int("limit", int64(min(defaultLimit, most)), -1, int64(most)))
	if limit < 0 {
		return most
	}
	return limit
}

// page reads offset, limit, order and cursor.
func (p *params) page(mostRows int) query.Page {
	offset := p.int("offset", 0, -1, math.MaxInt64)
	return query.Page{
		Offset:    max(offset, 0),
		SkipCount: offset < 0,
		Limit:     p.limit(mostRows),
		Ascending: p.choice("order", "asc", "desc") == "asc",
		After:     p.Get("cursor"),
	}
}

// sendPage answers with a page of rows under the given name.
func sendPage[T any](w http.ResponseWriter, name string, page query.Page, result query.Result[T], row func([]byte, T) []byte) error {
	if page.Offset > result.Total && page.Limit > 0 {
		return pastTheEnd(page.Offset, result.Total)
	}
	b := newBody(http.StatusOK).int("totalCount", result.Total)
	if result.Next != "" {
		b.text("next", result.Next)
	}
	return b.sendList(w, name, len(result.Items), func(dst []byte, i int) []byte { return row(dst, result.Items[i]) })
}

func pastTheEnd(offset, total int64) error {
	return Errorf(http.StatusRequestedRangeNotSatisfiable, "offset %d is past the total of %d", offset, total)
}
