package defect

import (
	"context"

	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/tables/tabledef"
	"github.com/allocheck/allocheck/props"
)

// patcherWith returns the table with the method that D replaces.
func patcherWith[D interface {
	~struct{ *patcher }
	patcherMethods
}]() props.Target {
	return patcherTarget(func(p *patcher) patcherMethods { return D{p} })
}

func init() {
	register(Base{Name: "zero-copy table", Target: patcherTarget(func(p *patcher) patcherMethods { return p })},
		soleRule(patcherWith[relativeDropped](), "relative-offset-dropped", 4, "a part's slot gets the address of the whole buffer", tabledef.RulePatch),
		soleRule(patcherWith[shortBufferAccepted](), "short-buffer-accepted", 2, "a buffer is compared with its tensor in whole words", tabledef.RuleBadInput),
		soleRule(patcherWith[otherLabelPatched](), "other-label-patched", 3, "a bind with no label patches the tasks of every label", tabledef.RulePatch),
		soleRule(patcherWith[unchangedUploaded](), "unchanged-uploaded", 4, "a block is compared with its last upload by address, so it always differs", tabledef.RuleUpload),
		soleRule(patcherWith[sharedInputNotCopied](), "shared-input-not-copied", 3, "only an input that stays at its placeholder is copied, and not one in an output's buffer", tabledef.RuleOutput),
		soleRule(patcherWith[stagingReused](), "staging-reused", 4, "a bind writes pinned memory that the last one's upload may still read", devicedef.RuleRace),
	)
}

type relativeDropped struct{ *patcher }

func (relativeDropped) slotValue(t *patcherTensor, _ int) gpu.Ptr { return t.place() }

type shortBufferAccepted struct{ *patcher }

func (shortBufferAccepted) fits(t *patcherTensor, b zerocopy.Buffer) bool {
	return roundUp(b.Size, 8) >= t.Size
}

type otherLabelPatched struct{ *patcher }

func (otherLabelPatched) selects(k *patcherTask, label string) bool {
	return k.Label == "" || label == "" || k.Label == label
}

type unchangedUploaded struct{ *patcher }

func (unchangedUploaded) changed(k *patcherTask, args []byte) bool { return &k.Args[0] != &args[0] }

type sharedInputNotCopied struct{ *patcher }

func (sharedInputNotCopied) copiesIn(t *patcherTensor) bool { return t.home == nil }

type stagingReused struct{ *patcher }

func (stagingReused) awaitUploads(context.Context) error { return nil }
