package deep

import "github.com/allocheck/allocheck/props"

// The pooled heap, and its defect.
var (
	PooledHeap         = pooledWith[soundPooledHeap]
	LimitMadeToMeasure = pooledWith[limitMadeToMeasure]
)

// pooledWith opens the pooled heap with the method that D replaces.
func pooledWith[D interface {
	~struct{ *pooledHeap }
	pooledMethods
}](int) (props.Heap, error) {
	h := new(pooledHeap)
	h.self = D{h}
	return h.describe(), nil
}

type soundPooledHeap struct{ *pooledHeap }

type limitMadeToMeasure struct{ *pooledHeap }

func (h limitMadeToMeasure) tooLarge(size int) bool { return size >= h.largestPooled }
