package sched

import (
	"slices"
	"strings"
	"testing"
)

// play runs tasks of so many steps each, and returns who made each step, and how many choices there were.
func play(strategy Strategy, steps ...int) (order string, choices int) {
	left := slices.Clone(steps)
	for last := 0; slices.Max(left) > 0; {
		c := Choice{Index: choices, InSteps: true}
		for i := range left {
			if id := (last + i) % len(left); left[id] > 0 {
				c.Options = append(c.Options, id)
			}
		}
		if order != "" && left[last] > 0 {
			c.Kind = AtAccess
		}
		if last = c.Options[0]; len(c.Options) > 1 {
			last, choices = c.Options[strategy.Choose(&c)], choices+1
		}
		left[last]--
		order += string(rune('a' + last))
	}
	return order, choices
}

// preemptions counts the switches away from a task that has steps left.
func preemptions(order string) (n int) {
	for i := 1; i < len(order); i++ {
		if order[i] != order[i-1] && strings.Contains(order[i:], order[i-1:i]) {
			n++
		}
	}
	return n
}

func allOrders(prefix string, left []int) (orders []string) {
	for id := range left {
		if left[id] > 0 {
			left[id]--
			orders = append(orders, allOrders(prefix+string(rune('a'+id)), left)...)
			left[id]++
		}
	}
	if orders == nil {
		return []string{prefix}
	}
	return orders
}

func TestBoundedRunsEachOrderWithinItsBoundOnce(t *testing.T) {
	steps := []int{3, 2, 3}
	for bound := range 4 {
		want := slices.DeleteFunc(allOrders("", steps), func(order string) bool { return preemptions(order) > bound })
		var got []string
		b := Bounded{Preemptions: bound}
		for more := true; more; {
			order, choices := play(&b, steps...)
			got, more = append(got, order), b.Next(choices)
		}
		if slices.Sort(got); !slices.Equal(got, want) || b.Diverged {
			t.Errorf("with %d preemptions it ran %d orders, and there are %d", bound, len(got), len(want))
		}
	}
}

func TestBoundedNoticesARunThatDoesNotRepeat(t *testing.T) {
	b := Bounded{Preemptions: 1}
	_, choices := play(&b, 2, 2)
	b.Next(choices)
	if play(&b, 2, 2, 2); !b.Diverged {
		t.Error("it has not")
	}
}

func TestReplayPassesOverASwitchThatDoesNotFit(t *testing.T) {
	if order, _ := play(&Replay{{At: 0, To: 7}, {At: 2, To: 1}}, 3, 2); order != "aabba" {
		t.Errorf("got %s", order)
	}
}
