package defect

import (
	"runtime"
	"sync"

	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/props"
)

const (
	// The blocks of a guardedPool have this size, and those from guardedFrom up get a guard.
	guardedSize = 512
	guardedFrom = 16 + deep.Seed*7919%48
)

// guardedPool is a heap in which a large block has a guard, whose finalizer takes the block back if it is lost.
type guardedPool struct {
	self guardedPoolMethods

	mu     sync.Mutex
	spare  [][]byte
	guards map[*byte]*guard
}

type guard struct{ block []byte }

type guardedPoolMethods interface {
	hold(g *guard)
	disarm(g *guard)
}

func guardedPoolAllocator(replace func(*guardedPool) guardedPoolMethods) Allocator {
	return Allocator{Promises: props.Promises{MaxSize: guardedSize, NoZeroSize: true}, Heap: func(int) (props.Heap, error) {
		p := &guardedPool{guards: map[*byte]*guard{}}
		p.self = replace(p)
		return props.Heap{Alloc: p.alloc, Free: p.free}, nil
	}}
}

func (p *guardedPool) alloc(size int) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var b []byte
	if last := len(p.spare) - 1; last >= 0 {
		b, p.spare = p.spare[last], p.spare[:last]
	} else {
		b = make([]byte, guardedSize)
	}
	if size >= guardedFrom {
		g := &guard{b}
		runtime.SetFinalizer(g, p.reclaim)
		p.self.hold(g)
	}
	return b[:size], nil
}

func (p *guardedPool) hold(g *guard) { p.guards[&g.block[0]] = g }

func (*guardedPool) disarm(g *guard) { runtime.SetFinalizer(g, nil) }

func (p *guardedPool) free(b []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if g := p.guards[&b[0]]; g != nil {
		p.self.disarm(g)
		delete(p.guards, &b[0])
	}
	p.spare = append(p.spare, b[:guardedSize])
	return nil
}

func (p *guardedPool) reclaim(g *guard) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, g.block)
}
