package defect

import (
	"github.com/allocheck/allocheck/internal/kinds/buffers"
	"github.com/allocheck/allocheck/internal/kinds/semaphores"
	"github.com/allocheck/allocheck/props"
)

// A described is a buffer or a semaphore, with the function that opens it. It is any for the reason that
// Defect.Open is.
type described struct {
	target props.Target
	open   any
}

// Each is Passive, for the reason that a Queue is.

func describeBuffer(p props.BufferPromises, open func(int) (props.Buffer, error)) described {
	t := buffers.New(p, open)
	t.Passive = true
	return described{wrapTarget(t), open}
}

func describeSemaphore(p props.SemaphorePromises, open func(int64) (props.Semaphore, error)) described {
	t := semaphores.New(p, open)
	t.Passive = true
	return described{wrapTarget(t), open}
}

func (d described) base(name string) Base { return Base{Name: name, Target: d.target, Open: d.open} }

func (d described) defect(name string, shortest int, about string, rules ...props.Rule) Defect {
	return Defect{Name: name, About: about, Target: d.target, Open: d.open, Rules: rules, Shortest: shortest}
}

// racy returns a defect that shows only when goroutines collide, which takes one step.
func (d described) racy(name, about string, rules ...props.Rule) Defect {
	defect := d.defect(name, 1, about, rules...)
	defect.Racy = true
	return defect
}
