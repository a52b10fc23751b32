package blocks

import "github.com/allocheck/allocheck/internal/script"

// A block is what the machine knows of one granted request.
type block struct {
	name   script.Name // 0 for one that a race made
	size   uint64      // as requested
	length uint64      // the bytes that the caller may use; 0 for a block with no address
	align  uint64      // as AllocAligned was asked, or 0
	salt   uint32      // chooses its pattern
	older  slot
	newer  slot
	index  int32 // in roster.live, or one of these
}

const (
	absent    = -1
	justFreed = -2 // it keeps its slot until the next request, so that it can be freed again
)

// A roster holds the live blocks by name, by age, and in a row to draw from. blocks[0] closes the
// ring of ages: its newer is the oldest block, and its older the newest.
type roster struct {
	blocks []block
	live   []slot
	byName []slot
	unused []slot
}

func (r *roster) clearRoster() {
	r.blocks = append(r.blocks[:0], block{}, block{}) // the ring, and the layout's head
	r.live, r.byName, r.unused = r.live[:0], r.byName[:0], r.unused[:0]
}

func (r *roster) oldest() slot { return r.blocks[0].newer }
func (r *roster) newest() slot { return r.blocks[0].older }

// named returns the slot that has a name, or 0.
func (r *roster) named(name script.Name) slot {
	if uint64(name) < uint64(len(r.byName)) {
		return r.byName[name]
	}
	return 0
}

// take returns an unused slot.
func (r *roster) take() slot {
	if last := len(r.unused) - 1; last >= 0 {
		s := r.unused[last]
		r.unused = r.unused[:last]
		return s
	}
	r.blocks = append(r.blocks, block{index: absent})
	return slot(len(r.blocks) - 1)
}

// enrol makes a slot the newest live block.
func (r *roster) enrol(s slot) {
	b := &r.blocks[s]
	b.index, b.older, b.newer = int32(len(r.live)), r.newest(), 0
	r.blocks[b.older].newer, r.blocks[0].older = s, s
	r.live = append(r.live, s)
	if b.name == 0 {
		return
	}
	for int(b.name) >= len(r.byName) {
		r.byName = append(r.byName, 0)
	}
	r.byName[b.name] = s
}

// strike ends a block's life. It keeps its name and slot.
func (r *roster) strike(s slot) {
	b := &r.blocks[s]
	r.blocks[b.older].newer, r.blocks[b.newer].older = b.newer, b.older
	last := r.live[len(r.live)-1]
	r.live[b.index], r.blocks[last].index = last, b.index
	r.live, b.index = r.live[:len(r.live)-1], justFreed
}

// giveBack frees the name and slot of a block that is not live.
func (r *roster) giveBack(s slot) {
	if name := r.blocks[s].name; r.named(name) == s {
		r.byName[name] = 0
	}
	r.blocks[s] = block{index: absent}
	r.unused = append(r.unused, s)
}
