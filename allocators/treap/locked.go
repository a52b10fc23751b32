package treap

import "sync"

// A lockedHeap is a plain one behind a mutex. Keeping the two apart spares the plain one's calls the
// cost of a defer.
type lockedHeap struct {
	mu    sync.Mutex
	inner *Heap
}

func (l *lockedHeap) alloc(size int) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner.Alloc(size)
}

func (l *lockedHeap) allocAligned(size, align int) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner.AllocAligned(size, align)
}

func (l *lockedHeap) realloc(b []byte, size int) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner.Realloc(b, size)
}

func (l *lockedHeap) free(b []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inner.Free(b)
}

// exclusively calls f on the plain heap: h itself, or the one behind its mutex.
func (h *Heap) exclusively(f func(h *Heap)) {
	if h.locked == nil {
		f(h)
		return
	}
	h.locked.mu.Lock()
	defer h.locked.mu.Unlock()
	f(h.locked.inner)
}
