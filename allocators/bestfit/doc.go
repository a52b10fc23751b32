// Package bestfit hands out offsets into memory that the host cannot touch: a GPU's, a file, a
// buffer. All of its records are outside the region, and offsets have 64 bits on every machine.
//
// A request takes the low end of the smallest hole that fits. Of equal holes it takes the lowest.
// So a placement depends on the layout alone, and never on how the layout came about.
//
// # Structure
//
// Blocks and holes are records in two slices without pointers, which the collector does not scan.
// Together they form a ring in order of offset, so Free has both neighbours at hand. Holes are also
// sorted into classes by size, 64 classes to each power of two. A bitmap of two levels finds the
// next class that has a hole, and a treap orders each class by size and then by offset. The hole
// that changed last, called the loose one, stays out of the trees until another changes. So a run
// of frees that touch, or of cuts from one hole, visits no tree.
//
// # Invariants
//
// Blocks and holes tile the region. None is empty, and no two holes touch. Each hole but the loose
// one is in the tree of its class, and a class's bit is set just when its tree is not empty.
//
// # Costs
//
// Alloc, Free and Stats take constant time plus the expected logarithm of the holes in one class.
// AllocAligned also visits the holes that are large enough for the block but not for its padding.
// On 64 bits, a block takes 32 bytes of Go memory, and a hole 72. Nothing is allocated except when
// there are more blocks or holes than ever before, by Holes and Validate, and for the error of a
// bad argument.
//
// # Non-goals
//
// It never moves or resizes a block, never grows the region, and never returns its records to Go.
//
// The design descends from the best-fit allocator of PaddlePaddle.
package bestfit
