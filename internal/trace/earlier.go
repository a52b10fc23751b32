package trace

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
)

// An earlierBlock was live before the recording began.
type earlierBlock struct {
	address, size uint64
	freed         bool
	after, line   int // its free follows so many events, on this line
}

// noteIfEarlier takes a free that says its size, before it is made. A block that the recording did not
// see made is from before it.
func (b *builder) noteIfEarlier(address, size uint64) {
	if _, ok := b.at[address]; !ok && size > 0 {
		b.earlier = append(b.earlier, earlierBlock{address: address, size: size, freed: true, after: b.Len, line: b.r.line})
	}
}

// addEarlier sets what WithEarlier returns. Where the blocks that the file names do not add up to
// PeakAllocated, one more stands for the rest.
func (b *builder) addEarlier() error {
	named, err := b.playAfter(b.earlier)
	if err != nil {
		return err
	}
	if rest := sat.Sub(b.PeakAllocated, named.PeakLive); rest > 0 {
		b.earlier = slices.Insert(b.earlier, 0, earlierBlock{size: rest})
		if named, err = b.playAfter(b.earlier); err != nil {
			return err
		}
	}
	if len(b.earlier) > 0 {
		b.withEarlier = named
	}
	for _, e := range b.earlier {
		b.EarlierBytes += e.size
	}
	return nil
}

// playAfter returns the device's events after the allocs of some earlier blocks, and with their frees.
// Those that are freed are given in that order.
func (b *builder) playAfter(earlier []earlierBlock) (*Device, error) {
	if len(earlier) == 0 {
		return b.Device, nil
	}
	all := &builder{Device: &Device{Name: b.Name, GPU: b.GPU}, r: new(reader)}
	// In order of address, they keep the neighbours that they had.
	byAddress := make([]int, len(earlier))
	for i := range byAddress {
		byAddress[i] = i
	}
	slices.SortStableFunc(byAddress, func(i, j int) int { return cmp.Compare(earlier[i].address, earlier[j].address) })
	var err error
	earlierNumbers := make([]uint32, len(earlier))
	for _, i := range byAddress {
		if earlierNumbers[i], err = all.open(earlier[i].size, 0); err != nil {
			return nil, err
		}
	}
	numbers := make([]uint32, b.Blocks)
	var e Event
	for c, played, next := b.Cursor(), 0, 0; err == nil; played++ {
		for ; next < len(earlier) && earlier[next].after <= played; next++ {
			if all.r.line = earlier[next].line; earlier[next].freed {
				all.close(earlierNumbers[next])
			}
		}
		if !c.Next(&e) {
			break
		}
		// PyTorch has no realloc.
		if all.r.line = e.Line; e.Kind == Free {
			all.close(numbers[e.Block])
		} else {
			numbers[e.Block], err = all.open(e.Size, e.Align)
		}
	}
	return all.Device, err
}

// WithEarlier returns the events that an allocator in the program's place would have met: an Alloc on
// line 0 for each block that was live before the recording, and then the device's own, with the Free of
// those blocks. Its only count is PeakLive. Without such blocks it is the device itself.
func (d *Device) WithEarlier() *Device { return cmp.Or(d.withEarlier, d) }
