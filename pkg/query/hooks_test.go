package query

// LimitRanked lowers the limit that percentiles are checked against before a query runs.
func (e *Engine) LimitRanked(most int64) { e.mostRanked = most }
