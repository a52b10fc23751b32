package constants

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// systemLibraries holds the code of C's standard libraries. As with Go's, their constants say nothing of
// a target that merely calls them.
type systemLibraries []extent

type extent struct{ start, end uintptr }

func (e extent) contains(addr uintptr) bool { return e.start <= addr && addr < e.end }

// loadedSystemLibraries finds none where there is no /proc, so that there all libraries are read.
func loadedSystemLibraries() systemLibraries {
	maps, _ := os.ReadFile("/proc/self/maps")
	var found systemLibraries
	for line := range strings.Lines(string(maps)) {
		name := path.Base(line)
		name = name[:max(strings.IndexAny(name, ".-"), 0)]
		if !slices.Contains([]string{"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libc++", "libgcc_s", "ld"}, name) {
			continue
		}
		var e extent
		if _, err := fmt.Sscanf(line, "%x-%x", &e.start, &e.end); err == nil {
			found = append(found, e)
		}
	}
	return found
}

func (s systemLibraries) contain(addr uintptr) bool {
	return slices.ContainsFunc(s, func(e extent) bool { return e.contains(addr) })
}

// without removes the library in which an entry lies: that one is the target.
func (s systemLibraries) without(entry uintptr) systemLibraries {
	return slices.DeleteFunc(s, func(e extent) bool { return e.contains(entry) })
}
