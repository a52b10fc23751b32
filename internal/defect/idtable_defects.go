package defect

import "github.com/allocheck/allocheck/props"

func init() {
	recursive := idTableAllocator(func(t *idTable) idTableMethods { return readLocksTwice{t} })
	register(idTableAllocator(func(t *idTable) idTableMethods { return t }).base("table of IDs"),
		recursive.defect("read-lock-taken-twice", 2, "the search holds the read lock and takes it again, behind a writer that waits", props.RuleHang).narrow(),
	)
}

type readLocksTwice struct{ *idTable }

func (t readLocksTwice) search() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for id := range t.taken {
		if !t.isTaken(id) {
			return id
		}
	}
	return -1
}
