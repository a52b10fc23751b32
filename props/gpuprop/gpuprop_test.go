package gpuprop_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/gpuprop"
)

type opener = func(gpu.Device) (gpuprop.Pool, error)

func TestCorrectDesignsPass(t *testing.T) {
	for name, open := range map[string]opener{"pass through": passThrough, "per stream": perStream, "polling": polling{}.open} {
		t.Run(name, func(t *testing.T) {
			props.Check(t, gpuprop.ForPool(open), props.Seed(1), props.MaxOps(10_000), props.StepTimeout(racebuild.Patience))
			props.Check(t, gpuprop.ForPool(open), props.Exhaustive(3), props.StepTimeout(racebuild.Patience))
		})
	}
}

// altered is passThrough with some fields changed.
func altered(edit func(d gpu.Device, p *gpuprop.Pool)) props.Target {
	return gpuprop.ForPool(func(d gpu.Device) (gpuprop.Pool, error) {
		p, err := passThrough(d)
		edit(d, &p)
		return p, err
	})
}

func replay(t *testing.T, target props.Target, steps string) props.Report {
	t.Helper()
	r, err := props.Replay(t.Context(), target, "allocheck 1\n"+strings.ReplaceAll(steps, "; ", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestRules(t *testing.T) {
	no := func() error { return errors.New("no") }
	forgets := func(_ gpu.Device, p *gpuprop.Pool) { p.Free = func(gpu.Ptr, gpu.Stream) error { return nil } }
	apart := func(gap int) func(gpu.Device, *gpuprop.Pool) {
		return func(d gpu.Device, p *gpuprop.Pool) {
			next, err := d.Alloc(64)
			forgets(d, p)
			p.Close, p.Alloc = nil, func(int, gpu.Stream) (gpu.Ptr, error) {
				next = next.Add(gap)
				return next, err
			}
		}
	}
	for _, c := range []struct {
		edit  func(gpu.Device, *gpuprop.Pool)
		steps string
		want  props.Rule
	}{
		{apart(7), "a = alloc 7; b = alloc-on 7 1", ""},
		{apart(7), "a = alloc 8; b = alloc 1", props.RuleOverlap},
		{apart(7), "a = alloc 57", ""},
		{apart(7), "a = alloc 58", gpuprop.RuleOutOfBounds},
		{apart(0), "a = alloc 1; free a; b = alloc 1", ""},
		{apart(0), "a = alloc 1; free a; sync-on 0; b = alloc-on 1 1", ""},
		{apart(0), "a = alloc 1; free a; elapse 9; b = alloc-on 1 1", gpuprop.RuleRace},
		{apart(0), "a = alloc 1; use-on a 1; free a; b = alloc 1", gpuprop.RuleRace},
		{forgets, "a = alloc 1", gpuprop.RuleLeak},
		{func(d gpu.Device, p *gpuprop.Pool) { p.Free = func(p gpu.Ptr, _ gpu.Stream) error { return d.Free(p) } }, "a = alloc 1", gpuprop.RuleUseAfterFree},
		{func(_ gpu.Device, p *gpuprop.Pool) { p.Free = func(gpu.Ptr, gpu.Stream) error { return no() } }, "a = alloc 1", props.RuleFree},
		{func(_ gpu.Device, p *gpuprop.Pool) { p.Trim = no }, "trim", gpuprop.RuleUntrimmed},
		{func(_ gpu.Device, p *gpuprop.Pool) { p.Validate = no }, "", props.RuleValidate},
		{func(d gpu.Device, p *gpuprop.Pool) { p.Close = d.Close }, "", props.RuleClose},
		{func(d gpu.Device, p *gpuprop.Pool) { // it does not expect the device to be out of memory
			p.Alloc = func(size int, _ gpu.Stream) (gpu.Ptr, error) {
				ptr, _ := d.Alloc(size)
				return ptr, nil
			}
		}, "a = alloc 1; b = alloc-oom 1 0 1", gpuprop.RuleOutOfBounds},
	} {
		var got props.Rule
		r := replay(t, altered(c.edit), c.steps)
		if r.Failure != nil {
			got = r.Failure.Rule
		}
		if got != c.want {
			t.Errorf("%s: want the rule %q, got %v", c.steps, c.want, r.Failure)
		}
	}
}

func TestStepsThatAPoolIsNotPromisedToTakeAreSkipped(t *testing.T) {
	r := replay(t, gpuprop.ForPool(perStream), "a = alloc 0; b = alloc 1; free-on b 1; use-on b 1; trim; validate; close; fail-next 0 1 1; free b; refree b; free b")
	if r.Failure != nil || r.Steps["alloc"] != 1 || r.Steps["free"] != 1 || r.Ops != 4 { // with elapse and close
		t.Error(r)
	}
}

func TestAFailureThatNeedsFinishedWorkReplays(t *testing.T) {
	target := gpuprop.ForPool(polling{hasty: true}.open)
	first := replay(t, target, "a = alloc 1; free a").Failure
	if first == nil || first.Rule != gpuprop.RuleLeak {
		t.Fatal(first)
	}
	if again, err := props.Replay(t.Context(), target, first.Script); err != nil || again.Failure == nil || again.Failure.Script != first.Script {
		t.Errorf("%v\ndoes not replay: %v, %v", first, again, err)
	}
}

func TestAPoolThatMakesNoSense(t *testing.T) {
	for want, target := range map[string]props.Target{
		"the open function is nil": gpuprop.ForPool(nil),
		"opening the pool: no":     gpuprop.ForPool(func(gpu.Device) (gpuprop.Pool, error) { return gpuprop.Pool{}, errors.New("no") }),
		"Pool.Alloc is nil":        altered(func(_ gpu.Device, p *gpuprop.Pool) { p.Alloc = nil }),
		"Pool.Free is nil":         altered(func(_ gpu.Device, p *gpuprop.Pool) { p.Free = nil }),
		"Pool.Alloc returned an error every time": altered(func(_ gpu.Device, p *gpuprop.Pool) {
			p.Alloc = func(int, gpu.Stream) (gpu.Ptr, error) { return 0, gpu.ErrNoMemory }
		}),
	} {
		if _, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(100)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
