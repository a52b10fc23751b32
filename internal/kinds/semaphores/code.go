package semaphores

import (
	"cmp"
	"fmt"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/script"
)

// sameResult returns the condition, over the results that WriteCode names, that the call has ended as it did.
func (c *call) sameResult() string {
	switch {
	case c.err != nil:
		return "err != nil"
	case c.method == acquire:
		return "err == nil"
	case c.ok:
		return "ok"
	}
	return "!ok"
}

func isCall(op script.Op) bool { return op >= semaphoredef.TryAcquire && op <= semaphoredef.ReleaseAnd }

// WriteCode writes a failure as plain Go.
func (t *Target) WriteCode(w *gocode.Writer) {
	amounts := map[script.Name]uint64{}
	waiting.WriteCode(w, "sem", isCall, func(c *waiting.Code, s script.Step) bool {
		if s.Op.Role() == script.Defines {
			amounts[s.Name] = s.Args[0]
		}
		n := fmt.Sprint(amounts[s.Name])
		if w.Kept() { // a loop may release another amount in each round
			if s.Op.Role() == script.Defines {
				w.Helper(gocode.Var(s.Name), "int64("+n+")")
			}
			n = gocode.Var(s.Name)
		}
		switch s.Op {
		case semaphoredef.TryAcquire:
			c.Call(false, "ok bool", "sem.TryAcquire(%s)", n)
		case semaphoredef.Acquire, semaphoredef.AcquireCancelled:
			c.Call(true, "err error", "sem.Acquire(%s, %s)", c.Context(s, s.Op != semaphoredef.Acquire), n)
		default:
			c.Call(false, "", "sem.Release(%s)", n)
		}
		return s.Op != semaphoredef.ReleaseAnd
	}, t.raceCode, func() { w.Keep(gocode.Var, "make([]int64, %d)") })
}

// raceCode returns one round in which more goroutines than fit acquire and release.
func (t *Target) raceCode(c *waiting.Code, s script.Step) string {
	capacity := int64(c.Script.Params[script.Capacity])
	weight := min(cmp.Or(t.p.MaxWeight, capacity), capacity)
	return fmt.Sprintf(`var held atomic.Int64
for range %[1]d {
	group.Go(func() {
		for i := range 16 {
			ctx, cancel := context.WithCancel(context.Background())
			if i%%4 == 1 {
				go cancel()
			}
			var ok bool
			if sem.Acquire != nil && (sem.TryAcquire == nil || i%%4 != 0) {
				ok = sem.Acquire(ctx, %[2]d) == nil
			} else {
				ok = sem.TryAcquire(%[2]d)
			}
			if cancel(); !ok {
				continue
			}
			if held.Add(%[2]d) > %[3]d {
				panic("more is held than the capacity")
			}
			held.Add(-%[2]d)
			sem.Release(%[2]d)
		}
	})
}
group.Wait()
if sem.TryAcquire != nil && !sem.TryAcquire(%[2]d) {
	panic("all was released, and TryAcquire fails")
}`, max(int64(s.Args[0]), min(capacity/weight, mostPieces)+1), weight, capacity)
}
