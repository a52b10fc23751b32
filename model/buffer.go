package model

// A Buffer is a queue of bytes that holds at most Capacity. Set that and use it. It never waits, and is
// not safe for concurrent use.
type Buffer struct {
	Capacity int
	// Overwrites makes a write take all that it is given, and drop the oldest bytes to make room.
	Overwrites bool
	// AllOrNothing makes a write that does not fit take nothing.
	AllOrNothing bool
	// ReusesMemory makes a long stream much quicker. What Peek returns then holds only until the next Put.
	ReusesMemory bool

	bytes []byte // oldest first
	store []byte // with ReusesMemory, all of the array that they lie in
}

// Takes returns how many bytes a write of n would take.
func (b *Buffer) Takes(n int) int {
	switch room := b.Capacity - b.Len(); {
	case n <= room || b.Overwrites:
		return n
	case b.AllOrNothing:
		return 0
	default:
		return room
	}
}

// Put adds what a write of p takes, and returns its length.
func (b *Buffer) Put(p []byte) int {
	n := b.Takes(len(p))
	if need := b.Len() + n; b.ReusesMemory && need > cap(b.bytes) {
		if 2*need > cap(b.store) {
			b.store = make([]byte, 0, 3*need)
		}
		b.bytes = append(b.store, b.bytes...)
	}
	b.bytes = append(b.bytes, p[:n]...)
	b.Discard(max(b.Len()-b.Capacity, 0))
	return n
}

// Peek returns the oldest n bytes, or all if there are fewer. The caller must not change them.
func (b *Buffer) Peek(n int) []byte { return b.bytes[:min(n, b.Len())] }

// Discard drops the bytes that Peek returns, and says how many they were.
func (b *Buffer) Discard(n int) int {
	n = min(n, b.Len())
	b.bytes = b.bytes[n:]
	return n
}

// Len returns the number of bytes.
func (b *Buffer) Len() int { return len(b.bytes) }
