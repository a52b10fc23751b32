package defect

import "github.com/allocheck/allocheck/props"

// handlesWith returns the table of handles with the method that D replaces.
func handlesWith[D interface {
	~struct{ *handles }
	handlesMethods
}]() Allocator {
	return handlesAllocator(func(t *handles) handlesMethods { return D{t} })
}

func init() {
	register(handlesAllocator(func(t *handles) handlesMethods { return t }).base("handles"),
		handlesWith[emptyRecordKept]().defect("leak-of-empty-blocks", 3, "Free returns early for an empty block, which has a record too", props.RuleLeak),
		handlesWith[refusalKeepsRecord]().defect("leak-on-refusal", 2, "a refused request does not give back the record that it took", props.RuleLeak),
		handlesWith[reallocKeepsRecord]().defect("leak-on-realloc", 4, "Realloc frees the old range, and not its record", props.RuleLeak),
		handlesWith[wrappedRecordDropped]().defect("leak-on-wrap", 3, "the record that is freed as an 8-bit count wraps is never used again", props.RuleLeak),
	)
}

type emptyRecordKept struct{ *handles }

func (t emptyRecordKept) free(h uint64) error {
	if t.records[h].size == 0 {
		return nil
	}
	return t.handles.free(h)
}

type refusalKeepsRecord struct{ *handles }

func (t refusalKeepsRecord) alloc(size uint64) (uint64, error) {
	h := t.newRecord()
	return h, t.place(h, size)
}

type reallocKeepsRecord struct{ *handles }

func (t reallocKeepsRecord) realloc(h, size uint64) (uint64, error) {
	moved, err := t.alloc(size)
	if err != nil {
		return 0, err
	}
	return moved, t.vacate(h)
}

type wrappedRecordDropped struct{ *handles }

func (t wrappedRecordDropped) free(h uint64) error {
	if t.epoch++; t.epoch != 0 {
		t.retire(h)
	}
	return t.vacate(h)
}
