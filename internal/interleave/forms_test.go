package interleave_test

import (
	"bytes"
	"container/list"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/props"
)

// A tally is counted up once in each call, with no lock.
type tally struct {
	n       int
	address uintptr
	atomic  atomic.Uintptr
	words   [2]uint64
	byName  map[string]int
	odd     bool
	list    list.List
	buffer  bytes.Buffer
}

func (y *tally) step() int { return len(y.words) / 2 }
func unit(int) uint64      { return 1 }

//nightly:skip
func TestEveryFormOfALostUpdateIsFound(t *testing.T) {
	needTwin(t)
	for name, c := range map[string]struct {
		add   func(*tally)
		total func(*tally) int // it may be right only modulo 2
	}{
		"increment": {func(y *tally) { y.n++ }, func(y *tally) int { return y.n }},
		"sum":       {func(y *tally) { y.address = (y.address + 1) % 16 }, func(y *tally) int { return int(y.address) }},
		"formula":   {func(y *tally) { y.words[y.step()] += unit(0) }, func(y *tally) int { return int(y.words[1]) }},
		"call":      {func(y *tally) { y.words[y.n/64] += uint64(y.step() + y.list.Len()) }, func(y *tally) int { return int(y.words[0]) }},
		"atomics":   {func(y *tally) { y.atomic.Store(y.atomic.Load() + 1) }, func(y *tally) int { return int(y.atomic.Load()) }},
		"flag":      {func(y *tally) { y.odd = y.odd != (y.n == 0) }, func(y *tally) int { return map[bool]int{true: 1}[y.odd] }},
		"map":       {func(y *tally) { y.byName["calls"]++ }, func(y *tally) int { return y.byName["calls"] }},
		"list":      {func(y *tally) { y.list.PushBack(1) }, func(y *tally) int { return y.list.Len() }},
		"buffer":    {func(y *tally) { y.buffer.WriteByte(1) }, func(y *tally) int { return y.buffer.Len() }},
	} {
		target := semaphore(func(inner *counter, s *props.Semaphore) {
			y, calls := &tally{byName: map[string]int{}}, new(atomic.Int32)
			s.TryAcquire = func(n int64) bool {
				calls.Add(1)
				c.add(y)
				return inner.take(n)
			}
			s.Validate = func() error {
				if c.total(y)%2 != int(calls.Load()%2) {
					return errors.New("an update was lost")
				}
				return nil
			}
		})
		t.Run(name, func(t *testing.T) {
			r, _ := kindtest.Interleave(t, target, props.Exhaustive(2), props.Preemptions(1), props.ShrinkBudget(0))
			if f := mustFind(t, &r, props.RuleValidate, props.RulePanic); f.Script.Steps[0].Goroutine == 0 {
				t.Error(report.Failure(f))
			}
		})
	}
}

//nightly:skip
func TestAGoroutineCanStopBetweenTwoLoads(t *testing.T) {
	needTwin(t)
	target := semaphore(func(c *counter, s *props.Semaphore) {
		var first, second int
		s.TryAcquire = func(n int64) bool {
			if first < second {
				panic("an old first and a new second")
			}
			c.mu.Lock()
			first++
			second++
			c.mu.Unlock()
			return c.take(n)
		}
	})
	r, _ := kindtest.Interleave(t, target, props.Exhaustive(2), props.Preemptions(1), props.ShrinkBudget(0))
	mustFind(t, &r, props.RulePanic)
}

//nightly:skip
func TestAPassNamesWhatNoScheduleReached(t *testing.T) {
	needTwin(t)
	for want, target := range map[string]props.Target{
		"no call came to instrumented code": props.ForBuffer(props.BufferPromises{Concurrent: true, Unbounded: true}, func(int) (props.Buffer, error) {
			b := new(bytes.Buffer)
			return props.Buffer{Write: b.Write, Read: b.Read}, nil
		}),
		"stops in a loop after": semaphore(func(c *counter, s *props.Semaphore) {
			s.TryAcquire = func(n int64) bool {
				for range 40 {
					c.give(0)
				}
				return c.take(n)
			}
		}),
	} {
		t.Run(want, func(t *testing.T) {
			r, _ := kindtest.Interleave(t, target, props.Exhaustive(2), props.Preemptions(1))
			mustContain(t, report.Pass(&r), want)
		})
	}
}
