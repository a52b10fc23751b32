package malloc

import (
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/script"
)

// Whole scripts that a search runs now and then, since its own runs would seldom make them.

// RaceScript returns one race of two to four threads.
func RaceScript(rand *rng.Rand) script.Script {
	const rounds = 16
	race := script.Step{Op: commondef.Race, Args: [script.MaxArgs]uint64{2 + rand.Below(3), rounds, rand.Below(1 << 20)}}
	return script.Script{Steps: []script.Step{race}}
}

// CacheOverflowScript allocates and then frees a burst of blocks, at each of many evenly spaced sizes.
// A malloc caches some freed blocks of each size class, so only a burst reaches the free lists behind
// that cache, which the next class may share.
func CacheOverflowScript(rand *rng.Rand) (s script.Script) {
	const sizes = 64
	burst := [...]script.Name{10, 18, 34, 66}[rand.Intn(4)]
	stride := [...]uint64{8, 16, 16, 128}[rand.Intn(4)]
	descending := rand.OneIn(2)
	for i := range uint64(sizes) {
		size, first := (i+1)*stride, script.Name(i)*burst+1
		if descending {
			size = (sizes - i) * stride
		}
		for name := first; name < first+burst; name++ {
			s.Steps = append(s.Steps, script.Step{Op: blockdef.Alloc, Name: name, Args: [script.MaxArgs]uint64{size}})
		}
		for name := first; name < first+burst; name++ {
			s.Steps = append(s.Steps, script.Step{Op: blockdef.Free, Name: name})
		}
	}
	return s
}
