package defect

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/pools"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/props"
)

// streamPoolWith returns the pool with the method that D replaces.
func streamPoolWith[D interface {
	~struct{ *streamPool }
	streamPoolMethods
}]() props.Target {
	return wrapTarget(pools.Target[*poolBlock]{New: func(d gpu.Device, limit, segment uint64) (pools.Pool[*poolBlock], error) {
		p := &streamPool{device: d, limit: limit, segment: segment, live: map[gpu.Ptr]*poolBlock{}}
		p.self = D{p}
		return p, nil
	}})
}

func init() {
	register(Base{Name: "stream-ordered pool", Target: streamPoolWith[soundPool]()},
		newDefect(streamPoolWith[reusesEarly](), "pool-early-reuse", 3, "the pool hands a block to another stream too early", devicedef.RuleRace),
		newDefect(streamPoolWith[keepsOlderEvent](), "pool-older-event", 5, "merged holes keep the older event", devicedef.RuleRace, devicedef.RuleUseAfterFree),
		newDefect(streamPoolWith[forgetsEarlierStreams](), "pool-mark-replaces", 4, "marking a block for a stream forgets the streams that it had", devicedef.RuleRace, devicedef.RuleUseAfterFree),
		newDefect(streamPoolWith[ignoresRecordError](), "pool-record-unchecked", 4, "an event that could not be recorded is trusted", devicedef.RuleRace, devicedef.RuleUseAfterFree),
		newDefect(streamPoolWith[waitsOnHost](), "pool-host-waits", 3, "reuse makes the host wait, and not the stream", pooldef.RuleStall),
		newDefect(streamPoolWith[growsPastLimit](), "pool-over-limit", 1, "the limit is checked for the request, and a whole segment is taken", pooldef.RuleOverLimit),
		newDefect(streamPoolWith[trimsStandardOnly](), "pool-odd-segment-kept", 3, "Trim knows an empty segment only by the usual size", pooldef.RuleUntrimmed),
		newDefect(streamPoolWith[trimsEarly](), "pool-early-trim", 3, "Trim frees a segment that a kernel still reads", devicedef.RuleUseAfterFree),
		newDefect(streamPoolWith[remembersTrimmed](), "pool-trimmed-freed-again", 4, "a trimmed segment stays listed, and Close frees it again", devicedef.RuleDoubleDestroy),
		newDefect(streamPoolWith[freesHoleEnd](), "pool-frees-last-block", 3, "Trim gives the device the address of a segment's last block", devicedef.RuleOutOfBounds),
		newDefect(streamPoolWith[closesHeldEventsOnly](), "pool-event-leak", 4, "Close releases only the events that holes still hold", devicedef.RuleLeak),
	)
}

type soundPool struct{ *streamPool }

// reusesEarly asks about each event, and goes on whatever the answer.
type reusesEarly struct{ *streamPool }

func (p reusesEarly) orderAfterUses(_ gpu.Stream, hole poolRange) error {
	for _, e := range slices.Sorted(maps.Values(hole.uses)) {
		if _, err := p.events[e].Done(); err != nil {
			return err
		}
	}
	return nil
}

type keepsOlderEvent struct{ *streamPool }

func (p keepsOlderEvent) merged(a, b lastUses) lastUses {
	both := lastUses{}
	maps.Copy(both, a)
	for s, e := range b {
		if old, ok := both[s]; !ok || e < old {
			both[s] = e
		}
	}
	return both
}

type forgetsEarlierStreams struct{ *streamPool }

func (p forgetsEarlierStreams) addStream(b *poolBlock, s gpu.Stream) { b.streams = []gpu.Stream{s} }

type ignoresRecordError struct{ *streamPool }

func (p ignoresRecordError) record(s gpu.Stream) (int, error) {
	e, err := p.device.NewEvent()
	if err != nil {
		return 0, err
	}
	p.events = append(p.events, e)
	_ = s.Record(e)
	return len(p.events) - 1, nil
}

type waitsOnHost struct{ *streamPool }

func (p waitsOnHost) orderAfterUses(_ gpu.Stream, hole poolRange) error {
	return p.awaitUses(context.Background(), hole)
}

type growsPastLimit struct{ *streamPool }

func (p growsPastLimit) segmentSize(need uint64) uint64 { return max(need, p.segment) }

type trimsStandardOnly struct{ *streamPool }

func (p trimsStandardOnly) isWholeSegment(hole poolRange) bool {
	return hole.size == p.segment && p.streamPool.isWholeSegment(hole)
}

type trimsEarly struct{ *streamPool }

func (p trimsEarly) awaitUses(context.Context, poolRange) error { return nil }

type remembersTrimmed struct{ *streamPool }

func (p remembersTrimmed) freeSegment(hole poolRange) error { return p.device.Free(hole.base) }

type freesHoleEnd struct{ *streamPool }

func (p freesHoleEnd) freeSegment(hole poolRange) error {
	p.segments = slices.DeleteFunc(p.segments, func(s poolRange) bool { return s.base == hole.base })
	return p.device.Free(hole.ptr + gpu.Ptr(hole.size) - gpu.Align)
}

type closesHeldEventsOnly struct{ *streamPool }

func (p closesHeldEventsOnly) closeEvents() (err error) {
	for _, hole := range p.holes {
		for _, e := range slices.Sorted(maps.Values(hole.uses)) {
			err = errors.Join(err, p.events[e].Close())
		}
	}
	return err
}
