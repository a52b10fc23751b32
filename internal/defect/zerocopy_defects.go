package defect

import (
	"context"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/props"
)

// slotTableWith returns the table with the method that D replaces.
func slotTableWith[D interface {
	~struct{ *slotTable }
	slotTableMethods
}]() props.Target {
	return slotTableTarget(func(p *slotTable) slotTableMethods { return D{p} })
}

func init() {
	register(Base{Name: "zero-copy table", Target: slotTableTarget(func(p *slotTable) slotTableMethods { return p })},
		newDefect(slotTableWith[relativeDropped](), "relative-offset-dropped", 4, "a part's slot gets the address of the whole buffer", tabledef.RulePatch),
		newDefect(slotTableWith[shortBufferAccepted](), "short-buffer-accepted", 2, "a buffer is compared with its tensor in whole words", tabledef.RuleBadInput),
		newDefect(slotTableWith[otherLabelPatched](), "other-label-patched", 3, "a bind with no label patches the tasks of every label", tabledef.RulePatch),
		newDefect(slotTableWith[unchangedUploaded](), "unchanged-uploaded", 4, "a block is compared with its last upload by address, so it always differs", tabledef.RuleUpload),
		newDefect(slotTableWith[sharedInputNotCopied](), "shared-input-not-copied", 3, "only an input that stays at its placeholder is copied, and not one in an output's buffer", tabledef.RuleOutput),
		newDefect(slotTableWith[stagingReused](), "staging-reused", 4, "a bind writes pinned memory that the last one's upload may still read", devicedef.RuleRace),
	)
}

type relativeDropped struct{ *slotTable }

func (relativeDropped) slotValue(t *tableTensor, _ int) gpu.Ptr { return t.location() }

type shortBufferAccepted struct{ *slotTable }

func (shortBufferAccepted) fits(t *tableTensor, b zerocopy.Buffer) bool {
	return roundUp(b.Size, 8) >= t.Size
}

type otherLabelPatched struct{ *slotTable }

func (otherLabelPatched) selects(k *tableTask, label string) bool {
	return k.Label == "" || label == "" || k.Label == label
}

type unchangedUploaded struct{ *slotTable }

func (unchangedUploaded) changed(k *tableTask, args []byte) bool { return &k.Args[0] != &args[0] }

type sharedInputNotCopied struct{ *slotTable }

func (sharedInputNotCopied) copiesIn(t *tableTensor) bool { return t.backing == nil }

type stagingReused struct{ *slotTable }

func (stagingReused) awaitUploads(context.Context) error { return nil }
