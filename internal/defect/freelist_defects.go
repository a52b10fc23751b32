package defect

import (
	"slices"

	"github.com/allocheck/allocheck/props"
)

// listWith returns the free list with the method that D replaces.
func listWith[D interface {
	~struct{ *freeList }
	listMethods
}]() Allocator {
	return listAllocator(func(l *freeList) listMethods { return D{l} })
}

func init() {
	register(listAllocator(func(l *freeList) listMethods { return l }).base("free list"),
		listWith[reallocOverlap]().defect("realloc-overlap", 3, "a block grows in place whenever a hole follows it, even one that is too small", props.RuleOverlap),
		listWith[noMergeBefore]().defect("merge-before-missed", 4, "a freed block is not merged with the hole before it", props.RuleFit, props.RuleRecovers).longer(props.RuleRecovers, 6),
		listWith[noMergeLast]().defect("merge-after-missed", 3, "a freed block is not merged with the hole after it, if that is the last one", props.RuleFit, props.RuleRecovers).longer(props.RuleRecovers, 4),
		listWith[exactFitRefused]().defect("exact-fit-refused", 1, "a hole of exactly the size is passed over", props.RuleFit),
		listWith[paddingIgnored]().defect("padding-not-counted", 2, "a hole is judged to fit before the block is aligned in it", props.RuleOverlap, props.RulePanic).longer(props.RuleOverlap, 3),
		listWith[paddingLeaked]().defect("padding-leaked", 3, "the padding before an aligned block is never a hole again", props.RuleFit, props.RuleRecovers).longer(props.RuleRecovers, 6),
		listWith[roundingWraps]().defect("rounding-wraps", 1, "the size is rounded up before it is checked, and wraps", props.RulePanic),
		listWith[moveLosesAlign]().defect("realloc-loses-alignment", 3, "a moving realloc forgets the block's alignment", props.RuleAlignment),
		listWith[moveCopiesWords]().defect("realloc-drops-tail", 3, "a moving realloc copies whole words, and drops the last few bytes", props.RuleContent),
		listWith[moveFreesFirst]().defect("refused-realloc-frees", 4, "realloc frees the old block first, so a refusal loses it", props.RuleOverlap, props.RuleFree, props.RuleFit, props.RulePanic),
		listWith[shrinkUncounted]().defect("shrink-uncounted", 3, "shrinking a block leaves the count of used bytes as it was", props.RuleValidate),
		listWith[capUnclipped]().defect("capacity-unclipped", 2, "slices keep the capacity of the whole region", props.RuleOverlap),
		listWith[lookupTrusts]().defect("double-free-accepted", 3, "Free takes the size from the slice, and never asks whether the block is live", props.RuleBadFree),
		listWith[insertWhenFull]().defect("free-when-full", 3, "a block freed while there is no hole at all is dropped", props.RuleFit, props.RuleRecovers),
		listWith[resetKeepsHoles]().defect("reset-keeps-holes", 5, "Reset rewrites the first hole and leaves the others listed", props.RuleOverlap, props.RuleFit, props.RuleRecovers).longer(props.RuleRecovers, 9),
	)
}

type reallocOverlap struct{ *freeList }

func (l reallocOverlap) grow(block span, room int) bool {
	i, follows := l.search(block.end())
	if !follows || block.start+room > len(l.memory) {
		return false
	}
	l.extend(block, i, room)
	return true
}

type noMergeBefore struct{ *freeList }

func (l noMergeBefore) mergeBefore(i int) {
	if i > 0 && l.holes[i-1].start == l.holes[i].end() {
		l.mergeAfter(i - 1)
	}
}

type noMergeLast struct{ *freeList }

func (l noMergeLast) mergeAfter(i int) {
	if i+1 < len(l.holes)-1 {
		l.freeList.mergeAfter(i)
	}
}

type exactFitRefused struct{ *freeList }

func (exactFitRefused) fits(hole span, start, room int) bool { return room < hole.end()-start }

type paddingIgnored struct{ *freeList }

func (paddingIgnored) fits(hole span, _, room int) bool { return room <= hole.size }

type paddingLeaked struct{ *freeList }

func (l paddingLeaked) carve(i int, taken span) {
	if l.holes[i] = (span{taken.end(), l.holes[i].end() - taken.end()}); l.holes[i].size == 0 {
		l.holes = slices.Delete(l.holes, i, i+1)
	}
}

type roundingWraps struct{ *freeList }

func (l roundingWraps) room(size int) (int, bool) {
	room := roundUp(size, listGranule)
	return room, room <= len(l.memory)
}

type moveLosesAlign struct{ *freeList }

func (l moveLosesAlign) move(b []byte, _ span, size int) ([]byte, error) {
	moved, err := l.alloc(size, listGranule)
	if err != nil {
		return nil, err
	}
	copy(moved, b)
	return moved, l.free(b)
}

type moveCopiesWords struct{ *freeList }

func (l moveCopiesWords) move(b []byte, block span, size int) ([]byte, error) {
	moved, err := l.alloc(size, l.blocks[block.start].align)
	if err != nil {
		return nil, err
	}
	copy(moved, b[:len(b)/8*8])
	return moved, l.free(b)
}

type moveFreesFirst struct{ *freeList }

func (l moveFreesFirst) move(b []byte, block span, size int) ([]byte, error) {
	align := l.blocks[block.start].align
	if err := l.free(b); err != nil {
		return nil, err
	}
	moved, err := l.alloc(size, align)
	copy(moved, b)
	return moved, err
}

type shrinkUncounted struct{ *freeList }

func (l shrinkUncounted) shrink(block span, room int) {
	l.resize(block, room)
	l.mergeAfter(l.insert(span{block.start + room, block.size - room}))
}

type capUnclipped struct{ *freeList }

func (l capUnclipped) slice(start, size int) []byte { return l.memory[start : start+size] }

type lookupTrusts struct{ *freeList }

func (l lookupTrusts) lookup(b []byte) (span, bool) { return span{l.startOf(b), cap(b)}, true }

type insertWhenFull struct{ *freeList }

func (l insertWhenFull) insert(hole span) int {
	for i, h := range l.holes {
		switch {
		case h.start > hole.start:
			l.holes = slices.Insert(l.holes, i, hole)
			return i
		case i == len(l.holes)-1:
			l.holes = append(l.holes, hole)
			return i + 1
		}
	}
	return 0
}

type resetKeepsHoles struct{ *freeList }

func (l resetKeepsHoles) reset() {
	if len(l.holes) == 0 {
		l.holes = append(l.holes, span{})
	}
	l.holes[0], l.used = span{0, len(l.memory)}, 0
	clear(l.blocks)
}
