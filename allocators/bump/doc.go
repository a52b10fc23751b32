// Package bump is an arena: it hands out zeroed memory by moving an offset, and takes it back all
// at once. It descends from the arena behind PyTorch's first-class dimensions.
//
// # Structure
//
// An [Arena] is a few pools, each a stack of chunks of which only the top one is carved. One pool
// holds bytes and every type without pointers. A type with pointers has a pool of its own, whose
// chunks the collector knows as arrays of that type, so what a value in the arena points to stays
// alive. The first chunk has 4 KiB, or 256 bytes for a type with pointers. A request that the top
// chunk cannot hold leaves its tail unused, and opens a chunk twice as large, up to 16 MiB, or as
// large as the request. [Arena.Reset] and [Arena.Rewind] keep the chunks that they empty, as
// spares.
//
// # Invariants
//
//   - Every byte that is not in a block is zero. Freeing clears, so allocating need not.
//   - The chunks, spares included, never sum to more than the limit.
//   - A call that returns an error consumes nothing.
//   - With a limit, what is granted depends on the live blocks and not on the spares: an arena that
//     has been reset grants what a new one would.
//
// # Costs
//
// Alloc is a comparison and two additions, unless it opens a chunk. A typed call first finds its
// type among those that the arena has seen, in linear time. Reset and Rewind take time linear in
// the bytes that they free. Once an arena has its chunks, no call makes a Go allocation, unless rounds
// of work need more chunks of different sizes than its limit lets it keep.
//
// # Non-goals
//
// There is no Free, and no locking: one goroutine uses an arena at a time. A pointer or a []T kept
// past the end of its block aliases later blocks. Only a [Slice] notices that, and panics. The
// collector does not look at the bytes from [Arena.Alloc], so they must hold no Go pointer.
package bump
