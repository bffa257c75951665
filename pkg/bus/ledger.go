package bus

import (
	"slices"
	"sync"
	"time"
)

const (
	// askedWindow is how many unacknowledged messages we ask a broker to allow.
	askedWindow = 32768

	// A broker may keep a smaller window and not say so. It shows when the same number of messages,
	// leastWindow or more, is twice followed by a stall that ends promptly with our acknowledgement.
	leastWindow  = 8
	windowStall  = 100 * time.Millisecond
	windowPrompt = 60 * time.Millisecond
)

// A ledger lists a session's unacknowledged messages in order of delivery, each with the token by
// which its broker knows it, and watches the broker's window.
type ledger[T any] struct {
	mu       sync.Mutex
	receipts []Receipt // zero for a message that waits only for those before it
	tokens   []T

	small     int // the window, if it seems less than askedWindow
	suspect   int // the count at the last stall that an acknowledgement ended
	stalled   int // the count at the last acknowledgement, if that came during a stall
	lastAdded time.Time
	lastTaken time.Time
}

// add reports whether the window is running out.
func (l *ledger[T]) add(receipt Receipt, token T, now time.Time) (waiting bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.receipts, l.tokens, l.lastAdded = append(l.receipts, receipt), append(l.tokens, token), now
	if l.stalled > 0 {
		if now.Sub(l.lastTaken) > windowPrompt {
			l.stalled = 0
		} else if l.stalled == l.suspect {
			l.small = l.stalled
		}
		l.suspect, l.stalled = l.stalled, 0
	}
	if len(l.tokens) > l.small {
		l.small = 0
	}
	return len(l.tokens) == l.small || len(l.tokens) >= askedWindow/2
}

// take removes and returns the tokens that are due once the receipt is acknowledged.
func (l *ledger[T]) take(upTo Receipt, now time.Time) []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 0
	for n < len(l.receipts) && l.receipts[n] <= upTo {
		n++
	}
	if n == 0 {
		return nil
	}
	if now.Sub(l.lastAdded) >= windowStall && len(l.tokens) >= leastWindow {
		l.stalled, l.lastTaken = len(l.tokens), now
	}
	due := slices.Clone(l.tokens[:n])
	l.receipts, l.tokens = slices.Delete(l.receipts, 0, n), slices.Delete(l.tokens, 0, n)
	return due
}

// roomy reports whether the window is so large that a pause in reading costs no throughput.
func (l *ledger[T]) roomy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.small == 0
}

// deliver hands a message to the handler given to Start, with a receipt for it.
func (l *ledger[T]) deliver(c *Client, m Message, token T, now time.Time) {
	m.Receipt = Receipt(c.receipts.Add(1))
	m.Waiting = l.add(m.Receipt, token, now)
	c.handler(m)
}
