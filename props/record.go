package props

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"unsafe"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/trace"
)

// Record returns a heap that does what h does, and writes each call to w as a step of a script, for
// [Replay], [Trace] and the command. The fields that are nil in h are nil in it too.
//
// Calls take turns, so that the script has their true order, and a step is written before its call
// is made, so that one that panics is the last line. A call that no step stands for, such as a Free
// of a foreign slice, becomes a comment. An error of w ends the recording and not the calls: Close
// returns it, as does Flush if w is a [bufio.Writer].
func Record(h Heap, w io.Writer) Heap {
	r := &recorder{w: w, live: map[blockKey][]script.Name{}}
	r.write(script.Params{script.Capacity: uint64(len(h.Memory))}.String())
	out := Heap{Memory: h.Memory}
	if h.Alloc != nil {
		out.Alloc = func(size int) ([]byte, error) {
			return r.alloc(blockdef.Alloc, size, 0, func() ([]byte, error) { return h.Alloc(size) })
		}
	}
	if h.AllocAligned != nil {
		out.AllocAligned = func(size, align int) ([]byte, error) {
			return r.alloc(blockdef.Aligned, size, align, func() ([]byte, error) { return h.AllocAligned(size, align) })
		}
	}
	if h.Realloc != nil {
		out.Realloc = func(b []byte, size int) ([]byte, error) {
			return r.realloc(b, size, 0, func() ([]byte, error) { return h.Realloc(b, size) })
		}
	}
	if h.ReallocAligned != nil {
		out.ReallocAligned = func(b []byte, size, align int) ([]byte, error) {
			return r.realloc(b, size, align, func() ([]byte, error) { return h.ReallocAligned(b, size, align) })
		}
	}
	if h.Footprint != nil {
		out.Footprint = func() uint64 { // it is no step, but it takes its turn
			r.mu.Lock()
			defer r.mu.Unlock()
			return h.Footprint()
		}
	}
	if h.Free != nil {
		out.Free = func(b []byte) error { return r.free(h.Free, b) }
	}
	if h.Reset != nil {
		out.Reset = func() {
			_ = r.plain(script.Step{Op: blockdef.Reset}, true, func() error { h.Reset(); return nil }) // it has no error
		}
	}
	if h.Validate != nil {
		out.Validate = func() error { return r.plain(script.Step{Op: commondef.Validate}, false, h.Validate) }
	}
	if h.Close != nil {
		out.Close = func() error { return r.plain(script.Step{Op: commondef.Close}, true, h.Close) }
	}
	for _, a := range h.Extra {
		out.Extra = append(out.Extra, r.action(a))
	}
	return out
}

type recorder struct {
	mu    sync.Mutex // guards the rest, and is held through each call
	w     io.Writer
	err   error
	named script.Name
	live  map[blockKey][]script.Name // empty blocks share a key, as do blocks that a bug has doubled
	freed map[blockKey]script.Name   // since the last request
}

// A blockKey tells blocks apart. An empty one may have the address of the block after it.
type blockKey struct {
	start *byte
	empty bool
}

// keyOf is sound because the pointer is only compared. A slice may have capacity and no first element to take the address of.
func keyOf(b []byte) blockKey { return blockKey{unsafe.SliceData(b), len(b) == 0} }

func (r *recorder) write(text string) {
	if r.err == nil {
		_, r.err = io.WriteString(r.w, text)
	}
}

// find returns a live block's key and name, or the name 0. The caller may have cut the slice down.
func (r *recorder) find(b []byte) (blockKey, script.Name) {
	key := keyOf(b)
	if len(r.live[key]) == 0 {
		key.empty = !key.empty
	}
	if names := r.live[key]; len(names) > 0 {
		return key, names[len(names)-1]
	}
	return keyOf(b), 0
}

func (r *recorder) forget(key blockKey) {
	if names := r.live[key]; len(names) > 1 {
		r.live[key] = names[:len(names)-1]
	} else {
		delete(r.live, key)
	}
}

// request makes a call for memory, and reports whether it was granted.
func (r *recorder) request(op script.Op, name script.Name, size, align int, call func() ([]byte, error)) (b []byte, granted bool, err error) {
	if size < 0 || align < 0 {
		r.write(fmt.Sprintf("# %s with a negative argument\n", op))
		b, err = call()
		return b, false, err
	}
	r.freed = nil
	r.write(script.Step{Op: op, Name: name, Args: [script.MaxArgs]uint64{uint64(size), uint64(align)}}.String())
	defer r.write("\n")
	if b, err = call(); err != nil || b == nil && size > 0 {
		r.write(" " + trace.Refused)
		return b, false, err
	}
	return b, true, nil
}

func (r *recorder) alloc(op script.Op, size, align int, call func() ([]byte, error)) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.define(op, size, align, call)
}

func (r *recorder) define(op script.Op, size, align int, call func() ([]byte, error)) ([]byte, error) {
	r.named++
	b, granted, err := r.request(op, r.named, size, align, call)
	if granted {
		r.live[keyOf(b)] = append(r.live[keyOf(b)], r.named)
	}
	return b, err
}

// realloc makes a call of ReallocAligned, or of Realloc if align is 0.
func (r *recorder) realloc(old []byte, size, align int, call func() ([]byte, error)) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	op, opIfNew := blockdef.Realloc, blockdef.Alloc
	if align != 0 {
		op, opIfNew = blockdef.ReallocAligned, blockdef.Aligned
	}
	key, name := r.find(old)
	if name == 0 {
		if old != nil {
			r.write("# the next step was a realloc of a block from outside the recording\n")
		}
		return r.define(opIfNew, size, align, call)
	}
	b, granted, err := r.request(op, name, size, align, call)
	if granted {
		r.forget(key)
		r.live[keyOf(b)] = append(r.live[keyOf(b)], name)
	}
	return b, err
}

func (r *recorder) free(free func([]byte) error, b []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	key, name := r.find(b)
	switch {
	case name != 0:
		r.write(script.Step{Op: blockdef.Free, Name: name}.String() + "\n")
	case r.freed[key] != 0:
		r.write(script.Step{Op: blockdef.Refree, Name: r.freed[key]}.String() + "\n")
	default:
		r.write("# free of a slice that is no live block of the recording\n")
	}
	err := free(b)
	if err == nil && name != 0 {
		if r.forget(key); r.freed == nil {
			r.freed = map[blockKey]script.Name{}
		}
		r.freed[key] = name
	}
	return err
}

// plain makes a call on the heap as a whole. After one that resets, every block is gone.
func (r *recorder) plain(step script.Step, resets bool, call func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.write(step.String() + "\n")
	if resets {
		r.live, r.freed = map[blockKey][]script.Name{}, nil
	}
	err := call()
	if step.Op == commondef.Close && r.err != nil {
		return errors.Join(err, fmt.Errorf("recording: %w", r.err))
	}
	return err
}

func (r *recorder) action(a Action) Action {
	if run := a.Run; run != nil {
		a.Run = func(arg uint64) error {
			step := script.Step{Op: commondef.Action, Label: a.Name, Args: [script.MaxArgs]uint64{arg}}
			return r.plain(step, a.Resets, func() error { return run(arg) })
		}
	}
	return a
}
