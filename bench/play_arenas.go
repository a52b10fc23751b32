package main

import (
	"math/rand/v2"

	"github.com/dgraph-io/ristretto/v2/z"

	"github.com/allocheck/allocheck/allocators/bump"
)

// A pass takes 10,000 zeroed blocks, writes a byte of each, holds them all, and then frees them all.
const smallBlocks = 10_000

func smallSizes() (sizes []uint8, held [][]byte) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range smallBlocks {
		sizes = append(sizes, uint8(8+rng.IntN(57)))
	}
	return sizes, make([][]byte, smallBlocks)
}

func playBump(savedWorkload) (pass, error) {
	var a bump.Arena
	sizes, held := smallSizes()
	return func() (int, error) {
		for i, size := range sizes {
			b, err := a.Alloc(int(size))
			if err != nil {
				return 0, err
			}
			b[0], held[i] = 1, b
		}
		a.Reset()
		return len(sizes), nil
	}, nil
}

func playMakeSmall(savedWorkload) (pass, error) {
	sizes, held := smallSizes()
	return func() (int, error) {
		for i, size := range sizes {
			b := make([]byte, size)
			b[0], held[i] = 1, b
		}
		return len(sizes), nil
	}, nil
}

// playRistretto clears each block, since this allocator's Reset does not.
func playRistretto(savedWorkload) (pass, error) {
	a := z.NewAllocator(1<<20, "bench")
	sizes, held := smallSizes()
	return func() (int, error) {
		for i, size := range sizes {
			b := a.Allocate(int(size))
			clear(b)
			b[0], held[i] = 1, b
		}
		a.Reset()
		return len(sizes), nil
	}, nil
}
