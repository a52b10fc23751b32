package catalog

import (
	"slices"

	"github.com/allocheck/allocheck/internal/defect"
)

// No production allocator is a buffer or a semaphore. The sound bases of their defects stand in, so that
// every engine runs on those kinds each night, and grows seeds for them.
func init() {
	for _, e := range []struct{ name, base, about string }{
		{"buffer", defect.ByteRing, "a plain ring of bytes, with every method of a buffer"},
		{"buffer/pipe", defect.Pipe, "the same ring under a lock, with a writer and a reader that wait"},
		{"semaphore", defect.FairSemaphore, "a plain weighted semaphore that serves its waiters in order"},
	} {
		bases := defect.Bases()
		base := bases[slices.IndexFunc(bases, func(b defect.Base) bool { return b.Name == e.base })]
		register(Entry{Name: e.name, About: e.about, Target: base.Target})
	}
}
