package defect

import (
	"runtime"
	"sync/atomic"

	"github.com/allocheck/allocheck/props"
)

// A stampedRing is a ring without locks, after Dmitry Vyukov's. A call claims the next position with
// a compare-and-swap, and each cell's stamp says which position may use it next, and for what.
type stampedRing struct {
	self       stampedMethods
	cells      []stampedCell
	head, tail atomic.Uint64
}

type stampedCell struct{ stamp, value atomic.Uint64 }

// stampedMethods are those that a defect can replace.
type stampedMethods interface {
	vacant(position uint64) uint64
	filled(position uint64) uint64
	claim(end *atomic.Uint64, position uint64) bool
	publish(c *stampedCell, position, v uint64)
	consume(c *stampedCell, position uint64) uint64
	isFull(position uint64) bool
}

func (r *stampedRing) size() uint64 { return uint64(len(r.cells)) }

// The stamps of a cell that waits for the push, and for the pop, at a position.
func (r *stampedRing) vacant(position uint64) uint64 { return 2 * position }
func (r *stampedRing) filled(position uint64) uint64 { return 2*position + 1 }

func (r *stampedRing) claim(end *atomic.Uint64, position uint64) bool {
	return end.CompareAndSwap(position, position+1)
}

func (r *stampedRing) publish(c *stampedCell, position, v uint64) {
	c.value.Store(v)
	c.stamp.Store(r.self.filled(position))
}

func (r *stampedRing) consume(c *stampedCell, position uint64) uint64 {
	v := c.value.Load()
	c.stamp.Store(r.self.vacant(position + r.size()))
	return v
}

// isFull tells a cell that is full from one whose pop has been claimed, and will soon be through.
func (r *stampedRing) isFull(position uint64) bool { return r.head.Load()+r.size() == position }

// mostRetries ends the calls of a ring that a defect has left stuck. A concurrent ring may give up only
// if it promises SpuriousFail. Otherwise it retries for as long as another call is under way.
const mostRetries = 64

func (r *stampedRing) push(v uint64, neverGivesUp bool) bool {
	for try := 0; neverGivesUp || try < mostRetries; try++ {
		position := r.tail.Load()
		c := &r.cells[position%r.size()]
		switch {
		case c.stamp.Load() == r.self.vacant(position):
			if r.self.claim(&r.tail, position) {
				r.self.publish(c, position, v)
				return true
			}
		case r.self.isFull(position):
			return false
		default:
			runtime.Gosched()
		}
	}
	return false
}

func (r *stampedRing) pop(neverGivesUp bool) (uint64, bool) {
	for try := 0; neverGivesUp || try < mostRetries; try++ {
		position := r.head.Load()
		c := &r.cells[position%r.size()]
		switch {
		case c.stamp.Load() == r.self.filled(position):
			if r.self.claim(&r.head, position) {
				return r.self.consume(c, position), true
			}
		case r.tail.Load() == position:
			return 0, false
		default:
			runtime.Gosched()
		}
	}
	return 0, false
}

// stampedWith returns the lock-free ring with the method that D replaces.
func stampedWith[D interface {
	~struct{ *stampedRing }
	stampedMethods
}](p props.QueuePromises) Queue {
	neverGivesUp := p.Concurrent && !p.SpuriousFail
	return Queue{Promises: p, Open: func(capacity int) (props.Queue, error) {
		r := &stampedRing{cells: make([]stampedCell, capacity)}
		r.self = D{r}
		for i := range r.cells {
			r.cells[i].stamp.Store(r.self.vacant(uint64(i)))
		}
		return props.Queue{
			TryPush: func(v uint64) (bool, error) { return r.push(v, neverGivesUp), nil },
			TryPop:  func() (uint64, bool, error) { v, ok := r.pop(neverGivesUp); return v, ok, nil },
		}, nil
	}}
}
