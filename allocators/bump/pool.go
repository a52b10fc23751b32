package bump

import "slices"

// The sizes of chunks. Typed ones start small, since an arena may hold a few values of many types.
const (
	firstChunk      = 4 << 10
	firstTypedChunk = 256
	largestStep     = 16 << 20 // doubling stops here
)

// mostSpares is how many spares of the wrong size a pool puts up with, under a limit.
const mostSpares = 16

// A pool is a stack of chunks. A chunk's length is the part of it that is taken.
type pool struct {
	top    []byte   // chunks[open-1] with its true length, or the buffer, or nil
	chunks [][]byte // those in use, then the spares
	open   int
	elem   element // nil for the pool of bytes
}

// A position is how much of a pool is taken.
type position struct{ open, taken int }

func (p *pool) position() position    { return position{p.open, len(p.top)} }
func (p *pool) room() int             { return cap(p.top) - len(p.top) }
func (p *pool) padding(align int) int { return padding(p.top, align) }

func (p *pool) element() element {
	if p.elem == nil {
		return typeOf[uint64]{}
	}
	return p.elem
}

// take carves off size bytes, for which there is room.
func (p *pool) take(size int) []byte {
	at := len(p.top)
	p.top = p.top[:at+size]
	return p.top[at:]
}

// nextSize returns the size of chunk that the pool would like to open.
func (p *pool) nextSize() int {
	first := firstTypedChunk
	if p.elem == nil {
		first = firstChunk
	}
	return max(first, 2*min(cap(p.top), largestStep/2))
}

// grow opens a chunk of at least need bytes, a whole number of elements, if the limit allows.
func (a *Arena) grow(p *pool, need int) bool {
	size := max(need, p.nextSize())
	if a.limit != 0 {
		size = min(size, a.allowance())
	}
	if size < need {
		return false
	}
	size -= size % p.element().size()

	// Under a limit a spare of another size would change what can be granted later.
	i := slices.IndexFunc(p.chunks[p.open:], func(spare []byte) bool {
		return cap(spare) == size || a.limit == 0 && cap(spare) >= need
	})
	if i < 0 {
		a.makeSpare(p, size)
	} else {
		p.chunks[p.open], p.chunks[p.open+i] = p.chunks[p.open+i], p.chunks[p.open]
	}
	if p.open > 0 {
		p.chunks[p.open-1] = p.top
	}
	p.top = p.chunks[p.open][:0]
	p.open++
	a.inUse += cap(p.top)
	a.fitBuffer()
	return true
}

// allowance returns the bytes of the limit that nothing in use has claimed.
func (a *Arena) allowance() int {
	if a.buffer != nil {
		return a.raw.room()
	}
	return a.limit - a.inUse
}

// makeSpare makes a new chunk the first spare of p. It takes the place of one that did not suit,
// so that requests that grow from one Reset to the next do not pile spares up. Under a limit a
// larger chunk cannot stand in for a smaller, so some of each size are kept.
func (a *Arena) makeSpare(p *pool, size int) {
	if a.limit != 0 && size > a.limit-a.held {
		a.Trim()
	}
	if spares := len(p.chunks) - p.open; spares == 0 || a.limit != 0 && spares < mostSpares {
		p.chunks = slices.Insert(p.chunks, p.open, nil)
	}
	a.held += size - cap(p.chunks[p.open])
	p.chunks[p.open] = p.element().newChunk(size)
}

// shrink clears and frees what p has handed out since it stood at to.
func (a *Arena) shrink(p *pool, to position) {
	for p.open > to.open {
		p.element().wipe(p.top)
		a.inUse -= cap(p.top)
		p.top = nil
		if p.open--; p.open > 0 {
			p.top = p.chunks[p.open-1]
		}
	}
	p.element().wipe(p.top[to.taken:])
	p.top = p.top[:to.taken]
}

// Trim gives the spare chunks back to the collector.
func (a *Arena) Trim() {
	for p := range a.pools {
		p.chunks = slices.Delete(p.chunks, p.open, len(p.chunks))
	}
	a.held = a.inUse
}

// pools yields every pool.
func (a *Arena) pools(yield func(*pool) bool) {
	more := yield(&a.raw)
	for i := 0; more && i < len(a.typed); i++ {
		more = yield(a.typed[i])
	}
}
