package clib

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"math/bits"
	"os"
	"unsafe"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A Measurement is what a library did with the steps of a trace, up to the first that it got wrong
// or refused.
type Measurement struct {
	Violation *machine.Violation
	Step      int // the index of the step that broke the rule, or their number if that showed after the last
	Refused   int // the index of the step that it refused, or -1
	// HighWater is the highest end of a block in a region, and for a malloc family, the size of all
	// the pages that ever held a block.
	HighWater uint64
	// NsPerOp is the time of a step without the checks, less that of calling an empty C function.
	NsPerOp float64
}

// A record is one step in the step file, which the child maps and writes its answers in. The first
// record is a header and no step: "header:" says what a field holds there.
type record struct {
	size    uint64 // header: NsPerOp, as bits
	address uint64 // where the block went; header: the index of the step in progress
	name    script.Name
	op      script.Op // header: not 0 in a region
	align   uint8     // its logarithm
	refused bool
}

const recordSize = int(unsafe.Sizeof(record{}))

// bytes is sound because a record holds no pointers. Only this same program reads the step file.
func (r *record) bytes() []byte { return (*[recordSize]byte)(unsafe.Pointer(r))[:] }

// A Workload is what a library is measured on.
type Workload struct {
	Steps    iter.Seq[script.Step] // those of a heap, under small names
	Capacity uint64                // of the region, for a library that needs one
	Timed    bool
	// Placed, if not nil, is called afterwards for each block that was granted, with its address or offset.
	Placed func(step int, address uint64)
}

// Measure runs a workload through a library: checked in one child, and timed in another.
func Measure(ctx context.Context, o Options, w Workload) (_ Measurement, err error) {
	file, err := os.CreateTemp("", "allocheck-steps-")
	if err != nil {
		return Measurement{}, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	if err := writeSteps(file, w.Steps); err != nil {
		return Measurement{}, err
	}
	v, err := runMeter(ctx, childArgs{Options: o, StepFile: file.Name(), Capacity: w.Capacity}, w.Timed)
	if err != nil {
		return Measurement{}, err
	}
	return readResults(io.NewSectionReader(file, 0, math.MaxInt64), v, w.Placed)
}

func writeSteps(file io.Writer, steps iter.Seq[script.Step]) error {
	w, r := bufio.NewWriter(file), new(record)
	_, _ = w.Write(r.bytes()) // the writer keeps its error for Flush
	for s := range steps {
		*r = record{size: s.Args[0], name: s.Name, op: s.Op, align: uint8(bits.Len64(s.Args[1] >> 1))}
		if _, err := w.Write(r.bytes()); err != nil {
			return err
		}
	}
	return w.Flush()
}

// runMeter makes the pass that checks, and then if asked the pass that times, each in a child of its own.
func runMeter(ctx context.Context, o childArgs, timed bool) (*machine.Violation, error) {
	command, err := o.command()
	if err != nil {
		return nil, err
	}
	command.Memory = 8 << 30
	target, err := command.Remote(ctx)
	if err != nil {
		return nil, err
	}
	x, err := command.Spawner(ctx, target, search.Config{})()
	if err != nil {
		return nil, err
	}
	var r run.Result
	for _, pass := range []string{checkPass, timePass} {
		step := script.Step{Op: commondef.Action, Label: pass}
		if r, err = x.Execute(ctx, search.Job{Script: script.Script{Steps: []script.Step{step}}, Explain: true}); r.Violation != nil {
			r.Violation.Message = cmp.Or(r.Violation.WithoutStep, r.Violation.Message) // a pass is no step of the trace
		}
		if err != nil || r.Violation != nil || !timed {
			break
		}
		x.Restart()
	}
	return r.Violation, errors.Join(err, context.Cause(ctx), x.Close())
}

// readResults reads what the child wrote. v is the rule that it broke, if any.
func readResults(file io.Reader, v *machine.Violation, placed func(int, uint64)) (Measurement, error) {
	var header, r record
	file = bufio.NewReader(file)
	if _, err := io.ReadFull(file, header.bytes()); err != nil {
		return Measurement{}, err
	}
	m := Measurement{Violation: v, Step: int(header.address), Refused: -1, NsPerOp: math.Float64frombits(header.size)}
	pages := PageSet{}
	for i := 0; m.Refused < 0; i++ {
		switch _, err := io.ReadFull(file, r.bytes()); {
		case errors.Is(err, io.EOF), v != nil && i == m.Step:
			return m, nil
		case err != nil:
			return m, err
		case r.refused:
			m.Refused = i
		case r.op != blockdef.Free && r.size > 0:
			if header.op != 0 {
				m.HighWater = max(m.HighWater, r.address+r.size)
			} else {
				m.HighWater += pages.Add(r.address, r.size)
			}
			if placed != nil {
				placed(i, r.address)
			}
		}
	}
	return m, nil
}
