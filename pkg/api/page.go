package api

import (
	"net/http"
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

func pastTheEnd(offset, total int64) error {
	return Errorf(http.StatusRequestedRangeNotSatisfiable, "offset %d is past the total of %d", offset, total)
}
