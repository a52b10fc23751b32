package page

// A Map records where one allocator put the blocks of a trace, in bounded memory. The zero Map is
// ready, and a nil one records nothing.
type Map struct{}

// Place puts a block at [offset, offset+size) from the current event on, and ends its earlier stay.
// block is any number that no other live block has.
func (m *Map) Place(block, offset, size uint64) {}

// Remove ends a block's stay with the current event.
func (m *Map) Remove(block uint64) {}

// EndEvent closes the current event, after which so many bytes are live and so many were needed.
func (m *Map) EndEvent(live, highWater uint64) {}
