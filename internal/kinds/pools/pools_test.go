package pools

import (
	"errors"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/pool"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

func wrap[B Block](t Target[B]) props.Target { return props.Target(handle.Wrap(t)) }

func TestEveryShortScriptPasses(t *testing.T) {
	props.Check(t, wrap(Builtin(nil)), props.Exhaustive(3))
}

func TestRunsReachEverything(t *testing.T) {
	r, err := props.Run(t.Context(), wrap(Builtin(nil)), props.Seed(2), props.MaxOps(30_000))
	if err != nil || r.Failure != nil || len(r.Unexercised) > 0 {
		t.Fatal(r, err)
	}
}

// altered is the pool with its answers changed, to show that each judgement of the machine is made.
type altered struct {
	Pool[pool.Block]
	at    func(gpu.Ptr) gpu.Ptr
	alloc func(p Pool[pool.Block], size int, s gpu.Stream) (pool.Block, error)
	free  func(p Pool[pool.Block], b pool.Block, s gpu.Stream) error
	extra uint64 // in the statistics
}

type moved struct {
	pool.Block
	at gpu.Ptr
}

func (b moved) Ptr() gpu.Ptr { return b.at }

func (a altered) Alloc(size int, s gpu.Stream) (moved, error) {
	b, err := a.alloc(a.Pool, size, s)
	return moved{b, a.at(b.Ptr())}, err
}
func (a altered) Use(b moved, s gpu.Stream) error  { return a.Pool.Use(b.Block, s) }
func (a altered) Free(b moved, s gpu.Stream) error { return a.free(a.Pool, b.Block, s) }
func (a altered) Stats() allocators.Stats {
	s := a.Pool.Stats()
	s.Used += a.extra
	return s
}

func (a altered) target() Target[moved] {
	if a.at == nil {
		a.at = func(p gpu.Ptr) gpu.Ptr { return p }
	}
	if a.alloc == nil {
		a.alloc = Pool[pool.Block].Alloc
	}
	if a.free == nil {
		a.free = Pool[pool.Block].Free
	}
	return Target[moved]{New: func(d gpu.Device, limit, segment uint64) (_ Pool[moved], err error) {
		a.Pool, err = Builtin(nil).New(d, limit, segment)
		return a, err
	}}
}

func replay(t *testing.T, target props.Target, steps string, want machine.Rule) {
	t.Helper()
	r, err := props.Replay(t.Context(), target, "allocheck 1\ncapacity 1024\nvariant 1\n"+steps)
	if err != nil || r.Failure == nil || r.Failure.Rule != props.Rule(want) {
		t.Errorf("want the rule %s, got %v, %v", want, r, err)
	}
}

func TestRules(t *testing.T) {
	type inner = Pool[pool.Block]
	var first gpu.Ptr
	for rule, c := range map[machine.Rule]struct {
		altered
		steps string
	}{
		blockdef.RuleAlignment: {altered{at: func(p gpu.Ptr) gpu.Ptr { return p + 8 }}, "a = alloc 1"},
		blockdef.RuleBounds:    {altered{at: func(p gpu.Ptr) gpu.Ptr { return p + gpu.Align }}, "a = alloc 257"},
		commondef.RuleModel:    {altered{extra: 1}, "validate"},
		blockdef.RuleOverlap: {altered{at: func(p gpu.Ptr) gpu.Ptr {
			if first == 0 {
				first = p
			}
			return first
		}}, "a = alloc 1\nb = alloc 1"},
		blockdef.RuleRefusal: {altered{alloc: func(p inner, size int, s gpu.Stream) (pool.Block, error) {
			return p.Alloc(size+1, s)
		}}, "a = alloc 1024"},
		blockdef.RuleFit: {altered{alloc: func(p inner, _ int, s gpu.Stream) (pool.Block, error) {
			return p.Alloc(512, s)
		}}, "a = alloc 1\nb = alloc 1"},
		blockdef.RuleFree: {altered{free: func(inner, pool.Block, gpu.Stream) error { return errors.New("no") }}, "a = alloc 1"},
		blockdef.RuleBadFree: {altered{free: func(p inner, b pool.Block, s gpu.Stream) error {
			_ = p.Free(b, s)
			return nil
		}}, "a = alloc 1\nfree a\nrefree a"},
		pooldef.RuleStall: {altered{free: func(p inner, b pool.Block, s gpu.Stream) error {
			return errors.Join(s.Synchronize(t.Context()), p.Free(b, s))
		}}, "a = alloc 1\nfree a"},
	} {
		replay(t, wrap(c.target()), c.steps, rule)
	}
}

// silentDevice is a device that, like a real one, reports nothing.
type silentDevice struct{ gpu.Device }

func (d silentDevice) Close() error {
	_ = d.Device.Close()
	return nil
}

type neverWaits struct{ gpu.Stream }

func (neverWaits) Wait(gpu.Event) error { return nil }

func TestChecksumsShowARaceThatTheDeviceDoesNotReport(t *testing.T) {
	open := func() (gpu.Device, error) { return silentDevice{mock.New(mock.Schedule(mock.Late))}, nil }
	props.Check(t, wrap(Builtin(open)), props.Seed(1), props.MaxOps(2000))

	unordered := altered{alloc: func(p Pool[pool.Block], size int, s gpu.Stream) (pool.Block, error) {
		b, err := p.Alloc(size, neverWaits{s})
		return b, errors.Join(err, p.Use(b, s))
	}}.target()
	unordered.Device = open
	replay(t, wrap(unordered), "a = alloc 1\nsync-on 0\nfree a\nb = alloc-on 1 1\nsync-on 1", blockdef.RuleContent)
}

func TestMissingDeviceIsAnError(t *testing.T) {
	_, err := props.Run(t.Context(), wrap(Builtin(func() (gpu.Device, error) { return nil, gpu.ErrNoDevice })), props.MaxOps(1))
	if !errors.Is(err, gpu.ErrNoDevice) {
		t.Fatal(err)
	}
}
