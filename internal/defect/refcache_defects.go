package defect

import (
	"github.com/allocheck/allocheck/internal/kinds/commands/commanddef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

// A cacheVariant is the cache with a method replaced.
type cacheVariant interface {
	~struct{ *refCache }
	refCacheMethods
}

func openCache[D cacheVariant](capacity int) (props.Machine, error) {
	c := &refCache{upstream: new(flakyUpstream), budget: uint64(capacity)}
	c.self = D{c}
	return describeCache(c), nil
}

func cacheDefect[D cacheVariant](name string, shortest int, about string, rules ...machine.Rule) Defect {
	d := newDefect(props.ForMachine(openCache[D]), name, shortest, about, rules...)
	d.Open = openCache[D]
	return d
}

func init() {
	register(Base{Name: "cache with pins", Target: props.ForMachine(openCache[soundCache]), Open: openCache[soundCache]},
		cacheDefect[pinsOnce]("cache-pin-is-flag", 5, "a second pin is not counted", commanddef.RuleCommand),
		cacheDefect[evictsOnce]("cache-evicts-once", 4, "one eviction is taken to make room for any value within the budget", commondef.RuleValidate),
		cacheDefect[sumWraps]("cache-sum-wraps", 3, "the sum of the bytes used and the new size wraps", commondef.RuleValidate),
		cacheDefect[chargesFirst]("cache-charged-on-failure", 3, "bytes stay counted when the upstream fails", commondef.RuleValidate),
		cacheDefect[keepsReplaced]("cache-replaced-kept", 3, "the buffer of a replaced value is never given back", commondef.RuleClose),
		cacheDefect[closesUnpinned]("cache-close-skips-pinned", 3, "Close evicts as a put does, and so leaves what is pinned", commondef.RuleClose),
	)
}

type soundCache struct{ *refCache }

type pinsOnce struct{ *refCache }

func (pinsOnce) pin(e *cacheEntry) { e.pins = 1 }

type evictsOnce struct{ *refCache }

func (c evictsOnce) makeRoom(size uint64) bool {
	return size <= c.budget && (c.used+size <= c.budget || c.evictOldest())
}

type sumWraps struct{ *refCache }

func (c sumWraps) makeRoom(size uint64) bool {
	for c.used+size > c.budget {
		if !c.evictOldest() {
			return false
		}
	}
	return true
}

type chargesFirst struct{ *refCache }

func (c chargesFirst) charge(size uint64) error {
	c.used += size
	return c.upstream.take()
}

type keepsReplaced struct{ *refCache }

func (c keepsReplaced) replace(old *cacheEntry) {
	c.unlist(old)
}

type closesUnpinned struct{ *refCache }

func (c closesUnpinned) evictAll() {
	for c.evictOldest() {
	}
}
