package blocks_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/props"
)

func TestCollectKeepsLiveBlocksAndNoOthers(t *testing.T) {
	target := props.ForHeap(props.Promises{RejectsBadFree: true}, func(int) (props.Heap, error) {
		var reachable atomic.Int64 // bytes
		return props.Heap{
			Alloc: func(size int) ([]byte, error) {
				b := make([]byte, size)
				reachable.Add(int64(size))
				runtime.AddCleanup(&b[0], func(size int64) { reachable.Add(-size) }, int64(size))
				return b, nil
			},
			Free: dropBlock,
			Extra: []props.Action{{Name: "reachable", Run: func(want uint64) error {
				if got := reachable.Load(); got != int64(want) {
					return fmt.Errorf("%d bytes are reachable", got)
				}
				return nil
			}}},
		}, nil
	})
	mustReplay(t, target, "a = alloc 100; b = alloc 200; c = alloc 400; free b; collect; action reachable 500; free a; free c; collect; action reachable 0")
}

func makingHeap(p props.Promises) props.Target {
	return props.ForHeap(p, func(int) (props.Heap, error) { return props.Heap{Alloc: makeBlock, Free: dropBlock}, nil })
}

func TestCollectIsRareAndNeverMissed(t *testing.T) {
	target := makingHeap(props.Promises{MaxSize: 64})
	if r := mustPass(t, target, 500); r.Steps["collect"] != 0 || len(r.Unexercised) != 0 {
		t.Error(r)
	}
	if r := mustPass(t, target, 1_500_000); r.Steps["collect"] == 0 || r.Steps["collect"] > 100 {
		t.Error(r)
	}
	if r, err := props.Run(t.Context(), target, props.Exhaustive(3), noTimeout); err != nil || r.Steps["collect"] != 0 {
		t.Error(r, err)
	}
}

func verbsOf(t *testing.T, target props.Target) []machine.Verb {
	t.Helper()
	runner, err := run.NewRunner(handle.Target(target).Unwrap(), run.Config{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := runner.Play(t.Context(), script.Params{}, machine.StepSource(nil), run.Options{Explain: true})
	if err != nil {
		t.Fatal(err)
	}
	return r.Verbs
}

// chosenByMoves returns the steps of a target that the moves of a fuzz input choose among.
func chosenByMoves(t *testing.T, target props.Target) string {
	t.Helper()
	var words []string
	for _, v := range slices.DeleteFunc(verbsOf(t, target), func(v machine.Verb) bool { return v.Added }) {
		words = append(words, v.Op.String())
	}
	return strings.Join(words, " ")
}

func TestCollectChangesNoMoveOfAStoredInput(t *testing.T) {
	if got := chosenByMoves(t, makingHeap(props.Promises{})); got != "alloc free" {
		t.Errorf("moves choose among: %s", got)
	}
}
