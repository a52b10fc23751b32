package deep

import (
	"fmt"
	"strings"
)

// Scripts returns steps that show a defect, by its name. The longest have tests of their own.
func Scripts() map[string]string {
	allocs := func(sizes ...int) (steps string) {
		for _, size := range sizes {
			steps += fmt.Sprintln("a = alloc", size)
		}
		return steps
	}
	const free = "free a\n"
	return map[string]string{
		"deep-small-limit":     allocs(smallLimit),
		"deep-medium-limit":    allocs(mediumLimit - runHeader),
		"deep-realloc-gap":     allocs(8) + fmt.Sprintln("realloc a", copyLimit+1),
		"deep-fast-path":       strings.Repeat(allocs(leastHot)+free, HotAfter-1) + allocs(leastHot),
		"deep-trim":            allocs(cacheLimit/2) + free + allocs(cacheLimit-cacheLimit/2) + free + "validate\n",
		"deep-known-sizes":     allocs(firstSize, secondSize, thirdSize, fourthSize, fifthSize),
		"deep-edge-cap":        allocs(tuning.largestPooled) + free + allocs(tuning.largestPooled-1),
		"deep-edge-realloc":    allocs(1<<19) + fmt.Sprintln("realloc a", computed(1<<18)),
		"deep-edge-footprint":  allocs(tuning.largestUntracked),
		"deep-edge-distance":   allocs(computed(1 << 19)),
		"deep-live-count":      strings.Repeat(allocs(1), ListedBlocks) + "realloc a 2\n",
		"deep-fifo-wraps-4gib": strings.Repeat(allocs(1<<16)+free, 1<<16-1) + allocs(1<<16),
	}
}
