package defect

import (
	"sync/atomic"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// An idStack hands out IDs from a free list without locks, after Treiber's stack. A link is an ID plus
// one, so that 0 ends the list.
type idStack struct {
	self idStackMethods
	head atomic.Uint64 // a link in the low half, and a tag in the high
	next []atomic.Uint32
}

// idStackMethods are those that a defect can replace.
type idStackMethods interface {
	replaceHead(old uint64, link uint32) bool
}

func idStackAllocator(replace func(*idStack) idStackMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MinCapacity: 2, MaxCapacity: 64, MaxSize: 1, NoZeroSize: true,
			Bounded: true, Fit: props.AnyFit, Concurrent: true,
		},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			s := &idStack{next: make([]atomic.Uint32, capacity)}
			s.self = replace(s)
			for id := range s.next {
				s.next[id].Store(uint32(id))
			}
			s.head.Store(capacity)
			return props.Ranges[uint64]{Alloc: s.alloc, Free: s.free, Offset: func(id uint64) uint64 { return id }}, nil
		},
	}
}

// replaceHead counts each change in the tag, so that it fails if the first ID has left and come back.
func (s *idStack) replaceHead(old uint64, link uint32) bool {
	return s.head.CompareAndSwap(old, (old>>32+1)<<32|uint64(link))
}

func (s *idStack) alloc(uint64) (uint64, error) {
	for {
		head := s.head.Load()
		link := uint32(head)
		if link == 0 {
			return 0, allocators.ErrNoSpace
		}
		next := s.next[link-1].Load()
		if s.self.replaceHead(head, next) {
			return uint64(link - 1), nil
		}
	}
}

func (s *idStack) free(id uint64) error {
	for {
		head := s.head.Load()
		s.next[id].Store(uint32(head))
		if s.self.replaceHead(head, uint32(id+1)) {
			return nil
		}
	}
}
