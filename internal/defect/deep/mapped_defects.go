package deep

import "github.com/allocheck/allocheck/props"

// The mapped heap, and its defect.
var (
	MappedHeap       = mappedWith[soundMappedHeap]
	LimitStaysMapped = mappedWith[limitStaysMapped]
)

// mappedWith opens the mapped heap with the method that D replaces.
func mappedWith[D interface {
	~struct{ *mappedHeap }
	mappedMethods
}](int) (props.Heap, error) {
	h := new(mappedHeap)
	h.self = D{h}
	return h.describe(), nil
}

type soundMappedHeap struct{ *mappedHeap }

type limitStaysMapped struct{ *mappedHeap }

func (h limitStaysMapped) staysMapped(size int) bool { return size >= h.largestCopied }
