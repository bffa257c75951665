package catchup

// history says where core-data's history lies in the store. It arrives among live events, and is older than they are.
type history struct {
	// Before is the time of our first start.
	Before int64 `json:"before"`
	// Through is the commit sequence by which all that has been fetched of it was stored, or 0.
	Through uint64 `json:"through"`
}

// History returns the time before which core-data's history lies, and the sequence up to which it was stored.
func (j *Journal) History() (before int64, through uint64) {
	j.lock.Lock()
	defer j.lock.Unlock()
	return j.history.Before, j.history.Through
}

// noteHistory takes in that more of the history has been stored. It is saved with the stretch.
func (j *Journal) noteHistory(s *stretch) {
	stored := history{Before: s.End, Through: j.path.Store.LastSeq()}
	j.lock.Lock()
	defer j.lock.Unlock()
	j.history = stored
}
