package client

import (
	"net/http"
	"strconv"
	"time"
)

// RetryAfter returns the pause that an answer asks for, and whether it asks for one.
func RetryAfter(answer http.Header) (time.Duration, bool) {
	after := answer.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	at, err := http.ParseTime(after)
	if err != nil {
		return 0, false
	}
	// The server's own clock is the one to go by: a gateway's may be wrong.
	now, err := http.ParseTime(answer.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), 0), true
}
