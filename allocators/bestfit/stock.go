package bestfit

// A stock hands out the indexes of records, from 1. The spare ones are a stack of their own, and
// not a list through the records, so that taking one never waits for a record that is out of the cache.
type stock struct {
	indexes []int // those from taken on are spare
	taken   int
}

func (s *stock) clear() { s.indexes, s.taken = s.indexes[:0], 0 }

func (s *stock) empty() bool { return uint(s.taken) >= uint(len(s.indexes)) }

// grow adds the next index.
func (s *stock) grow() { s.indexes = append(s.indexes, len(s.indexes)+1) }

func (s *stock) take() int {
	at := s.indexes[s.taken]
	s.taken++
	return at
}

func (s *stock) put(at int) {
	s.taken--
	s.indexes[s.taken] = at
}
