package pools

import (
	"errors"
	"fmt"
	"math"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A UserPool is one instance of anyone's stream-ordered pool. A nil field is an operation that it lacks.
//
// gpuprop.Pool is an alias of it, so an exported field or method is public.
type UserPool struct {
	// Alloc returns a block for the work submitted to s from now on. The size is above 0. Any error is a
	// refusal. It is required.
	Alloc func(size int, s gpu.Stream) (gpu.Ptr, error)
	// Free gives back a block on which work may still be pending. s is the stream of Alloc. It is required.
	Free func(p gpu.Ptr, s gpu.Stream) error
	// Use says that s has been given work on p too, which must finish before the memory is used again.
	// Without it, only the stream of Alloc touches a block.
	Use func(p gpu.Ptr, s gpu.Stream) error
	// Trim gives the device back as much as the pool likes.
	Trim func() error
	// Validate is the pool's own consistency check.
	Validate func() error
	// Close comes once, when every block is freed, though work on them may be pending. It releases all
	// that the pool has of the device. Without it, the pool may keep that.
	Close func() error
}

func (p *UserPool) check() error {
	switch {
	case p.Alloc == nil:
		return errors.New("the field Pool.Alloc is nil, and it is required")
	case p.Free == nil:
		return errors.New("the field Pool.Free is nil, and it is required")
	}
	return nil
}

// A UserTarget opens a UserPool on the mock. A script's seed is the mock's schedule.
type UserTarget struct {
	New func(d gpu.Device) (UserPool, error)
}

const (
	userAllocs = iota
	userBlocks
	userRefusals
	userOtherStream
	userFaults
)

// Spec implements machine.Target.
func (t UserTarget) Spec() (machine.Spec, error) {
	if t.New == nil {
		return machine.Spec{}, errors.New("the open function is nil")
	}
	spec := machine.Spec{
		Counters: []machine.Counter{
			userAllocs:      {Name: "blocks granted"},
			userBlocks:      {Name: "most live blocks", Peak: true},
			userRefusals:    {Name: "refusals"},
			userOtherStream: {Name: "blocks reused by another stream"},
			userFaults:      {Name: "allocations that the device refused"},
		},
		Fields:    map[script.Op]string{pooldef.UseOn: "Use", pooldef.Trim: "Trim", commondef.Validate: "Validate"},
		Ungranted: "Pool.Alloc returned an error every time",
	}
	spec.Params[script.Seed] = script.Range{Max: math.MaxUint16, Step: 1}
	return spec, nil
}

// Open implements machine.Target.
func (t UserTarget) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	m := &userMachine{env: env, mock: device.Mock(p[script.Seed]), named: map[script.Name]*blockMemory{}}
	err := m.work.open(m.mock)
	if err == nil {
		m.pool, err = t.New(lentDevice{m.mock})
	}
	if err != nil {
		return nil, fmt.Errorf("opening the pool: %w", err)
	}
	if env.WantsCode() {
		env.NoteCode(t.New, m.pool)
	}
	if err = m.pool.check(); err != nil {
		m.Abort()
		return nil, err
	}
	return m, nil
}

// A lentDevice is the mock as the pool sees it. If the pool could close it, the machine's own streams
// would be reported as leaks.
type lentDevice struct{ *mock.Device }

func (lentDevice) Close() error {
	return errors.New("the device must outlive the pool, and allocheck closes it")
}
