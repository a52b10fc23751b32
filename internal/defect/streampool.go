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
	segments       []poolRange
	holes          []poolRange // in order of address
	live           map[gpu.Ptr]*poolBlock
	events         []gpu.Event // all that it has made
	counts         allocators.Stats
	closed         bool
}

type streamPoolMethods interface {
	orderAfterUses(s gpu.Stream, hole poolRange) error
	merged(a, b lastUses) lastUses
	addStream(b *poolBlock, s gpu.Stream)
	record(s gpu.Stream) (int, error)
	segmentSize(size uint64) uint64
	isWholeSegment(hole poolRange) bool
	awaitUses(ctx context.Context, hole poolRange) error
	freeSegment(hole poolRange) error
	closeEvents() error
}

// lastUses holds an index in events for each stream. A higher one is newer.
type lastUses map[gpu.Stream]int

// A poolRange is a segment, a hole or a block.
type poolRange struct {
	base, ptr gpu.Ptr // of the segment, and its own
	size      uint64
	uses      lastUses
}

type poolBlock struct {
	poolRange
	streams []gpu.Stream // that have used it
}

func (b *poolBlock) Ptr() gpu.Ptr {
	if b == nil {
		return 0
	}
	return b.ptr
}

func (p *streamPool) Alloc(size int, s gpu.Stream) (*poolBlock, error) {
	if p.closed {
		return nil, allocators.ErrClosed
	}
	if size == 0 {
		return nil, nil
	}
	need := roundUp(uint64(size), gpu.Align)
	fits := func(h poolRange) bool { return h.size >= need }
	if !slices.ContainsFunc(p.holes, fits) {
		if err := p.grow(need); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(p.holes, fits)
	hole := &p.holes[i]
	if err := p.self.orderAfterUses(s, *hole); err != nil {
		return nil, err
	}
	b := &poolBlock{poolRange{base: hole.base, ptr: hole.ptr, size: need}, []gpu.Stream{s}}
	if hole.ptr, hole.size = hole.ptr+gpu.Ptr(need), hole.size-need; hole.size == 0 {
		p.holes = slices.Delete(p.holes, i, i+1)
	}
	p.live[b.ptr] = b
	p.counts.Allocs++
	p.counts.Used += need
	p.counts.Peak = max(p.counts.Peak, p.counts.Used)
	return b, nil
}

// orderAfterUses puts s after the other streams that used a hole.
func (p *streamPool) orderAfterUses(s gpu.Stream, hole poolRange) error {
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
		if err := p.freeSegments(context.Background(), p.isWholeSegment); err != nil {
			return err
		}
	}
	if need > p.limit-p.counts.Capacity {
		p.counts.Refusals++
		return allocators.ErrNoSpace
	}
	size := p.self.segmentSize(need)
	base, err := p.device.Alloc(int(size))
	if err != nil {
		return err
	}
	p.counts.Capacity += size
	p.segments = append(p.segments, poolRange{base: base, size: size})
	p.insert(poolRange{base: base, ptr: base, size: size})
	return nil
}

func (p *streamPool) segmentSize(need uint64) uint64 {
	return min(max(need, p.segment), p.limit-p.counts.Capacity)
}

func (p *streamPool) Use(b *poolBlock, s gpu.Stream) error {
	if b != nil {
		p.self.addStream(b, s)
	}
	return nil
}

func (p *streamPool) addStream(b *poolBlock, s gpu.Stream) { b.streams = append(b.streams, s) }

func (p *streamPool) Free(b *poolBlock, s gpu.Stream) (err error) {
	if b == nil {
		return nil
	}
	if p.live[b.ptr] != b {
		return allocators.ErrBadBlock
	}
	hole := b.poolRange
	hole.uses, b.streams = lastUses{}, append(b.streams, s)
	for _, stream := range b.streams {
		if _, done := hole.uses[stream]; done {
			continue
		}
		if hole.uses[stream], err = p.self.record(stream); err != nil {
			return err
		}
	}
	delete(p.live, b.ptr)
	p.counts.Frees++
	p.counts.Used -= b.size
	p.insert(hole)
	return nil
}

// record puts a new event on s, and returns its index.
func (p *streamPool) record(s gpu.Stream) (int, error) {
	e, err := p.device.NewEvent()
	if err != nil {
		return 0, err
	}
	p.events = append(p.events, e)
	return len(p.events) - 1, s.Record(e)
}

func (p *streamPool) insert(hole poolRange) {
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

func (p *streamPool) Trim(ctx context.Context) error {
	return p.freeSegments(ctx, p.self.isWholeSegment)
}

func (p *streamPool) freeSegments(ctx context.Context, unused func(poolRange) bool) error {
	for i := len(p.holes) - 1; i >= 0; i-- {
		hole := p.holes[i]
		if !unused(hole) {
			continue
		}
		if err := p.self.awaitUses(ctx, hole); err != nil {
			return err
		}
		p.holes = slices.Delete(p.holes, i, i+1)
		p.counts.Capacity -= hole.size
		if err := p.self.freeSegment(hole); err != nil {
			return err
		}
	}
	return nil
}

// isWholeSegment reports whether a hole's segment has no block.
func (p *streamPool) isWholeSegment(hole poolRange) bool {
	return slices.ContainsFunc(p.segments, func(s poolRange) bool { return s.base == hole.base && s.size == hole.size })
}

func (p *streamPool) awaitUses(ctx context.Context, hole poolRange) error {
	for _, e := range slices.Sorted(maps.Values(hole.uses)) {
		if err := p.events[e].Synchronize(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *streamPool) freeSegment(hole poolRange) error {
	p.segments = slices.DeleteFunc(p.segments, func(s poolRange) bool { return s.base == hole.base })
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
