package pools

import (
	"fmt"
	"math"
	"slices"

	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	mockMemory    = 1 << 30
	mostLiveBytes = 32 << 20 // they are real, once a block is filled
	mostRefusals  = 64       // by the device, in one Alloc
)

// request returns what any of the steps that allocate asks for. The arguments that one lacks are 0.
func request(s *script.Step) (size uint64, stream, refusals int) {
	return s.Args[0], int(s.Args[1] % numStreams), int(min(s.Args[2], mostRefusals))
}

// affords reports whether a request may be made. One that no pool could grant costs nothing.
func (m *userMachine) affords(size uint64) bool {
	return size > 0 && size <= math.MaxInt && len(m.live) < maxLive && (size > mockMemory || m.liveBytes+size <= mostLiveBytes)
}

func (m *userMachine) alloc(s *script.Step) (machine.Outcome, *machine.Violation) {
	size, stream, refusals := request(s)
	if !m.affords(size) || m.named[s.Name] != nil {
		return machine.Skipped, nil
	}
	faults := m.mock.Injected()
	for i := range refusals {
		m.mock.Fail(mock.Fault{Call: mock.CallAlloc, Nth: i + 1})
	}
	ptr, err := m.pool.Alloc(int(size), m.work.streams[stream])
	m.mock.Disarm()
	m.env.Count(userFaults, m.mock.Injected()-faults)
	if err != nil {
		m.env.Count(userRefusals, 1)
		m.hints.refused = size
		if m.env.Picture != nil {
			m.env.Picture.Note("refused: " + err.Error())
		}
		return machine.Refused, nil
	}
	return machine.Done, m.grant(&blockMemory{name: s.Name, ptr: ptr, size: int(size), allocStream: stream})
}

// grant judges a new block, and fills it. The mock judges whether it lies in memory that the pool holds.
func (m *userMachine) grant(b *blockMemory) *machine.Violation {
	from, to := uint64(b.ptr), uint64(b.ptr.Add(b.size))
	if picture := m.env.Picture; picture != nil {
		picture.Place(b.name, from, to)
		picture.Note(fmt.Sprint("at ", b.ptr))
	}
	at := m.memory.after(from)
	if at < len(m.memory.spans) && m.memory.spans[at].from < to {
		return overlap(b, m.named[m.memory.spans[at].name])
	}
	m.memory.spans = slices.Insert(m.memory.spans, at, span{from, to, b.name})
	m.named[b.name], m.live = b, append(m.live, b)
	m.liveBytes += uint64(b.size)
	m.work.fill(b)

	m.hints.granted(uint64(b.size))
	m.env.AddWork(uint64(b.size) / 2)
	m.env.Count(userAllocs, 1)
	m.env.Peak(userBlocks, len(m.live))
	if slices.ContainsFunc(m.freed, func(old *blockMemory) bool { return old.ptr == b.ptr && old.allocStream != b.allocStream }) {
		m.env.Count(userOtherStream, 1)
	}
	return nil
}

func overlap(b, other *blockMemory) *machine.Violation {
	bounds := func(b *blockMemory) string { return fmt.Sprintf("%v [%v, %v)", b.name, b.ptr, b.ptr.Add(b.size)) }
	return blockdef.RuleOverlap.Broke("%s runs into %s", bounds(b), bounds(other)).Blaming(b.name, other.name).
		ShownBy("%[1]s != nil && %[2]s != nil && %[1]s.ptr < %[2]s.ptr.Add(%[2]s.size) && %[2]s.ptr < %[1]s.ptr.Add(%[1]s.size)",
			blockVar(b.name), blockVar(other.name))
}

// use submits the work first, so that a pool may record its event at once, or wait until Free.
func (m *userMachine) use(b *blockMemory, stream int) *machine.Violation {
	m.work.read(b, stream)
	m.hints.last = b.name
	return blaming(failed(blockdef.RuleFree, "Use", m.pool.Use(b.ptr, m.work.streams[stream])), b)
}

// free leaves a read pending on the block's stream.
func (m *userMachine) free(b *blockMemory) *machine.Violation {
	m.work.read(b, b.allocStream)
	if v := failed(blockdef.RuleFree, "Free", m.pool.Free(b.ptr, m.work.streams[b.allocStream])); v != nil {
		return blaming(v, b)
	}
	at := slices.Index(m.live, b)
	m.live, m.hints.freedAt = slices.Delete(m.live, at, at+1), at
	m.memory.spans = slices.DeleteFunc(m.memory.spans, func(s span) bool { return s.name == b.name })
	m.liveBytes -= uint64(b.size)
	m.freed = append(m.freed[max(len(m.freed)+1-maxFreed, 0):], b)
	delete(m.named, b.name)
	if m.env.Picture != nil {
		m.env.Picture.Remove(b.name)
	}
	return nil
}

func blaming(v *machine.Violation, b *blockMemory) *machine.Violation {
	if v == nil {
		return nil
	}
	return v.Blaming(b.name)
}
