package event

// Summary describes a stretch of one series. Only Skipped has a meaning
// while Count is 0.
type Summary struct {
	Count           int64 // readings that have a number
	Skipped         int64 // readings that have none; see Reading.Number
	Min, Max, Sum   Number
	First, Last     Number
	FirstAt, LastAt int64
}

// Merge adds o to s. On equal origins, o counts as the later one.
func (s *Summary) Merge(o Summary) {
	skipped := s.Skipped + o.Skipped
	switch {
	case s.Count == 0:
		*s = o
	case o.Count > 0:
		s.Count += o.Count
		s.Sum = s.Sum.Add(o.Sum)
		if o.Min.Compare(s.Min) < 0 {
			s.Min = o.Min
		}
		if o.Max.Compare(s.Max) > 0 {
			s.Max = o.Max
		}
		if o.FirstAt < s.FirstAt {
			s.First, s.FirstAt = o.First, o.FirstAt
		}
		if o.LastAt >= s.LastAt {
			s.Last, s.LastAt = o.Last, o.LastAt
		}
	}
	s.Skipped = skipped
}
