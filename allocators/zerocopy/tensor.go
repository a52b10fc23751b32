package zerocopy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// A Tensor is an input or an output of the model.
type Tensor struct {
	Name    string  // for messages
	Size    int     // in bytes
	Address gpu.Ptr // the placeholder that the tasks were compiled with; real memory if it is copied
	Offset  uint64  // in the model's memory

	// A fused tensor has two lists of equal length. Each entry whose base is Offset is a part.
	BaseOffsets     []uint64
	RelativeOffsets []int

	CopyOnly bool // its slots are left alone, and it is copied to or from its placeholder
}

// A Part runs from a relative offset to the end of its tensor. For a tensor of 32 bytes at address
// p and Offset 100, the BaseOffsets {100, 7, 100} and the RelativeOffsets {0, 99, 24} give the
// parts {p, 0, 32} and {p+24, 24, 8}.
type Part struct {
	Address  gpu.Ptr
	Relative int
	Size     int
}

type tensor struct {
	title   string // as messages name it
	output  bool
	index   int // among the inputs, or the outputs
	address gpu.Ptr
	size    int
	fixed   bool // copy-only
	parts   []Part

	home   *tensor // whose buffer holds its group during a run; nil if the placeholders do
	buffer gpu.Ptr // as last bound
}

func newTensor(decl Tensor, output bool, index int) (*tensor, error) {
	t := &tensor{title: title(direction(output), index, decl.Name), output: output, index: index, address: decl.Address, size: decl.Size, fixed: decl.CopyOnly}
	if err := checkRange(decl.Address, decl.Size); err != nil {
		return nil, fmt.Errorf("zerocopy: %s: %w", t.title, err)
	}
	if len(decl.BaseOffsets) != len(decl.RelativeOffsets) {
		return nil, fmt.Errorf("zerocopy: %s has %d base offsets and %d relative offsets: %w",
			t.title, len(decl.BaseOffsets), len(decl.RelativeOffsets), allocators.ErrSize)
	}
	for i, relative := range decl.RelativeOffsets {
		if decl.BaseOffsets[i] != decl.Offset {
			continue
		}
		if relative < 0 || relative >= t.size {
			return nil, fmt.Errorf("zerocopy: %s has %d bytes, and a part at %d: %w", t.title, t.size, relative, ErrOutside)
		}
		t.parts = append(t.parts, Part{t.address.Add(relative), relative, t.size - relative})
	}
	if t.parts == nil {
		t.parts = []Part{{t.address, 0, t.size}}
	}
	return t, nil
}

func direction(output bool) string {
	if output {
		return "output"
	}
	return "input"
}

func title(kind string, index int, name string) string {
	if name == "" {
		return fmt.Sprintf("%s %d", kind, index)
	}
	return fmt.Sprintf("%s %d %q", kind, index, name)
}

func (t *tensor) end() gpu.Ptr { return t.address.Add(t.size) }

// place returns where the tasks find t, if its home is bound to buffer.
func (t *tensor) place(buffer gpu.Ptr) gpu.Ptr { return buffer + (t.address - t.home.address) }

// assignHomes groups the tensors whose placeholders overlap, and decides where each group lives.
func assignHomes(tensors []*tensor) {
	sorted := slices.SortedStableFunc(slices.Values(tensors), func(a, b *tensor) int { return cmp.Compare(a.address, b.address) })
	for len(sorted) > 0 {
		n, end := 1, sorted[0].end()
		for ; n < len(sorted) && (sorted[n].address < end || sorted[n].address == sorted[n-1].address); n++ {
			end = max(end, sorted[n].end())
		}
		home := homeOf(sorted[:n], end)
		for _, t := range sorted[:n] {
			t.home = home
		}
		sorted = sorted[n:]
	}
}

// homeOf returns the tensor whose buffer can stand for all of a group. Among several that cannot
// be an input, since the run would write over the caller's data.
func homeOf(group []*tensor, end gpu.Ptr) *tensor {
	if end != group[0].address { // an empty member shares no byte, and must not cost the rest a copy
		group = slices.DeleteFunc(slices.Clone(group), func(t *tensor) bool { return t.size == 0 })
	}
	if slices.ContainsFunc(group, func(t *tensor) bool { return t.fixed }) {
		return nil
	}
	for _, t := range group {
		if (t.output || len(group) == 1) && t.address == group[0].address && t.end() == end {
			return t
		}
	}
	return nil
}
