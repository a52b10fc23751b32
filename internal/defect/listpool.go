package defect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/gpu"
)

// A listPool is a user's pool of device memory, with a free list and one event for each stream. The event
// comes after all the work on the list's blocks. A stream that finds nothing in its own list takes over
// that of another.
type listPool struct {
	self   listPoolMethods
	device gpu.Device
	lists  []*streamList
	live   map[gpu.Ptr]*cachedBlock
	held   int // bytes
}

type listPoolMethods interface {
	sizeClass(size int) int
	takeOver(mine, other *streamList) error
	take(l *streamList, i int) *cachedBlock
	grow(class int) (*cachedBlock, error)
	used(b *cachedBlock, s gpu.Stream) error
	trimList(l *streamList) error
	closeEvents() error
}

type streamList struct {
	stream gpu.Stream
	event  gpu.Event
	blocks []*cachedBlock
}

type cachedBlock struct {
	ptr   gpu.Ptr
	size  int
	users []gpu.Stream
}

var errNotLive = errors.New("the block is not live")

func (p *listPool) listOf(s gpu.Stream) (*streamList, error) {
	if i := slices.IndexFunc(p.lists, func(l *streamList) bool { return l.stream == s }); i >= 0 {
		return p.lists[i], nil
	}
	e, err := p.device.NewEvent()
	if err != nil {
		return nil, err
	}
	l := &streamList{stream: s, event: e}
	p.lists = append(p.lists, l)
	return l, nil
}

func (l *streamList) find(class int) int {
	return slices.IndexFunc(l.blocks, func(b *cachedBlock) bool { return b.size == class })
}

func (p *listPool) alloc(size int, s gpu.Stream) (gpu.Ptr, error) {
	mine, err := p.listOf(s)
	if err != nil {
		return 0, err
	}
	class := p.self.sizeClass(size)
	for _, other := range p.lists {
		if mine.find(class) < 0 && other.find(class) >= 0 {
			if err := p.self.takeOver(mine, other); err != nil {
				return 0, err
			}
		}
	}
	var b *cachedBlock
	if i := mine.find(class); i >= 0 {
		b = p.self.take(mine, i)
	} else if b, err = p.self.grow(class); err != nil {
		return 0, err
	}
	p.live[b.ptr], b.users = b, nil
	return b.ptr, nil
}

func (p *listPool) sizeClass(size int) int { return int(roundUp(uint64(size), gpu.Align)) }

func (p *listPool) takeOver(mine, other *streamList) error {
	mine.blocks, other.blocks = append(mine.blocks, other.blocks...), nil
	return errors.Join(mine.stream.Wait(other.event), mine.stream.Record(mine.event))
}

func (p *listPool) take(l *streamList, i int) *cachedBlock {
	b := l.blocks[i]
	l.blocks = slices.Delete(l.blocks, i, i+1)
	return b
}

// grow gives back what it has cached if the device is out of memory, and tries once more.
func (p *listPool) grow(class int) (*cachedBlock, error) {
	ptr, err := p.device.Alloc(class)
	if errors.Is(err, gpu.ErrNoMemory) {
		if err = p.trim(); err == nil {
			ptr, err = p.device.Alloc(class)
		}
	}
	if err != nil {
		return nil, err
	}
	p.held += class
	return &cachedBlock{ptr: ptr, size: class}, nil
}

func (p *listPool) use(ptr gpu.Ptr, s gpu.Stream) error {
	if b := p.live[ptr]; b != nil {
		return p.self.used(b, s)
	}
	return errNotLive
}

func (p *listPool) used(b *cachedBlock, s gpu.Stream) error {
	b.users = append(b.users, s)
	return nil
}

func (p *listPool) free(ptr gpu.Ptr, s gpu.Stream) error {
	b := p.live[ptr]
	if b == nil {
		return errNotLive
	}
	mine, err := p.listOf(s)
	if err != nil {
		return err
	}
	for _, user := range b.users {
		// The list's event is free to borrow: the stream already follows all that it stood for.
		err = errors.Join(err, user.Record(mine.event), s.Wait(mine.event))
	}
	delete(p.live, ptr)
	mine.blocks = append(mine.blocks, b)
	return errors.Join(err, s.Record(mine.event))
}

func (p *listPool) trim() (err error) {
	for _, l := range p.lists {
		err = errors.Join(err, p.self.trimList(l))
	}
	return err
}

func (p *listPool) trimList(l *streamList) error {
	if err := l.event.Synchronize(context.Background()); err != nil {
		return err
	}
	return p.release(l)
}

// release gives the device the blocks of a list.
func (p *listPool) release(l *streamList) (err error) {
	for _, b := range l.blocks {
		p.held -= b.size
		err = errors.Join(err, p.device.Free(b.ptr))
	}
	l.blocks = nil
	return err
}

func (p *listPool) validate() error {
	sum := 0
	for _, b := range p.live {
		sum += b.size
	}
	for _, l := range p.lists {
		for _, b := range l.blocks {
			sum += b.size
		}
	}
	if sum != p.held {
		return fmt.Errorf("the blocks take %d bytes, and the pool counts %d", sum, p.held)
	}
	return nil
}

func (p *listPool) close() error { return errors.Join(p.trim(), p.self.closeEvents()) }

func (p *listPool) closeEvents() (err error) {
	for _, l := range p.lists {
		err = errors.Join(err, l.event.Close())
	}
	return err
}
