package gputest

import (
	"errors"

	"github.com/allocheck/allocheck/gpu"
)

// foreign is a kernel, an event and pinned memory of no back end.
type foreign struct{ gpu.Event }

func (foreign) Name() string                      { return "foreign" }
func (foreign) Access(_, size int, _ bool) []byte { return make([]byte, size) }

func badArguments(r *rig) {
	s, p, alien := r.stream(), r.alloc(64), gpu.NewPinned(foreign{}, 8)
	r.ok(s.Memset(p, 5, 64))
	for _, size := range []int{0, -1} {
		_, err := r.Alloc(size)
		r.fails("Alloc of no bytes", err, gpu.ErrInvalid)
		_, err = r.AllocPinned(size)
		r.fails("AllocPinned of no bytes", err, gpu.ErrInvalid)
	}
	args := []uint64{uint64(p), 8, 1, uint64(p)}
	for what, err := range map[string]error{
		"a negative Copy":              s.Copy(p, p.Add(32), -1),
		"a negative Memset":            s.Memset(p, 0, -1),
		"a Copy onto its end":          s.Copy(p.Add(7), p, 8),
		"a Copy onto its start":        s.Copy(p, p.Add(7), 8),
		"a copy from foreign memory":   s.CopyToDevice(p, alien),
		"a copy to foreign memory":     s.CopyToHost(alien, p),
		"FreePinned of foreign memory": r.FreePinned(alien),
		"FreePinned of nothing":        r.FreePinned(gpu.Pinned{}),
		"a foreign kernel":             s.Launch(foreign{}, gpu.Grid{}),
		"a nil kernel":                 s.Launch(nil, gpu.Grid{}),
		"a negative grid":              s.Launch(r.checksum, gpu.Grid{Blocks: -1}, args...),
		"too many threads":             s.Launch(r.checksum, gpu.Grid{Threads: 1025}, args...),
		"Record of a foreign event":    s.Record(foreign{}),
		"Wait for a nil event":         s.Wait(nil),
	} {
		r.fails(what, err, gpu.ErrInvalid)
	}
	r.ok(s.Copy(p.Add(8), p, 8))
	r.holds(s, p, filled(5, 64))
}

func released(r *rig) {
	live, kept := r.stream(), r.alloc(8)
	s, err := r.NewStream()
	r.ok(err)
	e, err := r.NewEvent()
	r.ok(err)
	p, err := r.Alloc(8)
	r.ok(err)
	host, err := r.AllocPinned(8)
	r.ok(err)
	r.fails("Free of the middle", r.Free(p.Add(1)), gpu.ErrInvalid)
	r.fails("FreePinned of a part", r.FreePinned(host.Slice(0, 4)), gpu.ErrInvalid)
	r.ok(errors.Join(s.Close(), e.Close(), r.Free(p), r.FreePinned(host)))

	r.fails("a second Free", r.Free(p), gpu.ErrInvalid)
	r.fails("a second FreePinned", r.FreePinned(host), gpu.ErrInvalid)
	r.fails("a copy from freed memory", live.CopyToDevice(kept, host), gpu.ErrInvalid)
	_, streamErr := s.Done()
	_, eventErr := e.Done()
	for what, err := range map[string]error{
		"a second Close of a stream":     s.Close(),
		"a second Close of an event":     e.Close(),
		"work on a closed stream":        s.Memset(kept, 0, 8),
		"Done of a closed stream":        streamErr,
		"Done of a closed event":         eventErr,
		"Synchronize of a closed stream": s.Synchronize(r.t.Context()),
		"Synchronize of a closed event":  e.Synchronize(r.t.Context()),
		"Record of a closed event":       live.Record(e),
		"Wait for a closed event":        live.Wait(e),
	} {
		r.fails(what, err, gpu.ErrClosed)
	}
}
