package defect

import (
	"context"
	"errors"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props/gpuprop"
)

// A listPoolVariant is the pool with a method replaced.
type listPoolVariant interface {
	~struct{ *listPool }
	listPoolMethods
}

func openListPool[D listPoolVariant](d gpu.Device) (gpuprop.Pool, error) {
	p := &listPool{device: d, live: map[gpu.Ptr]*cachedBlock{}}
	p.self = D{p}
	return gpuprop.Pool{Alloc: p.alloc, Free: p.free, Use: p.use, Trim: p.trim, Validate: p.validate, Close: p.close}, nil
}

func listPoolDefect[D listPoolVariant](name string, shortest int, about string, rules ...machine.Rule) Defect {
	d := newDefect(gpuprop.ForPool(openListPool[D]), name, shortest, about, rules...)
	d.Open = openListPool[D]
	return d
}

func init() {
	race, freed := devicedef.RuleRace, devicedef.RuleUseAfterFree
	register(Base{Name: "pool of free lists", Target: gpuprop.ForPool(openListPool[soundLists]), Open: openListPool[soundLists]},
		listPoolDefect[takesOverAtOnce]("lists-no-event", 3, "a block goes to another stream with no event between", race, freed).longer(gpuprop.RuleUseAfterFree, 6),
		listPoolDefect[keepsStaleEvent]("lists-stale-event", 6, "merged free lists keep a stale event, which a third stream trusts", race, freed),
		listPoolDefect[ignoresUse]("lists-use-ignored", 4, "a block is reused while another stream still reads it", race, freed),
		listPoolDefect[releasesAtOnce]("lists-early-trim", 3, "cached blocks go back to the device while kernels read them", freed),
		listPoolDefect[roundsToNearest]("lists-rounded-down", 1, "a size is rounded to the nearest class, which may be smaller", devicedef.RuleOutOfBounds),
		listPoolDefect[staysListed]("lists-stays-listed", 4, "a block that is reused stays in its free list", blockdef.RuleOverlap, devicedef.RuleDoubleDestroy, freed, commondef.RuleValidate),
		listPoolDefect[closesEventTwice]("lists-closed-twice", 3, "Close closes the first event in place of each", devicedef.RuleDoubleDestroy),
		listPoolDefect[keepsEvents]("lists-event-leak", 2, "Close forgets the events", devicedef.RuleLeak),
		listPoolDefect[stampsUse]("lists-stamp-in-block", 3, "Use notes itself in the block's first byte", blockdef.RuleContent),
		listPoolDefect[usedOnce]("lists-one-user", 3, "a block has room for one more stream, and Use fails after that", blockdef.RuleFree),
		listPoolDefect[countsRefused]("lists-refusal-counted", 2, "bytes are counted as held though the device refused them", commondef.RuleValidate),
		listPoolDefect[trimsOnlyIdle]("lists-busy-is-error", 3, "work that has not finished is taken for an error", pooldef.RuleUntrimmed, commondef.RuleClose),
	)
}

type soundLists struct{ *listPool }

type takesOverAtOnce struct{ *listPool }

func (takesOverAtOnce) takeOver(mine, other *streamList) error {
	mine.blocks, other.blocks = append(mine.blocks, other.blocks...), nil
	return nil
}

type keepsStaleEvent struct{ *listPool }

func (keepsStaleEvent) takeOver(mine, other *streamList) error {
	mine.blocks, other.blocks = append(mine.blocks, other.blocks...), nil
	return mine.stream.Wait(other.event)
}

type ignoresUse struct{ *listPool }

func (ignoresUse) used(*cachedBlock, gpu.Stream) error { return nil }

type releasesAtOnce struct{ *listPool }

func (p releasesAtOnce) trimList(l *streamList) error { return p.release(l) }

type roundsToNearest struct{ *listPool }

func (roundsToNearest) sizeClass(size int) int {
	return max((size+gpu.Align/2)/gpu.Align, 1) * gpu.Align
}

type staysListed struct{ *listPool }

func (staysListed) take(l *streamList, i int) *cachedBlock { return l.blocks[i] }

type closesEventTwice struct{ *listPool }

func (p closesEventTwice) closeEvents() error {
	for range p.lists {
		_ = p.lists[0].event.Close()
	}
	return nil
}

type keepsEvents struct{ *listPool }

func (keepsEvents) closeEvents() error { return nil }

type stampsUse struct{ *listPool }

func (p stampsUse) used(b *cachedBlock, s gpu.Stream) error {
	if err := p.listPool.used(b, s); err != nil {
		return err
	}
	// It orders the write after all other work, and all other work after it.
	background := context.Background()
	return errors.Join(p.device.Synchronize(background), s.Memset(b.ptr, 0, 1), s.Synchronize(background))
}

type usedOnce struct{ *listPool }

func (p usedOnce) used(b *cachedBlock, s gpu.Stream) error {
	if len(b.users) > 0 {
		return errors.New("the block has too many users")
	}
	return p.listPool.used(b, s)
}

type countsRefused struct{ *listPool }

func (p countsRefused) grow(class int) (*cachedBlock, error) {
	p.held += class
	ptr, err := p.device.Alloc(class)
	return &cachedBlock{ptr: ptr, size: class}, err
}

type trimsOnlyIdle struct{ *listPool }

func (p trimsOnlyIdle) trimList(l *streamList) error {
	if done, err := l.event.Done(); !done {
		return errors.Join(err, errors.New("the device is not ready"))
	}
	return p.release(l)
}
