package props_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/props"
)

// numbered gives out offsets far apart, and logs each call as +N or -N for the Nth block.
// The call that is logged as fails goes wrong.
func numbered(log *[]string, fails string) props.Target {
	return props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[uint64], error) {
		*log = nil
		var next uint64
		call := func(sign string, n uint64) error {
			if *log = append(*log, fmt.Sprint(sign, n)); fmt.Sprint(sign, n) == fails {
				return errors.New("planted")
			}
			return nil
		}
		return props.Ranges[uint64]{
			Alloc:  func(uint64) (uint64, error) { next++; return next - 1, call("+", next-1) },
			Free:   func(n uint64) error { return call("-", n) },
			Offset: func(n uint64) uint64 { return n << 32 },
		}, nil
	})
}

func loopScript(steps string) string {
	return "allocheck 1\ncapacity 256\n" + strings.ReplaceAll(steps, "; ", "\n") + "\n"
}

func TestALoopMakesItsCycleAgain(t *testing.T) {
	for steps, want := range map[string]string{
		"a = alloc 1; free a; loop 2 2":                                      "+0 -0 +1 -1 +2 -2",
		"a = alloc 1; loop 1 2; b = alloc 1; free b; free a":                 "+0 +1 +2 +3 -3 -0 -1 -2",
		"a = alloc 1; b = alloc 1; c = alloc 1; free b; loop 2 2; free b":    "+0 +1 +2 -1 +3 -2 +4 -3 -4 -0",
		"a = alloc 1; loop 1 3; free a; loop 1 2; b = alloc 1":               "+0 +1 +2 +3 -0 -1 -2 +4 -3 -4",
		"a = alloc 1; b = alloc 1; free x; free b; loop 3 1":                 "+0 +1 -1 +2 -2 -0",
		"a = alloc 1; loop 1 1; b = alloc 1; free b; loop 64 1":              "+0 +1 +2 -2 +3 -3 -0 -1",
		"loop 1 5; a = alloc 1; loop 0 5; free a; loop 1 0xffffffffffffffff": "+0 -0",
		"a = alloc 1; teardown; b = alloc 1":                                 "+0 -0",
	} {
		var log []string
		r, err := props.Replay(t.Context(), numbered(&log, ""), loopScript(steps))
		if got := strings.Join(log, " "); err != nil || r.Failure != nil || got != want || r.Ops != int64(len(log)) {
			t.Errorf("%s: the calls are %s in %d steps, and not %s: %v, %v", steps, got, r.Ops, want, r.Failure, err)
		}
	}
}

func TestAFailureInALoopEndsInTheCallThatFailed(t *testing.T) {
	for _, c := range []struct{ steps, fails, want string }{
		{"a = alloc 1; free a; loop 2 99", "-1", "a = alloc 1; free a; loop 2 0; b = alloc 1; free b"},
		{"a = alloc 1; free a; loop 2 99", "+3", "a = alloc 1; free a; loop 2 2; d = alloc 1"},
		{"a = alloc 1; b = alloc 1; free a; loop 2 99", "-2", "a = alloc 1; b = alloc 1; free a; loop 2 1; d = alloc 1; free a"},
		{"a = alloc 1; loop 1 3", "-2", "a = alloc 1; loop 1 3; free a; teardown; free c"},
	} {
		var log []string
		r, err := props.Replay(t.Context(), numbered(&log, c.fails), loopScript(c.steps))
		if err != nil || r.Failure == nil || r.Failure.Script != loopScript(c.want) {
			t.Fatalf("%s: want %s, got %v, %v", c.steps, c.want, r.Failure, err)
		}
		first := strings.Join(log, " ")
		if r, err = props.Replay(t.Context(), numbered(&log, c.fails), r.Failure.Script); err != nil || r.Failure == nil || strings.Join(log, " ") != first {
			t.Errorf("%s made the calls %s, and its failure's script %s: %v", c.steps, first, log, err)
		}
	}
}

func TestALongFailureShrinksToALoop(t *testing.T) {
	for fails, most := range map[string]int{"+3074": 3, "-2999": 5} {
		var log []string
		r, err := props.Run(t.Context(), numbered(&log, fails), props.Seed(1), props.MaxOps(5_000_000))
		if err != nil || r.Failure == nil || r.Failure.Steps > most {
			t.Errorf("want at most %d steps, got %v, %v", most, r, err)
		}
	}
}
