package mock

import (
	"slices"
	"sort"
)

// A shadow holds the history of one allocation: spans in order of offset, with no gap from 0 to the
// end of the last. Accesses reach it in an order that the program allows, so one that has been
// superseded can be forgotten.
type shadow []span

// A span is a range of bytes with one history. It starts where the span before it ends.
type span struct {
	end   int
	write *work   // the last, or nil
	reads []*work // since then, less those that a later one follows; never changed in place
}

// An access is the part of an earlier access that conflicts with a new one.
type access struct {
	work     *work
	write    bool
	from, to int
}

// A viewer is the host's clock or a piece of work.
type viewer interface {
	// follows reports whether w is certain to have finished first.
	follows(w *work) bool
}

func (c clock) follows(w *work) bool { return c.at(w.timeline) >= w.tick }

func (w *work) follows(other *work) bool {
	return other.timeline == w.timeline || w.after.follows(other)
}

// find returns the index of the span that holds off, and where that span starts.
func (s shadow) find(off int) (i, start int) {
	if i = sort.Search(len(s), func(i int) bool { return s[i].end > off }); i > 0 {
		start = s[i-1].end
	}
	return i, start
}

// conflict returns an earlier access to the range that v does not follow, unless both only read.
func (s shadow) conflict(from, to int, write bool, v viewer) (access, bool) {
	for i, _ := s.find(from); i < len(s) && from < to; i++ {
		end := min(to, s[i].end)
		if w := s[i].write; w != nil && !v.follows(w) {
			return access{w, true, from, end}, true
		}
		for _, r := range s[i].reads {
			if write && !v.follows(r) {
				return access{r, false, from, end}, true
			}
		}
		from = end
	}
	return access{}, false
}

func (s *shadow) record(from, to int, write bool, w *work) {
	i := s.cut(from)
	j := s.cut(to)
	if write {
		*s = slices.Replace(*s, i, j, span{end: to, write: w})
		return
	}
	only := []*work{w}
	for k := i; k < j; k++ {
		reads := only
		for _, r := range (*s)[k].reads {
			if !w.follows(r) {
				reads = append(reads, r)
			}
		}
		(*s)[k].reads = reads
	}
}

// cut makes a span start at off, and returns its index.
func (s *shadow) cut(off int) int {
	i, start := s.find(off)
	if start == off {
		return i
	}
	var first span
	if i < len(*s) {
		first = (*s)[i]
	}
	first.end = off
	*s = slices.Insert(*s, i, first)
	return i + 1
}
