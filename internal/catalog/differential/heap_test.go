package differential

import (
	"errors"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

// check runs the treap as the leader, and the others as followers. change may alter best fit.
func check(t *testing.T, change func(best *Pair)) *props.Failure {
	t.Helper()
	promises := props.Promises{Bounded: true, Granule: 16, MaxCapacity: 8192}
	target := props.ForHeap(promises, func(capacity int) (props.Heap, error) {
		first, err1 := Treap(capacity, 16, model.FirstFit)
		worst, err2 := Treap(capacity, 16, model.WorstFit)
		best, err3 := BestFit(capacity, 16)
		arena, err4 := Bump(capacity)
		change(best)
		return Heap(first, worst, best, arena), errors.Join(err1, err2, err3, err4)
	})
	r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(20_000), props.ShrinkBudget(0))
	if err != nil {
		t.Fatal(err)
	}
	return r.Failure
}

func TestAllAgree(t *testing.T) {
	if f := check(t, func(*Pair) {}); f != nil {
		t.Fatal(f)
	}
}

func TestEachKindOfDifferenceIsFound(t *testing.T) {
	for message, change := range map[string]func(*Pair){
		"bestfit answered": func(p *Pair) {
			p.model.(alwaysMoves).reference.(*model.Allocator).Policy = model.FirstFit
		},
		"bestfit has the holes":      func(p *Pair) { p.subject = neverFrees{p.subject} },
		"bestfit has the statistics": func(p *Pair) { p.subject = forgetsPeak{p.subject} },
		"holds other bytes":          func(p *Pair) { p.subject = losesLastByte{p.subject} },
	} {
		t.Run(message, func(t *testing.T) {
			if f := check(t, change); f == nil || f.Rule != "model" || !strings.Contains(f.Message, message) {
				t.Errorf("got %v", f)
			}
		})
	}
}

type neverFrees struct{ subject }

func (neverFrees) free(Block) error { return nil }

type forgetsPeak struct{ subject }

func (s forgetsPeak) Stats() allocators.Stats {
	stats := s.subject.Stats()
	stats.Peak = stats.Used
	return stats
}

type losesLastByte struct{ subject }

func (s losesLastByte) realloc(b Block, size int) (Block, error) {
	b.Bytes = b.Bytes[:len(b.Bytes)-1]
	return move(s, b, size)
}
