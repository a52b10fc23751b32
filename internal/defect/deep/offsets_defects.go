package deep

import (
	"slices"

	"github.com/allocheck/allocheck/props"
)

// The offset allocator, and its defects.
var (
	OffsetAllocator    = offsetsWith[soundOffsetAllocator]
	AbsentGuardFreed   = offsetsWith[absentGuardFreed]
	RecordHeldOverMove = offsetsWith[recordHeldOverMove]
)

// offsetsWith opens the offset allocator with the method that D replaces.
func offsetsWith[D interface {
	~struct{ *offsetAllocator }
	offsetMethods
}](capacity uint64) (props.Ranges[uint64], error) {
	a := new(offsetAllocator)
	a.self = D{a}
	return a.describe(capacity), nil
}

type soundOffsetAllocator struct{ *offsetAllocator }

type absentGuardFreed struct{ *offsetAllocator }

func (a absentGuardFreed) roomFreed(size uint64) uint64 {
	if size < a.largestBare {
		return size
	}
	return size + pageSize
}

type recordHeldOverMove struct{ *offsetAllocator }

func (a recordHeldOverMove) realloc(handle, size uint64) (uint64, error) {
	if a.mapped != nil {
		return a.offsetAllocator.realloc(handle, size)
	}
	a.listed = slices.Grow(a.listed, 1) // so that the pointer outlasts an append
	record := &a.listed[handle]
	other, err := a.alloc(size)
	if err != nil {
		return 0, err
	}
	old := *record
	*record = a.record(other)
	a.setRecord(other, old)
	return handle, a.free(other)
}
