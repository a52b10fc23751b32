package blocks

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A cell is a place for one block in a race.
type cell struct {
	slot        slot
	live        bool
	fresh       bool // nothing has read or written its block yet
	size, align uint64
	kept        uint64 // the leading bytes that hold the pattern
	salt        uint32
	named       bool // AllocAt granted it, so it lies at start
	start       uint64
}

// A roundStyle says what calls the workers make in a round.
type roundStyle uint8

const (
	filling  roundStyle = iota // an alloc for each empty cell
	emptying                   // a free for each live cell
	mixing                     // allocs, reallocs and frees on random cells
	churning                   // as mixing, without reallocs and on a few cells, so that the same memory is reused
)

// A worker is one goroutine in one round.
type worker struct {
	*race
	rand         rng.Rand
	own          []cell // this round, only this worker uses them
	calls        int
	errorsJudged int
	violation    *machine.Violation
}

func (w *worker) run(style roundStyle) {
	calls, span := len(w.own), len(w.own)
	if style >= mixing {
		calls = callsPerRound
	}
	if style == churning {
		span = min(span, 1+w.rand.Intn(3))
	}
	w.barrier.Wait()
	for i := 0; i < calls && w.violation == nil && (i == 0 || style == emptying || !w.timeUp.Load()); i++ {
		c := &w.own[i%span]
		if style >= mixing {
			c = &w.own[w.rand.Intn(span)]
		}
		switch {
		case !c.live && style != emptying && w.canAllocAt && w.rand.OneIn(2):
			w.allocNamedCell(c, i)
		case !c.live && style != emptying:
			w.violation = w.allocCell(c)
		case !c.live || style == filling:
		case style == mixing && (w.canRealloc || w.canReallocAligned) && w.rand.OneIn(3):
			w.violation = w.reallocCell(c)
		default:
			w.violation = w.freeCell(c)
		}
		if i%8 == 7 {
			w.env.Heartbeat()
		}
	}
}

func (w *worker) drawSize() uint64 {
	if w.uniform {
		return w.largest
	}
	return 1 + w.rand.Below(w.largest)
}

func (w *worker) drawAlign() uint64 { return min(1<<w.rand.Intn(9), w.p.MaxAlign) }

func (w *worker) allocCell(c *cell) *machine.Violation {
	size, align := w.drawSize(), uint64(0)
	if w.canAlign && !w.uniform && w.rand.OneIn(4) {
		align = w.drawAlign()
	}
	w.calls++
	if err := w.driver.alloc(c.slot, size, align); err != nil {
		return w.refusedCell(size, align, err)
	}
	*c = cell{slot: c.slot, live: true, fresh: true, size: size, align: align}
	return w.checkHeapBlock(c, true)
}

// allocNamedCell makes a worker's nth call. All the workers go through the same offsets, so that they ask
// for one at the same time. Any of them may be refused.
func (w *worker) allocNamedCell(c *cell, nth int) {
	size := w.drawSize()
	start := w.onGrid((uint64(nth%cellsPerWorker)*w.p.need(w.largest) + w.p.Overhead) % w.size)
	w.calls++
	if w.allocAt(c.slot, w.base+start, size) == nil {
		*c = cell{slot: c.slot, live: true, fresh: true, size: size, named: true, start: start}
	}
}

func (w *worker) reallocCell(c *cell) *machine.Violation {
	if v := w.checkHeapBlock(c, false); v != nil {
		return v
	}
	size, align := 1+w.rand.Below(w.largest), uint64(0)
	if w.canReallocAligned && (!w.canRealloc || w.rand.OneIn(2)) {
		align = w.drawAlign()
	}
	w.calls++
	if err := w.driver.realloc(c.slot, size, align); err != nil {
		return w.refusedCell(size, cmp.Or(align, c.align), err)
	}
	c.size, c.kept, c.fresh, c.named = size, min(c.kept, size), false, false
	if align != 0 || !w.p.ReallocKeepsAlign {
		c.align = align
	}
	return w.checkHeapBlock(c, true)
}

func (w *worker) freeCell(c *cell) *machine.Violation {
	if v := w.checkHeapBlock(c, false); v != nil {
		return v
	}
	w.calls++
	if err := w.driver.free(c.slot); err != nil {
		return blockdef.RuleFree.Broke("in a race, Free rejected a live block of %d bytes: %v", c.size, err)
	}
	c.live = false
	w.forget(c.slot)
	return nil
}

func (w *worker) refusedCell(size, align uint64, err error) *machine.Violation {
	if w.owesFull(size, align) {
		w.errorsJudged++
		return w.judgeError("in a race, ", size, err)
	}
	if w.p.Bounded {
		return nil
	}
	return w.env.UnlessIgnored(blockdef.RuleRefusal.Broke("in a race, a request for %d bytes was refused: %v", size, err))
}

// checkHeapBlock checks a Heap's block, and fills it anew if asked. Offset and Bytes may not be called
// beside other calls, so ranges wait for the end of the round.
func (w *worker) checkHeapBlock(c *cell, refill bool) *machine.Violation {
	if !w.heap {
		return nil
	}
	at, bytes := w.locate(c.slot)
	switch start := at - w.base; {
	case uint64(len(bytes)) < c.size:
		return blockdef.RuleShort.Broke("in a race, a block has %d bytes, where %d were asked for", len(bytes), c.size)
	case start > w.size || c.size > w.size-start:
		return blockdef.RuleBounds.Broke("in a race, the block %s does not lie inside Memory", w.span(start, start+c.size))
	case !refill:
		return w.checkKept(c, bytes)
	}
	return w.checkAndFill(c, bytes, uint32(w.rand.Uint64()))
}

// checkAndFill checks what a cell's block should hold, and fills it with a new salt.
func (r *race) checkAndFill(c *cell, bytes []byte, salt uint32) *machine.Violation {
	bytes = bytes[:c.size]
	if c.fresh && r.p.Zeroed && slices.Max(bytes) != 0 {
		if v := r.env.UnlessIgnored(blockdef.RuleZeroed.Broke("in a race, a new block of %d bytes is not zero", c.size).Under(blockdef.PromiseZeroed)); v != nil {
			return v
		}
	}
	if v := r.checkKept(c, bytes); v != nil {
		return v
	}
	c.fresh, c.kept, c.salt = false, c.size, salt
	fill(bytes, salt, 0, len(bytes))
	return nil
}

func (*race) checkKept(c *cell, bytes []byte) *machine.Violation {
	if bad := mismatch(bytes, c.salt, 0, int(c.kept)); bad >= 0 {
		return blockdef.RuleContent.Broke("in a race, something changed byte %d of a block of %d bytes", bad, c.size)
	}
	return nil
}
