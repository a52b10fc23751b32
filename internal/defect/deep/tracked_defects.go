package deep

import "github.com/allocheck/allocheck/props"

// The tracked heap, and its defect.
var (
	TrackedHeap     = trackedWith[soundTrackedHeap]
	LimitGetsRecord = trackedWith[limitGetsRecord]
)

// trackedWith opens the tracked heap with the method that D replaces.
func trackedWith[D interface {
	~struct{ *trackedHeap }
	trackedMethods
}](int) (props.Heap, error) {
	h := new(trackedHeap)
	h.self = D{h}
	return h.describe(), nil
}

type soundTrackedHeap struct{ *trackedHeap }

type limitGetsRecord struct{ *trackedHeap }

func (h limitGetsRecord) needsRecord(size int) bool { return size >= h.largestUntracked }
