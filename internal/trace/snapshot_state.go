package trace

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
)

// A snapshot has the state of a device at its end, and the entries that led there. So its peaks, and
// the blocks from before the recording, are found by working backwards. It does not say what skip_actions
// left out, which shows only where the entries and the state disagree.

// readFinalState sets the peaks and the earlier blocks, after the entries have been read.
func (h *history) readFinalState(segments []value) error {
	allocated, kept, lost := h.live, []earlierBlock(nil), h.Allocs > int64(len(h.at)) // without a state, only the entries tell
	if len(segments) > 0 {
		var recorded int
		allocated, kept, recorded = h.finalBlocks(segments)
		lost = h.Allocs > int64(recorded)
	}
	h.earlier = append(kept, h.earlier...)
	switch {
	case h.Allocs == 0 && overlap(h.earlier):
		h.r.warn("%s has frees and no allocs, as with alloc in skip_actions; only the blocks of its final state are played, "+
			"and its allocated peak may have been higher", h.Name)
		h.earlier, h.PeakAllocated = kept, allocated
	case h.Frees == 0 && lost:
		h.r.warn("%s has freed blocks and no entry of a free, as with free_requested and free_completed in skip_actions; "+
			"blocks are played for too long, and its allocated peak may have been higher", h.Name)
		fallthrough
	default:
		h.PeakAllocated = h.peakAllocated(allocated)
	}
	var whole bool
	if h.PeakReserved, whole = h.peakReserved(segments); len(segments) > 0 && (!whole || h.PeakReserved < h.PeakAllocated) {
		h.r.warn("%s lacks entries of its segments, as with segment_alloc or segment_free in skip_actions, so its reserved peak may be wrong", h.Name)
	}
	return h.addEarlier()
}

// allFreesPending reports whether the final state has a block still waiting for each free that was requested.
func (h *history) allFreesPending(segments []value) bool {
	completed := 0
	for _, entry := range h.entries {
		if entry.field(actionKey).text() == "free_requested" {
			completed++
		}
	}
	for _, segment := range segments {
		for _, block := range segment.field(blocksKey).list() {
			if state := block.field(stateKey).text(); state != "inactive" && state != "active_allocated" {
				completed--
			}
		}
	}
	return completed <= 0
}

// finalBlocks returns the bytes that are allocated at the end, those blocks among them that no entry
// made, and the number of the others.
func (h *history) finalBlocks(segments []value) (allocated uint64, kept []earlierBlock, recorded int) {
	requested := map[uint64]bool{} // the blocks whose free was taken to be over when it was requested
	for _, entry := range h.entries {
		if h.freesOnRequest && h.isFree(entry) {
			requested[entry.field(addressKey).n] = true
		}
	}
	for _, segment := range segments {
		next := segment.field(startKey).n
		for _, block := range segment.field(blocksKey).list() {
			// Older versions give a block neither its address nor its requested size.
			address, state := cmp.Or(block.field(startKey).n, next), block.field(stateKey).text()
			next = address + block.field(sizeKey).size()
			number, made := h.at[address]
			if state == "inactive" || state != "active_allocated" && !made && requested[address] {
				continue
			}
			size := block.field(requestedSizeKey).size()
			if made {
				size, recorded = cmp.Or(size, h.sizes[number]), recorded+1
			} else if size = cmp.Or(size, block.field(sizeKey).size()); size > 0 {
				kept = append(kept, earlierBlock{address: address, size: size})
			}
			allocated = sat.Add(allocated, size)
		}
	}
	return allocated, kept, recorded
}

// overlap reports whether some of the blocks cannot have been live together.
func overlap(blocks []earlierBlock) bool {
	sorted := slices.SortedFunc(slices.Values(blocks), func(a, b earlierBlock) int { return cmp.Compare(a.address, b.address) })
	for i := 1; i < len(sorted); i++ {
		if sorted[i].address-sorted[i-1].address < sorted[i-1].size {
			return true
		}
	}
	return false
}

// peakAllocated goes back from the bytes that are allocated at the end.
func (h *history) peakAllocated(allocated uint64) uint64 {
	peak := allocated
	for _, entry := range slices.Backward(h.entries) {
		if size := entry.field(sizeKey).size(); h.isFree(entry) {
			allocated = sat.Add(allocated, size)
		} else if entry.field(actionKey).text() == "alloc" {
			allocated = sat.Sub(allocated, size)
		}
		peak = max(peak, allocated)
	}
	return peak
}

// peakReserved goes back from the segments at the end. whole is false if entries must be missing.
func (h *history) peakReserved(segments []value) (peak uint64, whole bool) {
	var reserved uint64
	held := map[uint64]uint64{} // sizes by address. Expandable segments, which split and merge, are only summed.
	for _, s := range segments {
		held[s.field(startKey).n] = s.field(totalSizeKey).size()
		reserved = sat.Add(reserved, s.field(totalSizeKey).size())
	}
	peak, whole = reserved, true
	for _, entry := range slices.Backward(h.entries) {
		address, size := entry.field(addressKey).n, entry.field(sizeKey).size()
		switch entry.field(actionKey).text() {
		case "segment_alloc":
			_, ok := held[address] // if not, it has gone, and no entry says when
			delete(held, address)
			reserved, whole = sat.Sub(reserved, size), whole && ok
		case "segment_free":
			later, ok := held[address] // a segment that no entry has made since
			held[address], reserved, whole = size, sat.Add(sat.Sub(reserved, later), size), whole && !ok
		case "segment_map":
			reserved, whole = sat.Sub(reserved, size), whole && size <= reserved
		case "segment_unmap":
			reserved = sat.Add(reserved, size)
		}
		peak = max(peak, reserved)
	}
	return peak, whole
}
