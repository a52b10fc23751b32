package blocks

import (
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
}

type roundStyle uint8

const (
	filling roundStyle = iota
	emptying
	mixing
	churning // a few cells, so that the same memory goes round
)

// A racer is one goroutine in one round.
type racer struct {
	*race
	dice      rng.Rand
	own       []cell
	calls     int
	violation *machine.Violation
}

func (w *racer) run(style roundStyle) {
	calls, span := len(w.own), len(w.own)
	if style >= mixing {
		calls = callsPerRound
	}
	if style == churning {
		span = min(span, 1+w.dice.Intn(3))
	}
	w.gate.Wait()
	for i := 0; i < calls && w.violation == nil; i++ {
		c := &w.own[i%span]
		if style >= mixing {
			c = &w.own[w.dice.Intn(span)]
		}
		switch {
		case !c.live && style != emptying:
			w.violation = w.allocCell(c)
		case !c.live || style == filling:
		case style == mixing && w.canRealloc && w.dice.OneIn(3):
			w.violation = w.reallocCell(c)
		default:
			w.violation = w.freeCell(c)
		}
		if i%8 == 7 {
			w.env.Heartbeat()
		}
	}
}

func (w *racer) drawSize() uint64 {
	if w.uniform {
		return w.largest
	}
	return 1 + w.dice.Below(w.largest)
}

func (w *racer) allocCell(c *cell) *machine.Violation {
	size, align := w.drawSize(), uint64(0)
	if w.canAlign && !w.uniform && w.dice.OneIn(4) {
		align = min(1<<w.dice.Intn(9), w.p.MaxAlign)
	}
	w.calls++
	if err := w.driver.alloc(c.slot, size, align); err != nil {
		return w.refusedCell(size, err)
	}
	*c = cell{slot: c.slot, live: true, fresh: true, size: size, align: align}
	return w.touch(c, true)
}

func (w *racer) reallocCell(c *cell) *machine.Violation {
	if v := w.touch(c, false); v != nil {
		return v
	}
	size := 1 + w.dice.Below(w.largest)
	w.calls++
	if err := w.driver.realloc(c.slot, size); err != nil {
		return w.refusedCell(size, err)
	}
	c.size, c.kept, c.fresh = size, min(c.kept, size), false
	if !w.p.ReallocKeepsAlign {
		c.align = 0
	}
	return w.touch(c, true)
}

func (w *racer) freeCell(c *cell) *machine.Violation {
	if v := w.touch(c, false); v != nil {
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

func (w *racer) refusedCell(size uint64, err error) *machine.Violation {
	if w.p.Bounded {
		return nil
	}
	return w.soft(blockdef.RuleRefusal.Broke("in a race, a request for %d bytes was refused: %v", size, err))
}

// touch checks a Heap's block, and paints it anew if asked. Offset and Bytes may not be called
// beside other calls, so ranges wait for the end of the round.
func (w *racer) touch(c *cell, repaint bool) *machine.Violation {
	if !w.heap {
		return nil
	}
	at, bytes := w.locate(c.slot)
	switch start := at - w.base; {
	case uint64(len(bytes)) < c.size:
		return blockdef.RuleShort.Broke("in a race, a block has %d bytes, where %d were asked for", len(bytes), c.size)
	case start > w.size || c.size > w.size-start:
		return blockdef.RuleBounds.Broke("in a race, the block %s does not lie inside Memory", w.span(start, start+c.size))
	case !repaint:
		return w.checkKept(c, bytes)
	}
	return w.handle(c, bytes, uint32(w.dice.Uint64()))
}

// handle checks what a cell's block should hold, and paints it with a new salt.
func (r *race) handle(c *cell, bytes []byte, salt uint32) *machine.Violation {
	bytes = bytes[:c.size]
	if c.fresh && r.p.Zeroed && slices.Max(bytes) != 0 {
		if v := r.soft(blockdef.RuleZeroed.Broke("in a race, a new block of %d bytes is not zero", c.size).Under(blockdef.PromiseZeroed)); v != nil {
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
