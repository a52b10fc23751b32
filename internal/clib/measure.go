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

// A Measurement is how a library fared on the steps of a trace, up to the first that it got wrong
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

// A record is one step in the spool, which is a file that the child maps and writes its answers in.
// The first record is no step, and holds the fields marked so.
type record struct {
	size    uint64 // first: NsPerOp, as bits
	address uint64 // where the block went; first: the index of the step in hand
	name    script.Name
	op      script.Op // first: not 0 in a region
	align   uint8     // its logarithm
	refused bool
}

const recordSize = int(unsafe.Sizeof(record{}))

// bytes is sound because a record holds no pointers. Only this same program reads the spool.
func (r *record) bytes() []byte { return (*[recordSize]byte)(unsafe.Pointer(r))[:] }

// A Course is what a library is measured on.
type Course struct {
	Steps    iter.Seq[script.Step] // those of a heap, under small names
	Capacity uint64                // of the region, for a library that needs one
	Timed    bool
	// Placed, if not nil, is called afterwards for each block that was granted, with its address or offset.
	Placed func(step int, address uint64)
}

// Measure runs a course through a library: checked in one child, and timed in another.
func Measure(ctx context.Context, o Options, c Course) (_ Measurement, err error) {
	file, err := os.CreateTemp("", "allocheck-steps-")
	if err != nil {
		return Measurement{}, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	if err := spool(file, c.Steps); err != nil {
		return Measurement{}, err
	}
	v, err := runMeter(ctx, order{Options: o, Spool: file.Name(), Capacity: c.Capacity}, c.Timed)
	if err != nil {
		return Measurement{}, err
	}
	return unspool(io.NewSectionReader(file, 0, math.MaxInt64), v, c.Placed)
}

func spool(file io.Writer, steps iter.Seq[script.Step]) error {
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

func runMeter(ctx context.Context, o order, timed bool) (*machine.Violation, error) {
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

func unspool(file io.Reader, v *machine.Violation, placed func(int, uint64)) (Measurement, error) {
	var first, r record
	file = bufio.NewReader(file)
	if _, err := io.ReadFull(file, first.bytes()); err != nil {
		return Measurement{}, err
	}
	m := Measurement{Violation: v, Step: int(first.address), Refused: -1, NsPerOp: math.Float64frombits(first.size)}
	pages := pageSet{}
	for i := 0; m.Refused < 0; i++ {
		switch _, err := io.ReadFull(file, r.bytes()); {
		case errors.Is(err, io.EOF), v != nil && i == m.Step:
			return m, nil
		case err != nil:
			return m, err
		case r.refused:
			m.Refused = i
		case r.op != blockdef.Free && r.size > 0:
			if first.op != 0 {
				m.HighWater = max(m.HighWater, r.address+r.size)
			} else {
				m.HighWater += pageSize * pages.add(r.address/pageSize, (r.address+r.size-1)/pageSize)
			}
			if placed != nil {
				placed(i, r.address)
			}
		}
	}
	return m, nil
}

const pageSize = 4096

// A pageSet has a bit for each page.
type pageSet map[uint64]uint64

// add puts in the pages from first to last, and returns how many were new.
func (s pageSet) add(first, last uint64) (added uint64) {
	for word := first / 64; word <= last/64; word++ {
		low, high := max(first, word*64)%64, min(last, word*64+63)%64
		if fresh := (math.MaxUint64 << low) & (math.MaxUint64 >> (63 - high)) &^ s[word]; fresh != 0 {
			s[word] |= fresh
			added += uint64(bits.OnesCount64(fresh))
		}
	}
	return added
}
