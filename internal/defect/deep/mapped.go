package deep

import "github.com/allocheck/allocheck/props"

// A mappedHeap gives each large block whole pages, within which Realloc leaves it in place. Any other block
// always moves. Its threshold is computed, and shows in whether Realloc moves.
type mappedHeap struct {
	self          mappedMethods
	largestCopied int
	copied        map[*byte]bool
	mappings      map[*byte][]byte
}

// mappedMethods are those that a defect can replace.
type mappedMethods interface{ staysMapped(size int) bool }

func (h *mappedHeap) staysMapped(size int) bool { return size > h.largestCopied }

func (h *mappedHeap) alloc(size int) ([]byte, error) {
	if size <= h.largestCopied {
		b := make([]byte, size)
		h.copied[&b[0]] = true
		return b, nil
	}
	pages := make([]byte, roundUp(size, pageSize))
	h.mappings[&pages[0]] = pages
	return pages[:size:size], nil
}

func (h *mappedHeap) realloc(b []byte, size int) ([]byte, error) {
	if pages := h.mappings[&b[0]]; size <= len(pages) && h.self.staysMapped(size) {
		return pages[:size:size], nil
	}
	moved, err := h.alloc(size)
	if err != nil {
		return nil, err
	}
	copy(moved, b)
	return moved, h.free(b)
}

func (h *mappedHeap) free(b []byte) error {
	switch first := &b[0]; {
	case len(b) <= h.largestCopied && h.copied[first]:
		delete(h.copied, first)
	case len(b) > h.largestCopied && h.mappings[first] != nil:
		delete(h.mappings, first)
	default:
		return errNotLive
	}
	return nil
}

func (h *mappedHeap) describe() props.Heap {
	h.largestCopied, h.copied, h.mappings = computed(1<<18), map[*byte]bool{}, map[*byte][]byte{}
	return props.Heap{Alloc: h.alloc, Realloc: h.realloc, Free: h.free}
}
