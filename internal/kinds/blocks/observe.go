package blocks

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// observe says what a step has shown of the target, for the search of its thresholds.
func (m *blockMachine) observe(step *script.Step, o *machine.Observation) {
	*o = machine.Observation{Made: true, Repeats: m.mapped}
	if s := m.named(step.Name); m.isLive(s) && m.blocks[s].length > 0 {
		o.Capacity, o.Place = m.blocks[s].length, m.layout.places[s].start
		if m.heap {
			_, bytes := m.locate(s)
			o.Capacity = uint64(cap(bytes))
		}
	}
	if m.footprint != nil {
		o.Footprint = m.footprint()
	}
}

// A spread is the stretches of the address space in which loops have been given real memory. A heap need
// never use memory again, and a loop of millions of rounds would then run it out of memory for no fault of
// its own. Addresses count modulo 4 GiB, which such a heap goes through in order.
type spread struct {
	seen  *[1 << (32 - stretchBits) / 64]uint64
	count int
}

const (
	stretchBits = 16
	mostSpread  = 4 * mostMemory >> stretchBits
)

func (x *spread) add(address, length uint64) {
	if x.seen == nil {
		x.seen = new([len(x.seen)]uint64)
	}
	for at := address >> stretchBits; at <= (address+length)>>stretchBits; at++ {
		if word := &x.seen[at/64%uint64(len(x.seen))]; *word&(1<<(at%64)) == 0 {
			*word |= 1 << (at % 64)
			x.count++
		}
	}
}
