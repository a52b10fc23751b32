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
	t := &team{pairs: append([]*Pair{leader}, followers...), index: map[*byte]int{}}
	return props.Heap{
		Alloc:        func(size int) ([]byte, error) { return t.alloc(size, 0) },
		AllocAligned: t.alloc, Realloc: t.realloc, Free: t.free, Reset: t.reset, Validate: t.validate,
		Memory: leader.memory,
	}
}

type team struct {
	pairs  []*Pair
	live   []copies
	index  map[*byte]int // into live, by the first byte of the leader's block
	newest copies        // the block that the harness has filled since the last call, if any
}

// copies are one block in each pair, the leader first. It is empty where a pair has none.
type copies []Block

func (t *team) alloc(size, align int) ([]byte, error) {
	t.mirror()
	defer t.compare()
	c := make(copies, len(t.pairs))
	var err error
	for i := len(c) - 1; i >= 0; i-- { // so that the error is the leader's
		c[i], err = t.pairs[i].Alloc(size, align)
	}
	if err != nil || size == 0 {
		t.release(c)
		return nil, err
	}
	return t.enter(c), nil
}

func (t *team) realloc(b []byte, size int) ([]byte, error) {
	if len(b) == 0 {
		return t.alloc(size, 0)
	}
	t.mirror()
	defer t.compare()
	c := t.take(b)
	leading, err := t.pairs[0].Realloc(c[0], size)
	if err != nil {
		t.enter(c)
		return nil, err
	}
	c[0] = leading
	for i := 1; i < len(c); i++ {
		if len(c[i].Bytes) == 0 {
			continue
		}
		old := c[i]
		if c[i], err = t.pairs[i].Realloc(old, size); err != nil {
			_ = t.pairs[i].Free(old) // compare reports an error
		}
	}
	if size == 0 {
		return nil, nil
	}
	t.checkContents(c, min(len(b), size))
	return t.enter(c), nil
}

func (t *team) free(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	t.mirror()
	defer t.compare()
	t.release(t.take(b))
	return nil
}

func (t *team) reset() {
	t.mirror()
	defer t.compare()
	t.checkAllContents()
	for _, p := range t.pairs {
		p.Reset()
	}
	t.live = nil
	clear(t.index)
}

func (t *team) validate() error {
	t.mirror()
	t.checkAllContents()
	for _, p := range t.pairs {
		if err := p.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (t *team) release(c copies) {
	for i, b := range c {
		if len(b.Bytes) > 0 {
			_ = t.pairs[i].Free(b) // compare reports an error
		}
	}
}

func (t *team) enter(c copies) []byte {
	t.index[&c[0].Bytes[0]] = len(t.live)
	t.live, t.newest = append(t.live, c), c
	return c[0].Bytes
}

// take checks a block's contents, and strikes it from the live ones.
func (t *team) take(b []byte) copies {
	i, last := t.index[&b[0]], len(t.live)-1
	c := t.live[i]
	t.checkContents(c, len(b))
	t.live[i] = t.live[last]
	t.index[&t.live[i][0].Bytes[0]] = i
	t.live = t.live[:last]
	delete(t.index, &b[0])
	return c
}

func (t *team) mirror() {
	for _, b := range t.newest {
		copy(b.Bytes, t.newest[0].Bytes)
	}
	t.newest = nil
}

func (t *team) compare() {
	for _, p := range t.pairs {
		if err := p.Compare(); err != nil {
			panic(commondef.RuleModel.Broke("%v", err))
		}
	}
}

func (t *team) checkAllContents() {
	for _, c := range t.live {
		t.checkContents(c, len(c[0].Bytes))
	}
}

func (t *team) checkContents(c copies, size int) {
	for i, b := range c {
		if len(b.Bytes) > 0 && !bytes.Equal(b.Bytes[:size], c[0].Bytes[:size]) {
			panic(commondef.RuleModel.Broke("the block that %s has at %d holds other bytes than the one that %s has at %d",
				t.pairs[i].name, b.offset, t.pairs[0].name, c[0].offset))
		}
	}
}
