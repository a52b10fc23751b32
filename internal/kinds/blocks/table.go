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
	index  int32 // in blockTable.live, or absent or justFreed
	point  bool  // it has no bytes, and yet its address is in the layout
}

const (
	absent    = -1
	justFreed = -2 // it keeps its slot until the next request, so that it can be freed again
)

// A blockTable holds the live blocks by name, by age, and in a list to draw from. The ages are a
// circular linked list whose sentinel is blocks[0]: its newer is the oldest block, and its older the newest.
type blockTable struct {
	blocks []block
	live   []slot
	byName []slot
	unused []slot
}

func (t *blockTable) clearTable() {
	t.blocks = append(t.blocks[:0], block{}, block{}) // the sentinels of the ages and of the layout
	t.live, t.byName, t.unused = t.live[:0], t.byName[:0], t.unused[:0]
}

func (t *blockTable) oldest() slot { return t.blocks[0].newer }
func (t *blockTable) newest() slot { return t.blocks[0].older }

// named returns the slot that has a name, or 0.
func (t *blockTable) named(name script.Name) slot {
	if uint64(name) < uint64(len(t.byName)) {
		return t.byName[name]
	}
	return 0
}

// takeSlot returns an unused slot.
func (t *blockTable) takeSlot() slot {
	if last := len(t.unused) - 1; last >= 0 {
		s := t.unused[last]
		t.unused = t.unused[:last]
		return s
	}
	t.blocks = append(t.blocks, block{index: absent})
	return slot(len(t.blocks) - 1)
}

// addLive makes a slot the newest live block.
func (t *blockTable) addLive(s slot) {
	b := &t.blocks[s]
	b.index, b.older, b.newer = int32(len(t.live)), t.newest(), 0
	t.blocks[b.older].newer, t.blocks[0].older = s, s
	t.live = append(t.live, s)
	if b.name == 0 {
		return
	}
	for int(b.name) >= len(t.byName) {
		t.byName = append(t.byName, 0)
	}
	t.byName[b.name] = s
}

// removeLive takes a block out of the live ones. It keeps its name and slot.
func (t *blockTable) removeLive(s slot) {
	b := &t.blocks[s]
	t.blocks[b.older].newer, t.blocks[b.newer].older = b.newer, b.older
	last := t.live[len(t.live)-1]
	t.live[b.index], t.blocks[last].index = last, b.index
	t.live, b.index = t.live[:len(t.live)-1], justFreed
}

// releaseSlot frees the name and slot of a block that is not live.
func (t *blockTable) releaseSlot(s slot) {
	if name := t.blocks[s].name; t.named(name) == s {
		t.byName[name] = 0
	}
	t.blocks[s] = block{index: absent}
	t.unused = append(t.unused, s)
}
