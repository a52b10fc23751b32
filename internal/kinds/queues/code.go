package queues

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/script"
)

// sameResult returns the condition, over the results that WriteCode names, that the call has ended as it did.
func (c *call) sameResult() string {
	succeeded := "ok"
	if c.blocking {
		succeeded = "err == nil"
	}
	switch {
	case c.err != nil:
		return "err != nil"
	case !c.ok:
		return "!ok"
	case c.side == out:
		return succeeded + " && v == " + c.result()
	}
	return succeeded
}

func isCall(op script.Op) bool {
	return op >= queuedef.TryPush && op <= queuedef.PopAnd && op != queuedef.Cancel
}

// WriteCode writes a failure as plain Go.
func (t *Target) WriteCode(w *gocode.Writer) {
	var pushes []gocode.Series
	waiting.WriteCode(w, "queue", isCall, func(c *waiting.Code, s script.Step) bool {
		value := itemCode(w, width(t.p.Bits), pushes[c.Step()])
		switch s.Op {
		case queuedef.Push, queuedef.PushCancelled:
			c.Call(true, "err error", "queue.Push(%s, %s)", c.Context(s, s.Op != queuedef.Push), value)
		case queuedef.Pop, queuedef.PopCancelled:
			c.Call(true, "v uint64, err error", "queue.Pop(%s)", c.Context(s, s.Op != queuedef.Pop))
		case queuedef.TryPush, queuedef.PushAnd:
			c.Call(false, "ok bool, err error", "%s(%s)", tryFunction(w, queuedef.TryPush, "queue.TryPush", "pushNow", pushNow), value)
		default:
			c.Call(false, "v uint64, ok bool, err error", "%s()", tryFunction(w, queuedef.TryPop, "queue.TryPop", "popNow", popNow))
		}
		return s.Op != queuedef.PushAnd && s.Op != queuedef.PopAnd
	}, t.raceCode, func() {
		pushes = w.Totals(func(s script.Step) uint64 {
			if isCall(s.Op) && sideOf(s.Op) == in {
				return 1
			}
			return 0
		})
	})
}

// itemCode returns the value for the push that comes after so many.
func itemCode(w *gocode.Writer, bits width, pushes gocode.Series) string {
	switch pushes.First++; {
	case pushes.Stride == 0:
		return bits.spell(pushes.First)
	case bits == 0:
		return pushes.String()
	}
	w.HelperOutside("item", fmt.Sprintf("func(n uint64) uint64 { return n*%#x&%#x | n&^%#[2]x }", bits.factor(), ^uint64(0)>>(64-bits)))
	return fmt.Sprintf("item(%v)", pushes)
}

// tryFunction returns the field of a Try call if some step shows that the queue has it. Otherwise it
// returns a helper that looks, since a deferred step makes whichever call there is.
func tryFunction(w *gocode.Writer, try script.Op, field, name, helper string) string {
	if slices.ContainsFunc(w.Script.Steps, func(s script.Step) bool { return s.Op == try }) {
		return field
	}
	w.Helper(name, helper)
	return name
}

const (
	pushNow = `func(v uint64) (bool, error) {
	if queue.TryPush != nil {
		return queue.TryPush(v)
	}
	err := queue.Push(context.Background(), v)
	return err == nil, err
}`
	popNow = `func() (uint64, bool, error) {
	if queue.TryPop != nil {
		return queue.TryPop()
	}
	v, err := queue.Pop(context.Background())
	return v, err == nil, err
}`
)

// raceCode returns one round in which producers and consumers pass items. Under Overwrites the producers
// push no more than fits, since a consumer could not tell when to stop.
func (t *Target) raceCode(c *waiting.Code, s script.Step) string {
	producers := min(max(int(s.Args[0])/2, 2), t.p.mostOverlapping(in))
	consumers := min(max(int(s.Args[0])/2, 2), t.p.mostOverlapping(out))
	total := 24
	if holds, err := t.p.holds(int(c.Script.Params[script.Capacity])); err == nil && t.p.Overwrites {
		total = min(total, holds)
	}
	if s.Op == queuedef.CloseRace {
		return closeRaceCode + waiting.If(t.p.AtomicClose && !t.p.Overwrites, "\n"+gocode.PanicIf("queue.Pop != nil && popped < pushed", "Pop failed because of Close, and left an item"))
	}
	return fmt.Sprintf(raceCode, producers, consumers, total)
}

const (
	// 1 is the producers, 2 the consumers, and 3 the items.
	raceCode = `var pushes, pops atomic.Uint64
var seen [%[3]d + 1]atomic.Bool
for range %[1]d {
	group.Go(func() {
		for v := pushes.Add(1); v <= %[3]d; v = pushes.Add(1) {
			for ok := false; !ok; runtime.Gosched() {
				if queue.Push != nil && (queue.TryPush == nil || v%%2 == 0) {
					ok = queue.Push(context.Background(), v) == nil
				} else {
					ok, _ = queue.TryPush(v)
				}
			}
		}
	})
}
for range %[2]d {
	group.Go(func() {
		for n := pops.Add(1); n <= %[3]d; n = pops.Add(1) {
			var v uint64
			for ok := false; !ok; runtime.Gosched() {
				if queue.Pop != nil && (queue.TryPop == nil || n%%2 == 0) {
					v, _ = queue.Pop(context.Background())
					break
				}
				v, ok, _ = queue.TryPop()
			}
			if v < 1 || v > %[3]d || seen[v].Swap(true) {
				panic(fmt.Sprint(v, " came out twice, or was never pushed"))
			}
		}
	})
}
group.Wait()`
	closeRaceCode = `var pushed, popped uint64
group.Go(func() {
	for queue.Push != nil && pushed < 4 && queue.Push(context.Background(), pushed+1) == nil {
		pushed++
	}
})
group.Go(func() {
	for queue.Pop != nil {
		if _, err := queue.Pop(context.Background()); err != nil {
			return
		}
		popped++
	}
})
group.Go(func() { queue.Close() })
if group.Wait(); popped > pushed {
	panic("more came out than was pushed")
}`
)
