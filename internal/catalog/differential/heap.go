package differential

import (
	"bytes"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/props"
)

// Heap runs every call through all the pairs, and breaks the rule "model" as soon as one differs
// from its model, or holds other bytes in a block than the leader does.
//
// The harness sees the leader alone: it aims at the leader's holes, and fills and checks the leader's
// blocks. The followers get a copy of each block's bytes. One that refuses a block goes without it.
func Heap(leader *Pair, followers ...*Pair) props.Heap {
	l := &lockstep{pairs: append([]*Pair{leader}, followers...), index: map[*byte]int{}}
	return props.Heap{
		Alloc:        func(size int) ([]byte, error) { return l.alloc(size, 0) },
		AllocAligned: l.alloc, Realloc: l.realloc, Free: l.free, Reset: l.reset, Validate: l.validate,
		Memory: leader.memory,
	}
}

// A lockstep is the state behind Heap.
type lockstep struct {
	pairs  []*Pair
	live   []copies
	index  map[*byte]int // into live, by the first byte of the leader's block
	newest copies        // the block that the harness has filled since the last call, if any
}

// copies are one block in each pair, the leader first. An element is empty where a pair has none.
type copies []Block

func (l *lockstep) alloc(size, align int) ([]byte, error) {
	l.copyNewest()
	defer l.compareAll()
	c := make(copies, len(l.pairs))
	var err error
	for i := len(c) - 1; i >= 0; i-- { // so that the error is the leader's
		c[i], err = l.pairs[i].Alloc(size, align)
	}
	if err != nil || size == 0 {
		l.freeCopies(c)
		return nil, err
	}
	return l.addLive(c), nil
}

func (l *lockstep) realloc(b []byte, size int) ([]byte, error) {
	if len(b) == 0 {
		return l.alloc(size, 0)
	}
	l.copyNewest()
	defer l.compareAll()
	c := l.removeLive(b)
	leading, err := l.pairs[0].Realloc(c[0], size)
	if err != nil {
		l.addLive(c)
		return nil, err
	}
	c[0] = leading
	for i := 1; i < len(c); i++ {
		if len(c[i].Bytes) == 0 {
			continue
		}
		old := c[i]
		if c[i], err = l.pairs[i].Realloc(old, size); err != nil {
			_ = l.pairs[i].Free(old) // compareAll reports an error
		}
	}
	if size == 0 {
		return nil, nil
	}
	l.checkContents(c, min(len(b), size))
	return l.addLive(c), nil
}

func (l *lockstep) free(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	l.copyNewest()
	defer l.compareAll()
	l.freeCopies(l.removeLive(b))
	return nil
}

func (l *lockstep) reset() {
	l.copyNewest()
	defer l.compareAll()
	l.checkAllContents()
	for _, p := range l.pairs {
		p.Reset()
	}
	l.live = nil
	clear(l.index)
}

func (l *lockstep) validate() error {
	l.copyNewest()
	l.checkAllContents()
	for _, p := range l.pairs {
		if err := p.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lockstep) freeCopies(c copies) {
	for i, b := range c {
		if len(b.Bytes) > 0 {
			_ = l.pairs[i].Free(b) // compareAll reports an error
		}
	}
}

func (l *lockstep) addLive(c copies) []byte {
	l.index[&c[0].Bytes[0]] = len(l.live)
	l.live, l.newest = append(l.live, c), c
	return c[0].Bytes
}

// removeLive checks a block's contents, and removes it from the live ones.
func (l *lockstep) removeLive(b []byte) copies {
	i, last := l.index[&b[0]], len(l.live)-1
	c := l.live[i]
	l.checkContents(c, len(b))
	l.live[i] = l.live[last]
	l.index[&l.live[i][0].Bytes[0]] = i
	l.live = l.live[:last]
	delete(l.index, &b[0])
	return c
}

// copyNewest gives the followers the bytes that the harness has written since the last call.
func (l *lockstep) copyNewest() {
	for _, b := range l.newest {
		copy(b.Bytes, l.newest[0].Bytes)
	}
	l.newest = nil
}

func (l *lockstep) compareAll() {
	for _, p := range l.pairs {
		if err := p.Compare(); err != nil {
			panic(commondef.RuleModel.Broke("%v", err))
		}
	}
}

func (l *lockstep) checkAllContents() {
	for _, c := range l.live {
		l.checkContents(c, len(c[0].Bytes))
	}
}

func (l *lockstep) checkContents(c copies, size int) {
	for i, b := range c {
		if len(b.Bytes) > 0 && !bytes.Equal(b.Bytes[:size], c[0].Bytes[:size]) {
			panic(commondef.RuleModel.Broke("the block that %s has at %d holds other bytes than the one that %s has at %d",
				l.pairs[i].name, b.offset, l.pairs[0].name, c[0].offset))
		}
	}
}
