package defect

import (
	"encoding/binary"
	"math/bits"

	"github.com/allocheck/allocheck/props"
)

// slabsWith returns the slab heap with the method that D replaces.
func slabsWith[D interface {
	~struct{ *slabs }
	slabsMethods
}]() Allocator {
	return slabsAllocator(func(s *slabs) slabsMethods { return D{s} })
}

func init() {
	racy := func(d Defect) Defect {
		d.Racy = true
		return d
	}
	anyDamage := []props.Rule{props.RuleOverlap, props.RuleContent, props.RulePanic, props.RuleAlignment}
	register(slabsAllocator(func(s *slabs) slabsMethods { return s }).base("slabs"),
		slabsWith[classOffByOne]().defect("class-boundary", 2, "a size one past a class goes into that class", anyDamage...),
		slabsWith[refillOverruns]().defect("slab-overrun", 4, "cutting a slab links one cell more than it holds", anyDamage...),
		slabsWith[linkTooWide]().defect("link-tramples-neighbour", 3, "Free writes two links into a cell that has room for one", props.RuleContent, props.RulePanic, props.RuleOverlap),
		racy(slabsWith[pushUnlocked]().defect("racing-frees", 1, "Free reads the head of the list before it takes the lock", anyDamage...)),
		racy(slabsWith[popUnlocked]().defect("racing-allocs", 1, "Alloc holds the lock to refill, but not to take the cell", anyDamage...)),
	)
}

type classOffByOne struct{ *slabs }

func (classOffByOne) class(size int) int { return bits.Len(uint(max(size-2, 0)) / slabLeast) }

type refillOverruns struct{ *slabs }

func (s refillOverruns) refill(class int) bool {
	if s.top == len(s.memory) {
		return false
	}
	for cell := min(s.top+slabSize, len(s.memory)-slabLeast<<class); cell >= s.top; cell -= slabLeast << class {
		s.link(class, cell)
	}
	s.top += slabSize
	return true
}

type linkTooWide struct{ *slabs }

func (s linkTooWide) push(class, cell int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link(class, cell)
	binary.LittleEndian.PutUint64(s.memory[cell+8:], 0) // a link back, for a doubly linked list
}

type pushUnlocked struct{ *slabs }

func (s pushUnlocked) push(class, cell int) {
	binary.LittleEndian.PutUint32(s.memory[cell:], s.heads[class])
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heads[class] = uint32(cell + 1)
}

type popUnlocked struct{ *slabs }

func (s popUnlocked) pop(class int) (int, bool) {
	s.mu.Lock()
	ok := s.heads[class] != 0 || s.refill(class)
	s.mu.Unlock()
	if !ok {
		return 0, false
	}
	return s.unlink(class), true
}
