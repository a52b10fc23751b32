package defect

import (
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/queues"
	"github.com/allocheck/allocheck/props"
)

// A Queue is the description of a plain queue.
type Queue struct {
	Promises props.QueuePromises
	Open     func(capacity int) (props.Queue, error)

	hasTimer bool
}

// target makes the target Passive unless it has a timer, since none of these queues has a goroutine. So even on
// the real clock a waiter that will never wake is known at once, and not after StepTimeout.
func (q Queue) target() props.Target {
	t := props.ForQueue(q.Promises, q.Open)
	handle.Target(t).Unwrap().(*queues.Target).Passive = !q.hasTimer
	return t
}

func (q Queue) base(name string) Base {
	return Base{Name: name, Target: q.target(), Queue: &q, Open: q.Open}
}

func (q Queue) defect(name string, shortest int, about string, rules ...props.Rule) Defect {
	return Defect{Name: name, About: about, Target: q.target(), Queue: &q, Open: q.Open, Rules: rules, Shortest: shortest}
}

// racy returns a defect that shows only when goroutines collide, which takes one step.
func (q Queue) racy(name, about string, rules ...props.Rule) Defect {
	d := q.defect(name, 1, about, rules...)
	d.Racy = true
	return d
}
