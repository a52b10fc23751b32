package malloc

import (
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/cmem"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// overstating returns a bump allocator of 16-byte blocks whose UsableSize says 32.
func overstating(t *testing.T) machine.Target {
	t.Helper()
	next := cmem.Address(pool[:])
	target, err := New(Family{
		Malloc:     func(uintptr) uintptr { next += 16; return next },
		UsableSize: func(uintptr) uintptr { return 32 },
	}, Process{}, blocks.Promises{Bounded: true, Concurrent: true, Align: 1})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// pool is a global so that its address, which the machine holds as a number, never changes.
var pool [128]byte

func TestAdviceNamesTheFlagAndNotThePromise(t *testing.T) {
	m, err := overstating(t).Open(new(machine.Env), script.Params{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Abort()
	if _, v := m.Apply(&script.Step{Op: blockdef.Alloc, Name: 1, Args: [script.MaxArgs]uint64{16}}); v != nil {
		t.Fatal(v)
	}
	_, v := m.Apply(&script.Step{Op: blockdef.Alloc, Name: 2, Args: [script.MaxArgs]uint64{16}})
	if v == nil || v.Rule != blockdef.RuleOverlap || !strings.Contains(v.Advice, "--usable-size=false") {
		t.Errorf("got %#v", v)
	}
}

func TestAMallocNeedNotBecomeFull(t *testing.T) {
	spec, err := overstating(t).Spec()
	if err != nil {
		t.Fatal(err)
	}
	var never string
	for _, c := range spec.Counters {
		never += c.Never + "\n"
	}
	if strings.Contains(never, "Bounded") || !strings.Contains(never, "Concurrent: no calls overlapped") {
		t.Errorf("the counters want:\n%s", never)
	}
}
