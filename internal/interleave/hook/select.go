package hook

import (
	"reflect"
	"time"
)

// A Select makes the choice of a select statement, which the runtime would make at random. The statement
// stays, with a channel of this package in each case, and with one more case at its end that calls Choose.
// That makes the real operation, and then only the channel of the chosen case is ready.
type Select struct {
	hasDefault bool
	cases      []reflect.SelectCase
	chosen     []func(v reflect.Value, ok bool) // by case: makes its channel ready
}

// NewSelect begins a select statement.
func NewSelect(hasDefault bool) *Select { return &Select{hasDefault: hasDefault} }

// In wraps the channel of a case that receives.
func In[T any](sel *Select, c <-chan T) <-chan T {
	result := make(chan T, 1)
	sel.cases = append(sel.cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c)})
	sel.chosen = append(sel.chosen, func(v reflect.Value, ok bool) {
		if ok {
			reflect.ValueOf(result).Send(v)
		}
		close(result)
	})
	return result
}

// Out turns the case c <- v into <-Out(sel, c)(v).
func Out[T any](sel *Select, c chan<- T) func(T) <-chan struct{} {
	return func(v T) <-chan struct{} {
		sent := make(chan struct{})
		sel.cases = append(sel.cases, reflect.SelectCase{Dir: reflect.SelectSend, Chan: reflect.ValueOf(c), Send: reflect.ValueOf(&v).Elem()})
		sel.chosen = append(sel.chosen, func(reflect.Value, bool) { close(sent) })
		return sent
	}
}

// Choose makes the operation of one case, or of none if there is a default. Its result is never ready.
func (sel *Select) Choose() <-chan struct{} {
	s := current()
	if s == nil {
		if sel.hasDefault {
			sel.cases = append(sel.cases, reflect.SelectCase{Dir: reflect.SelectDefault})
		}
		sel.take(reflect.Select(sel.cases))
		return nil
	}
	if s.Wait(aSelect, nil); sel.takeReady(s) || sel.hasDefault {
		return nil
	}
	ends := make([]uintptr, len(sel.cases))
	for i := range sel.cases {
		ends[i] = sel.end(i)
	}
	over := reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(s.Block(aSelect, ends))}
	defer s.Enter()
	if !sel.take(reflect.Select(append(sel.cases, over))) {
		s.Exit()
	}
	return nil
}

const aSelect = "a case"

// take reports whether i is one of the statement's cases, and if so makes it ready.
func (sel *Select) take(i int, v reflect.Value, ok bool) bool {
	if i < len(sel.chosen) {
		sel.chosen[i](v, ok)
	}
	return i < len(sel.chosen)
}

func (sel *Select) end(i int) uintptr {
	if c := sel.cases[i]; c.Dir == reflect.SelectSend {
		return c.Chan.Pointer() + sendingEnd
	}
	return sel.cases[i].Chan.Pointer() + receivingEnd
}

// takeReady has the scheduler choose among the cases that look ready, and then tries every case from that one on.
func (sel *Select) takeReady(s Scheduler) bool {
	var likely []int
	for i, c := range sel.cases {
		switch receives := c.Dir == reflect.SelectRecv; {
		case c.Chan.IsNil():
		case receives && c.Chan.Len() > 0, !receives && c.Chan.Len() < c.Chan.Cap(), s.Blocked(sel.end(i) ^ sendingEnd):
			likely = append(likely, i+1)
		case !receives:
		case c.Chan.Type().Elem() == reflect.TypeFor[time.Time](): // a timer's channel shows no length
			likely = append(likely, i+1)
		default: // only a receive shows whether it is closed
			if v, ok := c.Chan.TryRecv(); ok {
				return sel.take(i, v, true)
			} else if v.IsValid() {
				likely = append(likely, i+1)
			}
		}
	}
	first := 0
	if len(likely) > 0 {
		first = s.Choose("case", likely) - 1
	}
	for n := range sel.cases {
		if sel.try((first + n) % len(sel.cases)) {
			return true
		}
	}
	return false
}

func (sel *Select) try(i int) bool {
	c := sel.cases[i]
	if c.Dir == reflect.SelectSend {
		return c.Chan.TrySend(c.Send) && sel.take(i, reflect.Value{}, false)
	}
	v, ok := c.Chan.TryRecv()
	return v.IsValid() && sel.take(i, v, ok)
}
