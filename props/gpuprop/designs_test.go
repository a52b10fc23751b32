package gpuprop_test

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/props/gpuprop"
)

// Correct pools, each of another design.

// passThrough frees each block at once, when the whole device is idle.
func passThrough(d gpu.Device) (gpuprop.Pool, error) {
	return gpuprop.Pool{
		Alloc: func(size int, _ gpu.Stream) (gpu.Ptr, error) { return d.Alloc(size) },
		Free: func(p gpu.Ptr, _ gpu.Stream) error {
			return errors.Join(d.Synchronize(context.Background()), d.Free(p))
		},
		Use:   func(gpu.Ptr, gpu.Stream) error { return nil },
		Close: func() error { return nil },
	}, nil
}

// perStream never lets a block leave its stream, so it needs no event. It packs powers of two into slabs with no
// alignment, refuses what a slab cannot hold, and keeps its memory.
func perStream(d gpu.Device) (gpuprop.Pool, error) {
	const slab = 8 << 10
	type list struct {
		stream gpu.Stream
		class  int
	}
	free, lists := map[list][]gpu.Ptr{}, map[gpu.Ptr]list{}
	var next gpu.Ptr
	left := 0
	return gpuprop.Pool{
		Alloc: func(size int, s gpu.Stream) (_ gpu.Ptr, err error) {
			if size > slab {
				return 0, errors.New("too large")
			}
			l := list{s, 1 << bits.Len(uint(size-1))}
			if blocks := free[l]; len(blocks) > 0 {
				free[l] = blocks[1:]
				return blocks[0], nil
			}
			if l.class > left {
				fresh, err := d.Alloc(slab)
				if err != nil {
					return 0, err
				}
				next, left = fresh, slab
			}
			p := next
			lists[p], next, left = l, next.Add(l.class), left-l.class
			return p, nil
		},
		Free: func(p gpu.Ptr, s gpu.Stream) error {
			if s != lists[p].stream {
				return errors.New("that is not the stream of Alloc")
			}
			free[lists[p]] = append(free[lists[p]], p)
			return nil
		},
	}, nil
}

// A polling pool never makes a stream wait. It records an event in each Use and Free, and reuses a block
// once all are done. It clears a block before it grants it.
type polling struct {
	device gpu.Device
	live   map[gpu.Ptr]*polled
	free   []*polled
	hasty  bool // a bug: Trim frees a block that is done, and keeps its events
}

type polled struct {
	ptr    gpu.Ptr
	size   int
	events []gpu.Event
}

func (p polling) open(d gpu.Device) (gpuprop.Pool, error) {
	p.device, p.live = d, map[gpu.Ptr]*polled{}
	return gpuprop.Pool{Alloc: p.alloc, Free: p.release, Use: p.record, Trim: p.trim, Close: p.trim}, nil
}

func (b *polled) done() bool {
	return !slices.ContainsFunc(b.events, func(e gpu.Event) bool {
		done, _ := e.Done()
		return !done
	})
}

func (b *polled) closeEvents() (err error) {
	for _, e := range b.events {
		err = errors.Join(err, e.Synchronize(context.Background()), e.Close())
	}
	b.events = nil
	return err
}

func (p *polling) alloc(size int, s gpu.Stream) (_ gpu.Ptr, err error) {
	b := &polled{size: size}
	if i := slices.IndexFunc(p.free, func(b *polled) bool { return b.size == size && b.done() }); i >= 0 {
		b = p.free[i]
		p.free = slices.Delete(p.free, i, i+1)
	} else if b.ptr, err = p.device.Alloc(size); err != nil {
		return 0, err
	}
	p.live[b.ptr] = b
	return b.ptr, errors.Join(b.closeEvents(), s.Memset(b.ptr, 0, size))
}

func (p *polling) record(ptr gpu.Ptr, s gpu.Stream) error {
	e, err := p.device.NewEvent()
	if err != nil {
		return err
	}
	p.live[ptr].events = append(p.live[ptr].events, e)
	return s.Record(e)
}

func (p *polling) release(ptr gpu.Ptr, s gpu.Stream) error {
	p.free = append(p.free, p.live[ptr])
	return p.record(ptr, s)
}

func (p *polling) trim() (err error) {
	for _, b := range p.free {
		if !p.hasty || !b.done() {
			err = errors.Join(err, b.closeEvents())
		}
		err = errors.Join(err, p.device.Free(b.ptr))
	}
	p.free = nil
	return err
}
