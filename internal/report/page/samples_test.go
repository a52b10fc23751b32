package page

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// markup would change the title, or ask for a file, if any of it were taken for HTML.
const markup = `</title></pre></script><script>document.title="ran"</script><img src=missing.png onerror="document.title='ran'"><!-- &amp; ${1} %s` + "\u2028"

func parse(t *testing.T, steps string) script.Script {
	t.Helper()
	s, err := script.Parse("sample", strings.NewReader("allocheck 1\ncapacity 4096\n"+steps))
	must(t, err)
	return s
}

func failed(name string, f *search.Failure) Target {
	return Target{Name: name, Report: search.Report{Failure: f}, Account: f.String()}
}

// overlap is a block that grows one byte into another, base bytes into the address space.
func overlap(t *testing.T, base uint64) *search.Failure {
	t.Helper()
	f := &search.Failure{
		Violation: *blockdef.RuleOverlap.Broke("a [32, 161) runs into c [160, 161)").Blaming(1, 3),
		Script:    parse(t, "a = alloc 1\nb = alloc 1\nc = alloc 1\nfree b\nrealloc a 129\n"),
		Picture: machine.Picture{
			Notes: []string{"at 32", "at 96", "at 160", "", "at 32"},
			Spans: []machine.Span{
				{Name: 1, Lo: base + 32, Hi: base + 33, From: 0, To: 4},
				{Name: 2, Lo: base + 96, Hi: base + 97, From: 1, To: 3},
				{Name: 3, Lo: base + 160, Hi: base + 161, From: 2, To: -1},
				{Name: 1, Lo: base + 32, Hi: base + 161, From: 4, To: -1},
			},
		},
	}
	if base == 0 {
		f.Picture.Size, f.Picture.Offsets = 4096, true
	}
	return f
}

// manyBlocks is n blocks in a row, the last of which lies on the first.
func manyBlocks(n int) *search.Failure {
	f := &search.Failure{Violation: *blockdef.RuleOverlap.Broke("the last runs into the first").Blaming(1, script.Name(n))}
	for i := range n {
		name, lo := script.Name(i+1), uint64(i%(n-1))*32
		f.Script.Steps = append(f.Script.Steps, script.Step{Op: blockdef.Alloc, Name: name, Args: [script.MaxArgs]uint64{16}})
		f.Picture.Spans = append(f.Picture.Spans, machine.Span{Name: name, Lo: lo, Hi: lo + 16, From: i, To: -1})
	}
	return f
}

func history(t *testing.T) *search.Failure {
	t.Helper()
	const epoch = 1 << 60 // a float cannot tell these times apart
	return &search.Failure{
		Violation: *commondef.RuleModel.Broke("1 was popped twice"),
		Script:    parse(t, "validate\nrace 3 2 7\n"),
		Picture: machine.Picture{CallStep: 1, Calls: []machine.Call{
			{Goroutine: 1, Start: epoch + 3, End: epoch + 7, Text: "pop -> 1", Blamed: true},
			{Goroutine: 0, Start: epoch + 1, End: epoch + 2, Text: "push 1"},
			{Goroutine: 0, Start: epoch + 4, End: epoch + 6, Text: "push 2"},
			{Goroutine: 2, Start: epoch + 5, End: epoch + 8, Text: "pop -> 1", Blamed: true},
			{Goroutine: 1, Start: epoch + 9, End: -1, Text: "pop"},
		}},
	}
}

// churn records an allocator with a free list for each size, which never reuses memory if wasteful.
func churn(events int, wasteful bool) (a Allocator, peak uint64) {
	type block struct{ id, offset, size uint64 }
	a = Allocator{Name: fmt.Sprint("wasteful=", wasteful), NsPerOp: 41.6, Map: new(Map)}
	random := rand.New(rand.NewPCG(1, 2))
	var live []block
	var bytes uint64
	holes := map[uint64][]uint64{}
	for event := range events {
		if len(live) > 0 && random.IntN(100) < 35+25*(event*5/events%2) {
			i := len(live) - 1 - random.IntN(min(len(live), 50))
			b := live[i]
			live = append(live[:i], live[i+1:]...)
			holes[b.size], bytes = append(holes[b.size], b.offset), bytes-b.size
			a.Map.Remove(b.id)
		} else {
			b := block{uint64(event), a.HighWater, 16 << random.IntN(9)}
			if free := holes[b.size]; len(free) > 0 && !wasteful {
				b.offset, holes[b.size] = free[len(free)-1], free[:len(free)-1]
			}
			live, bytes, a.HighWater = append(live, b), bytes+b.size, max(a.HighWater, b.offset+b.size)
			a.Map.Place(b.id, b.offset, b.size)
		}
		peak = max(peak, bytes)
		a.Map.EndEvent(bytes, a.HighWater)
	}
	return a, peak
}

// runWithMarkup and traceWithMarkup have markup in every piece of text.
func runWithMarkup(t *testing.T) []Target {
	t.Helper()
	f := overlap(t, 0)
	f.Rule, f.Message, f.Stack, f.Picture.Notes[0] = markup, markup, markup, markup
	f.Script.Steps[3] = script.Step{Op: commondef.Action, Label: markup}
	f.Picture.Calls = []machine.Call{{Start: 1, End: 2, Text: markup}}
	counts, texts := []run.Count{{Name: markup, N: 1}}, []string{markup}
	return []Target{
		{Name: markup, About: markup, Device: markup, Replay: Replay{Command: markup, File: markup}, Report: search.Report{Failure: f}, Caveats: texts, Origin: texts, Account: markup},
		{Name: markup, Report: search.Report{Reach: run.Reach{Steps: counts, Counters: counts, Unexercised: texts}}, Account: "\xff\x00"},
	}
}

func traceWithMarkup() *Trace {
	a, peak := churn(100, false)
	a.Name, a.Failure, a.Refusal, a.Note = markup, markup, markup, markup
	device := Device{Name: markup, PeakLive: peak, OutOfMemory: []string{markup}, Allocators: []Allocator{a}}
	return &Trace{Name: markup, Format: markup, Warnings: []string{markup}, Devices: []Device{device, device}}
}
