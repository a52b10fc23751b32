package main

import (
	"modernc.org/memory"

	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/internal/trace"
)

// Each player has a loop of its own, so that its calls are direct, as they are in the C and C++ peers.
// Those that hand out memory write one byte of each new block.

// playBestFit plays a realloc as a free and an alloc, as do its peers.
func playBestFit(w savedWorkload) (pass, error) {
	a, err := bestfit.New(w.capacity, bestfit.Granule(w.granule))
	blocks := make([]bestfit.Block, w.blocks)
	return func() (int, error) {
		for _, s := range w.steps {
			var err error
			switch b := &blocks[s.block()]; s.kind() {
			case trace.Alloc:
				*b, err = a.Alloc(s.size())
			case trace.Free:
				err = a.Free(*b)
			default:
				if err = a.Free(*b); err == nil {
					*b, err = a.Alloc(s.size())
				}
			}
			if err != nil {
				return 0, err
			}
		}
		return len(w.steps), nil
	}, err
}

func playTreap(w savedWorkload) (pass, error) {
	h, err := treap.Map(int(w.capacity))
	blocks := make([][]byte, w.blocks)
	return func() (int, error) {
		for _, s := range w.steps {
			var err error
			switch b := &blocks[s.block()]; s.kind() {
			case trace.Alloc:
				if *b, err = h.Alloc(int(s.size())); err == nil {
					(*b)[0] = 1
				}
			case trace.Free:
				err = h.Free(*b)
			default:
				*b, err = h.Realloc(*b, int(s.size()))
			}
			if err != nil {
				return 0, err
			}
		}
		return len(w.steps), nil
	}, err
}

func playModernc(w savedWorkload) (pass, error) {
	var a memory.Allocator
	blocks := make([][]byte, w.blocks)
	return func() (int, error) {
		for _, s := range w.steps {
			var err error
			switch b := &blocks[s.block()]; s.kind() {
			case trace.Alloc:
				if *b, err = a.Malloc(int(s.size())); err == nil {
					(*b)[0] = 1
				}
			case trace.Free:
				err = a.Free(*b)
			default:
				*b, err = a.Realloc(*b, int(s.size()))
			}
			if err != nil {
				return 0, err
			}
		}
		return len(w.steps), nil
	}, nil
}

func playMake(w savedWorkload) (pass, error) {
	blocks := make([][]byte, w.blocks)
	return func() (int, error) {
		for _, s := range w.steps {
			switch b, size := &blocks[s.block()], int(s.size()); {
			case s.kind() == trace.Alloc:
				*b = make([]byte, size)
				(*b)[0] = 1
			case s.kind() == trace.Free:
				*b = nil
			case size <= cap(*b):
				*b = (*b)[:size]
			default:
				grown := make([]byte, size)
				copy(grown, *b)
				*b = grown
			}
		}
		return len(w.steps), nil
	}, nil
}
