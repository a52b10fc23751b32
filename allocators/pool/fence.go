package pool

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/gpu"
)

// A fence says that a stream may use the free range [from, to) until an event, which the fence owns.
// The fences of different streams can overlap.
type fence struct {
	from, to gpu.Ptr
	stream   gpu.Stream
	event    gpu.Event
}

// search returns the index of the first fence that starts at or after p.
func (seg *segment) search(p gpu.Ptr) int {
	i, _ := slices.BinarySearchFunc(seg.fences, p, func(f fence, p gpu.Ptr) int { return cmp.Compare(f.from, p) })
	return i
}

// cross orders s after the fences over b, and takes b's range out of them. None starts before b,
// because a block comes from the low end of a hole.
func (p *Pool) cross(seg *segment, b Block, s gpu.Stream) error {
	first, end := seg.search(b.Ptr()), seg.search(b.end())
	over := seg.fences[first:end]
	for _, f := range over {
		if f.stream == s {
			continue
		}
		if err := s.Wait(f.event); err != nil {
			return fmt.Errorf("pool: ordering a stream after the memory's last use: %w", err)
		}
		p.stats.Waits++
	}
	for _, f := range over {
		if f.to <= b.end() {
			p.spareEvents = append(p.spareEvents, f.event)
			continue
		}
		f.from = b.end()
		seg.fences[first] = f
		first++
	}
	seg.fences = slices.Delete(seg.fences, first, end)
	return nil
}

// fence puts a fence over b for each stream, or for none. The events stay among the spares until all
// have been recorded.
func (p *Pool) fence(seg *segment, b Block, streams []gpu.Stream) error {
	for len(p.spareEvents) < len(streams) {
		e, err := p.device.NewEvent()
		if err != nil {
			return fmt.Errorf("pool: making an event: %w", err)
		}
		p.spareEvents = append(p.spareEvents, e)
	}
	base := len(p.spareEvents) - len(streams)
	for i, s := range streams {
		if err := s.Record(p.spareEvents[base+i]); err != nil {
			return fmt.Errorf("pool: recording the end of a block's use: %w", err)
		}
	}
	for i, s := range streams {
		p.insert(seg, fence{b.Ptr(), b.end(), s, p.spareEvents[base+i]})
	}
	p.spareEvents = slices.Delete(p.spareEvents, base, base+len(streams))
	return nil
}

// insert adds f, which swallows the fence on either side if that touches it and has its stream. The
// event of f is the newer, so it stands for theirs too.
func (p *Pool) insert(seg *segment, f fence) {
	first := seg.search(f.from)
	end := first
	if first > 0 && seg.fences[first-1].to == f.from && seg.fences[first-1].stream == f.stream {
		first--
		f.from = seg.fences[first].from
	}
	if end < len(seg.fences) && seg.fences[end].from == f.to && seg.fences[end].stream == f.stream {
		f.to = seg.fences[end].to
		end++
	}
	p.retire(seg.fences[first:end])
	seg.fences = slices.Replace(seg.fences, first, end, f)
}

// retire keeps the events of fences that are going. Recording one again disturbs no earlier wait.
func (p *Pool) retire(fences []fence) {
	for _, f := range fences {
		p.spareEvents = append(p.spareEvents, f.event)
	}
}

func (p *Pool) closeSpareEvents() (err error) {
	for _, e := range p.spareEvents {
		err = firstOf(err, e.Close())
	}
	p.spareEvents = nil
	return err
}
