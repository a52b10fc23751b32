package defect

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// A streamPool is a first-fit pool of device memory in which each hole carries, for every stream
// that used it, the event after which it is safe.
type streamPool struct {
	self           streamPoolMethods
	device         gpu.Device
	limit, segment uint64
	segments       []stretch
	holes          []stretch // in order of address
	live           map[gpu.Ptr]*loan
	events         []gpu.Event // all that it has made
	counts         allocators.Stats
	closed         bool
}

type streamPoolMethods interface {
	order(s gpu.Stream, hole stretch) error
	merged(a, b lastUses) lastUses
	mark(l *loan, s gpu.Stream)
	record(s gpu.Stream) (int, error)
	growth(size uint64) uint64
	idle(hole stretch) bool
	settle(ctx context.Context, hole stretch) error
	giveBack(hole stretch) error
	closeEvents() error
}

// lastUses holds an index in events for each stream. A higher one is newer.
type lastUses map[gpu.Stream]int

type stretch struct {
	base, ptr gpu.Ptr // of the segment, and its own
	size      uint64
	uses      lastUses
}

type loan struct {
	stretch
	streams []gpu.Stream
}

func (l *loan) Ptr() gpu.Ptr {
	if l == nil {
		return 0
	}
	return l.ptr
}

func (p *streamPool) Alloc(size int, s gpu.Stream) (*loan, error) {
	if p.closed {
		return nil, allocators.ErrClosed
	}
	if size == 0 {
		return nil, nil
	}
	need := (uint64(size) + gpu.Align - 1) &^ (gpu.Align - 1)
	fits := func(h stretch) bool { return h.size >= need }
	if !slices.ContainsFunc(p.holes, fits) {
		if err := p.grow(need); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(p.holes, fits)
	hole := &p.holes[i]
	if err := p.self.order(s, *hole); err != nil {
		return nil, err
	}
	l := &loan{stretch{base: hole.base, ptr: hole.ptr, size: need}, []gpu.Stream{s}}
	if hole.ptr, hole.size = hole.ptr+gpu.Ptr(need), hole.size-need; hole.size == 0 {
		p.holes = slices.Delete(p.holes, i, i+1)
	}
	p.live[l.ptr] = l
	p.counts.Allocs++
	p.counts.Used += need
	p.counts.Peak = max(p.counts.Peak, p.counts.Used)
	return l, nil
}

// order puts s after the other streams that used a hole.
func (p *streamPool) order(s gpu.Stream, hole stretch) error {
	for _, e := range slices.Sorted(maps.Values(hole.uses)) {
		if own, ok := hole.uses[s]; ok && own == e {
			continue
		}
		if err := s.Wait(p.events[e]); err != nil {
			return err
		}
	}
	return nil
}

func (p *streamPool) grow(need uint64) error {
	if need > p.limit-p.counts.Capacity {
		if err := p.shrink(context.Background(), p.idle); err != nil {
			return err
		}
	}
	if need > p.limit-p.counts.Capacity {
		p.counts.Refusals++
		return allocators.ErrNoSpace
	}
	size := p.self.growth(need)
	base, err := p.device.Alloc(int(size))
	if err != nil {
		return err
	}
	p.counts.Capacity += size
	p.segments = append(p.segments, stretch{base: base, size: size})
	p.insert(stretch{base: base, ptr: base, size: size})
	return nil
}

func (p *streamPool) growth(need uint64) uint64 {
	return min(max(need, p.segment), p.limit-p.counts.Capacity)
}

func (p *streamPool) Use(l *loan, s gpu.Stream) error {
	if l != nil {
		p.self.mark(l, s)
	}
	return nil
}

func (p *streamPool) mark(l *loan, s gpu.Stream) { l.streams = append(l.streams, s) }

func (p *streamPool) Free(l *loan, s gpu.Stream) (err error) {
	if l == nil {
		return nil
	}
	if p.live[l.ptr] != l {
		return allocators.ErrBadBlock
	}
	hole := l.stretch
	hole.uses, l.streams = lastUses{}, append(l.streams, s)
	for _, user := range l.streams {
		if _, done := hole.uses[user]; done {
			continue
		}
		if hole.uses[user], err = p.self.record(user); err != nil {
			return err
		}
	}
	delete(p.live, l.ptr)
	p.counts.Frees++
	p.counts.Used -= l.size
	p.insert(hole)
	return nil
}

func (p *streamPool) record(s gpu.Stream) (int, error) {
	e, err := p.device.NewEvent()
	if err != nil {
		return 0, err
	}
	p.events = append(p.events, e)
	return len(p.events) - 1, s.Record(e)
}

func (p *streamPool) insert(hole stretch) {
	i := 0
	for i < len(p.holes) && p.holes[i].ptr < hole.ptr {
		i++
	}
	p.holes = slices.Insert(p.holes, i, hole)
	for _, j := range [...]int{i, i - 1} {
		if j < 0 || j+1 >= len(p.holes) {
			continue
		}
		if a, b := &p.holes[j], p.holes[j+1]; a.base == b.base && a.ptr+gpu.Ptr(a.size) == b.ptr {
			a.size, a.uses = a.size+b.size, p.self.merged(a.uses, b.uses)
			p.holes = slices.Delete(p.holes, j+1, j+2)
		}
	}
}

func (p *streamPool) merged(a, b lastUses) lastUses {
	both := lastUses{}
	maps.Copy(both, a)
	for s, e := range b {
		both[s] = max(both[s], e)
	}
	return both
}

func (p *streamPool) Trim(ctx context.Context) error { return p.shrink(ctx, p.self.idle) }

func (p *streamPool) shrink(ctx context.Context, idle func(stretch) bool) error {
	for i := len(p.holes) - 1; i >= 0; i-- {
		hole := p.holes[i]
		if !idle(hole) {
			continue
		}
		if err := p.self.settle(ctx, hole); err != nil {
			return err
		}
		p.holes = slices.Delete(p.holes, i, i+1)
		p.counts.Capacity -= hole.size
		if err := p.self.giveBack(hole); err != nil {
			return err
		}
	}
	return nil
}

// idle reports whether a hole is a whole segment.
func (p *streamPool) idle(hole stretch) bool {
	return slices.ContainsFunc(p.segments, func(s stretch) bool { return s.base == hole.base && s.size == hole.size })
}

func (p *streamPool) settle(ctx context.Context, hole stretch) error {
	for _, e := range slices.Sorted(maps.Values(hole.uses)) {
		if err := p.events[e].Synchronize(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *streamPool) giveBack(hole stretch) error {
	p.segments = slices.DeleteFunc(p.segments, func(s stretch) bool { return s.base == hole.base })
	return p.device.Free(hole.base)
}

func (p *streamPool) Stats() allocators.Stats {
	s := p.counts
	s.Free, s.Blocks, s.Holes = s.Capacity-s.Used, len(p.live), len(p.holes)
	for _, h := range p.holes {
		s.LargestHole = max(s.LargestHole, h.size)
	}
	return s
}

func (p *streamPool) Validate() error {
	free := uint64(0)
	for _, h := range p.holes {
		free += h.size
	}
	if free != p.counts.Capacity-p.counts.Used {
		return allocators.ErrCorrupt
	}
	return nil
}

func (p *streamPool) Close() error {
	err := p.device.Synchronize(context.Background())
	if err != nil && !errors.Is(err, gpu.ErrLost) {
		return err
	}
	for _, s := range p.segments {
		err = errors.Join(err, p.device.Free(s.base))
	}
	err = errors.Join(err, p.self.closeEvents())
	p.closed, p.segments, p.holes, p.events = true, nil, nil, nil
	return err
}

func (p *streamPool) closeEvents() (err error) {
	for _, e := range p.events {
		err = errors.Join(err, e.Close())
	}
	return err
}
