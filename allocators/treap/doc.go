// Package treap is a heap inside one region of memory: the caller's slice, or pages that it maps
// outside the Go heap.
//
// A request takes the low end of the lowest hole that fits, or with [WorstFit], of the largest.
// So a placement depends on the layout alone, and never on how the layout came about.
//
// # Structure
//
// A block is a header of [Overhead] bytes and then the caller's bytes, rounded up together to the
// granule. The header holds the size, and a signature of that size, the block's offset and a key
// that is drawn for each heap and at each Reset. Free rejects a block whose signature is wrong, so
// headers left from before a Reset mean nothing.
//
// The holes are nodes of a treap in order of address, in which each node knows the largest hole on
// either side below it. That leads a request straight to the lowest hole that fits. Each cut
// draws the hole a new priority and keeps the higher, so holes in demand rise towards the root. The
// nodes also form a ring, and a small table of guesses by address spares most frees their search.
// All this lives in Go memory, where a write to a freed block cannot reach it.
//
// # Invariants
//
// Blocks and holes tile the region, in whole granules. No two holes touch. A signature is valid just
// when its block is live. [Heap.Validate] checks the tiling, every header, and the tree.
//
// # Costs
//
// Alloc, Free and Realloc take time that is the expected logarithm of the holes, plus the bytes that
// Realloc moves. AllocAligned also visits the holes that are large enough for the block but not for
// its padding. Reset and Stats take constant time. On 64 bits, a hole takes 80 bytes of Go memory,
// and the table at most 8 KiB. Nothing is allocated except when there are more holes than ever
// before, by Dump, and for the error of a bad argument.
//
// # Non-goals
//
// Blocks are not zeroed. The region does not grow, and its pages go back to the system only on
// Close. The collector does not look inside a block, so a block must hold no Go pointer. The
// signature catches mistakes, and is no defence against an attacker.
//
// The design descends from the treap arena of MindSpore.
package treap
