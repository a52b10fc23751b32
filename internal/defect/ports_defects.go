package defect

import (
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// portsWith returns the allocator of ports with the method that D replaces.
func portsWith[D interface {
	~struct{ *ports }
	portsMethods
}]() Allocator {
	return portsAllocator(func(p *ports) portsMethods { return D{p} })
}

func init() {
	racing := portsWith[checkedThenTaken]().defect("racing-named-ports", 1, "AllocAt tests the bit before it takes the lock", props.RuleOverlap, props.RuleFit)
	racing.Racy = true
	register(portsAllocator(func(p *ports) portsMethods { return p }).base("ports"),
		portsWith[countedTwice]().defect("port-counted-twice", 3, "asking for a port that is taken counts it as used again", props.RuleFit),
		portsWith[endIncluded]().defect("port-past-the-end", 1, "the port after the last is taken to be in range", props.RuleBounds),
		portsWith[leftUnmarked]().defect("port-left-unmarked", 2, "AllocAt sets the bit of a port from 64 on in the first word", props.RuleOverlap, props.RuleFit),
		portsWith[onlyAHint]().defect("port-only-a-hint", 2, "for a port that is taken, AllocAt gives the next", props.RuleMoved),
		portsWith[errorUnwrapped]().defect("port-error-unwrapped", 3, "the error for a full range quotes ErrNoSpace, and does not wrap it", props.RuleRefusal),
		portsWith[cursorOutside]().defect("port-cursor-outside", 2, "the cursor is clamped to the size, and not to the last port", props.RuleBounds),
		racing,
	)
}

type countedTwice struct{ *ports }

func (p countedTwice) occupy(i uint64) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.isSet(i)
	if p.set(i); taken {
		return 0, errPortTaken
	}
	return i, nil
}

type endIncluded struct{ *ports }

func (p endIncluded) contains(i uint64) bool { return i <= p.size }

type leftUnmarked struct{ *ports }

func (p leftUnmarked) occupy(i uint64) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isSet(i) {
		return 0, errPortTaken
	}
	p.set(i % 64)
	return i, nil
}

type onlyAHint struct{ *ports }

func (p onlyAHint) occupy(i uint64) (uint64, error) {
	got, err := p.ports.occupy(i)
	if err != nil {
		return p.ports.occupy((i + 1) % p.size)
	}
	return got, nil
}

type errorUnwrapped struct{ *ports }

func (p errorUnwrapped) exhausted() error {
	return errors.New(fmt.Sprint("all ", p.size, " ports are in use: ", allocators.ErrNoSpace))
}

type cursorOutside struct{ *ports }

func (p cursorOutside) seek(i uint64) { p.cursor = min(i, p.size) }

type checkedThenTaken struct{ *ports }

func (p checkedThenTaken) occupy(i uint64) (uint64, error) {
	if p.isSet(i) {
		return 0, errPortTaken
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(i)
	return i, nil
}
