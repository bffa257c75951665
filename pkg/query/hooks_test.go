package query

// LimitRanked lowers the limit that percentiles are checked against before a query runs.
func (e *Engine) LimitRanked(most int64) { e.mostRanked = most }

// CountBlocksRead counts the blocks whose readings some work reads as numbers.
func (e *Engine) CountBlocksRead(work func()) (count int) {
	turns := e.gate.turns
	defer func() { e.gate.turns = turns }()
	e.gate.turns = make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return count
		case <-e.gate.turns:
			count++
			e.gate.turns <- struct{}{}
		}
	}
}
