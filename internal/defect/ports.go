package defect

import (
	"errors"
	"fmt"
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

const (
	firstPort = 30000
	mostPorts = 200
)

var errPortTaken = errors.New("the port is taken")

// ports hands out port numbers, by turns or by name. It keeps a bit for each, and a count.
type ports struct {
	self portsMethods
	size uint64

	mu           sync.Mutex // guards the rest
	bits         [mostPorts/64 + 1]uint64
	used, cursor uint64
}

// The methods take a port's index.
type portsMethods interface {
	contains(i uint64) bool
	occupy(i uint64) (uint64, error)
	exhausted() error
	seek(i uint64)
}

func portsAllocator(replace func(*ports) portsMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MinCapacity: 2, MaxCapacity: mostPorts, MaxSize: 1, NoZeroSize: true,
			Bounded: true, Full: allocators.ErrNoSpace, Fit: props.AnyFit, Concurrent: true,
		},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			p := &ports{size: capacity}
			p.self = replace(p)
			seek := props.Action{Name: "seek", Max: mostPorts, Run: func(i uint64) error { p.self.seek(i); return nil }}
			return props.Ranges[uint64]{
				Alloc: p.alloc, AllocAt: p.allocAt, Free: p.free, Extra: []props.Action{seek},
				Offset: func(port uint64) uint64 { return port }, Base: firstPort,
			}, nil
		},
	}
}

func (p *ports) alloc(uint64) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used >= p.size {
		return 0, p.self.exhausted()
	}
	for p.isSet(p.cursor) {
		p.cursor = (p.cursor + 1) % p.size
	}
	p.set(p.cursor)
	return firstPort + p.cursor, nil
}

func (p *ports) allocAt(port, _ uint64) (uint64, error) {
	if !p.self.contains(port - firstPort) {
		return 0, fmt.Errorf("port %d is out of range", port)
	}
	i, err := p.self.occupy(port - firstPort)
	return firstPort + i, err
}

func (p *ports) free(port uint64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := port - firstPort; p.isSet(i) {
		p.bits[i/64] &^= 1 << (i % 64)
		p.used--
	}
	return nil
}

func (p *ports) isSet(i uint64) bool { return p.bits[i/64]>>(i%64)&1 != 0 }

func (p *ports) set(i uint64) {
	p.bits[i/64] |= 1 << (i % 64)
	p.used++
}

func (p *ports) contains(i uint64) bool { return i < p.size }

func (p *ports) occupy(i uint64) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isSet(i) {
		return 0, errPortTaken
	}
	p.set(i)
	return i, nil
}

func (p *ports) exhausted() error {
	return fmt.Errorf("all %d ports are in use: %w", p.size, allocators.ErrNoSpace)
}

// seek says where the next search begins.
func (p *ports) seek(i uint64) { p.cursor = i % p.size }
