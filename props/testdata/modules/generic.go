package gate

import "sync"

// A Generic is a semaphore that lets go of its lock between looking and taking.
type Generic[N ~int64] struct {
	Capacity N
	mu       sync.Mutex
	held     N
}

func (g *Generic[N]) TryAcquire(n N) bool {
	g.mu.Lock()
	fits := g.held+n <= g.Capacity
	g.mu.Unlock()
	if fits {
		g.add(n)
	}
	return fits
}

func (g *Generic[N]) Release(n N) { g.add(-n) }

func (g *Generic[N]) add(n N) {
	g.mu.Lock() // the race
	defer g.mu.Unlock()
	g.held += n
}
