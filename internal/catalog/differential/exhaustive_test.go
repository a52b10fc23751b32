package differential

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/model"
)

var granules = flag.Int("granules", 7, "the size of the arena whose every layout is checked")

// The granule is such that a treap block of one granule has room for some bytes.
const granule = 2 * treap.Overhead

// A layout cuts the arena into pieces. A positive number is a block of that many granules, and a
// negative one a hole.
type layout []int

// eachLayout visits every way to finish prefix with the granules that are left.
func eachLayout(prefix layout, left int, visit func(layout)) {
	if left == 0 {
		visit(prefix)
	}
	for size := 1; size <= left; size++ {
		eachLayout(append(prefix, size), left-size, visit)
		if len(prefix) == 0 || prefix[len(prefix)-1] > 0 {
			eachLayout(append(prefix, -size), left-size, visit)
		}
	}
}

func TestLayoutsAreAllCounted(t *testing.T) {
	for granules, want := range map[int]int{1: 2, 2: 5, 3: 13, 12: 75025} {
		got := 0
		eachLayout(nil, granules, func(layout) { got++ })
		if got != want {
			t.Errorf("%d granules have %d layouts, want %d", granules, got, want)
		}
	}
}

// TestEveryLayout makes every call from every layout of a small arena. Each call ends in another such
// layout, so this covers scripts of any length, but for the shapes that the trees may have.
func TestEveryLayout(t *testing.T) {
	capacity := *granules * granule
	first, err1 := Treap(capacity, granule, model.FirstFit)
	worst, err2 := Treap(capacity, granule, model.WorstFit)
	best, err3 := BestFit(capacity, granule)
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	for name, e := range map[string]*enumeration{
		"first-fit": {Pair: first, overhead: treap.Overhead, reallocs: true},
		"worst-fit": {Pair: worst, overhead: treap.Overhead, reallocs: true},
		"best-fit":  {Pair: best},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e.t = t
			layouts := 0
			eachLayout(nil, *granules, func(l layout) {
				layouts++
				e.layout = l
				e.tryRequests()
				e.tryBlocks()
			})
			t.Logf("%d granules: %d layouts, %d calls judged", *granules, layouts, e.calls)
		})
	}
}

type enumeration struct {
	*Pair
	t        *testing.T
	overhead int
	reallocs bool
	layout   layout
	blocks   []Block // by piece; empty for a hole
	calls    int
}

// contents is what the blocks hold, each from an offset of its own.
var contents = func() []byte {
	b := make([]byte, page)
	for i := range b {
		b[i] = byte(1 + i%251)
	}
	return b
}()

// size returns the largest request that takes so many granules.
func (e *enumeration) size(granules int) int { return max(granules*granule-e.overhead, 0) }

func (e *enumeration) build() {
	e.Reset()
	e.blocks = e.blocks[:0]
	for i, piece := range e.layout {
		b, err := e.Alloc(e.size(max(piece, -piece)), 0)
		if err != nil {
			e.t.Fatalf("building %v: %v", e.layout, err)
		}
		copy(b.Bytes, contents[i:])
		e.blocks = append(e.blocks, b)
	}
	for i, piece := range e.layout {
		if piece < 0 {
			_ = e.Free(e.blocks[i]) // judge reports an error
			e.blocks[i] = Block{}
		}
	}
}

// judge checks the pair and the blocks after a call. The arguments name that call in a failure.
func (e *enumeration) judge(call string, x, y int) {
	e.calls++
	err := errors.Join(e.Compare(), e.Validate())
	for i, b := range e.blocks {
		if !bytes.HasPrefix(contents[i:], b.Bytes) {
			err = errors.Join(err, fmt.Errorf("the bytes of piece %d have changed", i))
		}
	}
	if err != nil {
		e.t.Fatalf("layout %v, %s %d %d: %v", e.layout, call, x, y, err)
	}
}

// tryRequests tries every size with every alignment. To free the block restores the layout.
func (e *enumeration) tryRequests() {
	e.build()
	e.judge("build", 0, 0)
	for n := range *granules + 2 {
		for align := 0; align < 2**granules*granule; align = max(2*align, granule) {
			b, err := e.Alloc(e.size(n), align)
			e.judge("alloc granules, align", n, align)
			if err == nil {
				_ = e.Free(b) // judge reports an error
				e.judge("free after alloc granules, align", n, align)
			}
		}
	}
	e.Reset()
	clear(e.blocks)
	e.judge("reset", 0, 0)
}

// tryBlocks frees each block, twice, and gives it every size.
func (e *enumeration) tryBlocks() {
	for i, piece := range e.layout {
		if piece < 0 {
			continue
		}
		e.build()
		b := e.blocks[i]
		e.blocks[i] = Block{}
		for nth := range 2 {
			_ = e.Free(b) // judge reports an error
			e.judge("free piece, time", i, nth)
		}
		if e.reallocs {
			e.tryReallocs(i)
		}
	}
}

func (e *enumeration) tryReallocs(i int) {
	changed := true
	for n := range *granules + 2 {
		if changed {
			e.build()
		}
		b, err := e.Realloc(e.blocks[i], e.size(n))
		if changed = err == nil; changed {
			b.Bytes = b.Bytes[:min(len(b.Bytes), len(e.blocks[i].Bytes))]
			e.blocks[i] = b
		}
		e.judge("realloc piece, granules", i, n)
	}
}
