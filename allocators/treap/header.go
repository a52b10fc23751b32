package treap

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/allocheck/allocheck/allocators"
)

// Overhead is the size of the header before each block. A block of n bytes takes n+Overhead,
// rounded up to the granule.
const Overhead = 16

// A header is the size that was asked for, and then a signature, each in 8 bytes.
type header [Overhead]byte

var (
	errForeign  = fmt.Errorf("treap: %w: the slice is not from this heap", allocators.ErrBadBlock)
	errFreed    = fmt.Errorf("treap: %w: its memory is free already", allocators.ErrBadBlock)
	errNoHeader = fmt.Errorf("treap: %w: the slice is only part of a block, or its header has been overwritten", allocators.ErrBadBlock)
)

// address returns where a slice starts. It is sound to keep the number, since it is only compared,
// never made a pointer again, and the region is not on a stack, where it could move.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// padding returns how far past offset a block must start for its bytes to be aligned.
func (h *Heap) padding(offset, align int) int {
	return int(-(address(h.memory) + uintptr(offset) + Overhead) & uintptr(align-1))
}

// room returns what a block takes. It is negative if that overflows.
func (h *Heap) room(size int) int { return (size + Overhead + h.mask) &^ h.mask }

func (h *Heap) header(offset int) *header {
	return (*header)(h.memory[offset : offset+Overhead : offset+Overhead])
}

// signature differs whenever just one of the key, the offset and the size does.
func (h *Heap) signature(offset int, size uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return ((h.key+uint64(offset))*odd ^ size) * odd
}

// sign writes the header of a block, and returns the caller's bytes.
func (h *Heap) sign(offset, size int) []byte {
	head, signature, end := h.header(offset), h.signature(offset, uint64(size)), offset+Overhead+size
	b := h.memory[offset+Overhead : end : end]
	binary.LittleEndian.PutUint64(head[:8], uint64(size))
	binary.LittleEndian.PutUint64(head[8:], signature)
	return b
}

func (h *Heap) unsign(offset int) { *h.header(offset) = header{} }

// signedSize returns the size in the header at offset, or 0 if the signature is wrong.
func (h *Heap) signedSize(offset int) int {
	head := h.header(offset)
	size := binary.LittleEndian.Uint64(head[:8])
	if binary.LittleEndian.Uint64(head[8:]) != h.signature(offset, size) {
		return 0
	}
	return int(size)
}

// empty reports whether b is an empty block. A slice of a real block that has no capacity is not one.
func (h *Heap) empty(b []byte) bool {
	return cap(b) == 0 && address(b)-address(h.memory) >= uintptr(len(h.memory))
}

// offsetOf returns where the header of b would be. It may lie anywhere, so see within.
func (h *Heap) offsetOf(b []byte) int { return int(address(b) - address(h.memory) - Overhead) }

// within reports whether the region has room for a header and a byte at offset.
func (h *Heap) within(offset int) bool { return offset >= 0 && offset < len(h.memory)-Overhead }

// outside returns what is wrong with a slice whose header is not within the region, if anything.
func (h *Heap) outside(b []byte) error {
	switch {
	case h.empty(b):
		return nil
	case h.memory == nil:
		return allocators.ErrClosed
	}
	return errForeign
}

// notLive returns the reason why no live block is at an offset within the region.
func (h *Heap) notLive(offset int) error {
	if offset < h.holes.before(offset).end() {
		return errFreed
	}
	return errNoHeader
}

// locate returns the offset of the live block b, which is not empty, and the last hole before it.
func (h *Heap) locate(b []byte) (offset int, before *hole, err error) {
	if offset = h.offsetOf(b); !h.within(offset) {
		return 0, nil, h.outside(b)
	}
	before = h.holes.before(offset)
	if offset < before.end() || cap(b) == 0 || h.signedSize(offset) != cap(b) {
		return 0, nil, h.notLive(offset)
	}
	return offset, before, nil
}
