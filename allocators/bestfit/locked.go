package bestfit

import "sync"

// A lockedAllocator is a plain one behind a mutex. Keeping the two apart spares the plain one's
// calls the cost of a defer.
type lockedAllocator struct {
	mu    sync.Mutex
	inner *Allocator
}

func (l *lockedAllocator) alloc(size uint64) (Block, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner.Alloc(size)
}

func (l *lockedAllocator) allocAligned(size, align uint64) (Block, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner.AllocAligned(size, align)
}

func (l *lockedAllocator) free(b Block) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner.Free(b)
}

func (l *lockedAllocator) do(f func(*Allocator)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(l.inner)
}
