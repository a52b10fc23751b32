package page

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*browser)
	}{
		{"steps", stepThrough}, {"addresses", keepAddresses}, {"outside", drawOutside}, {"many-blocks", drawManyBlocks}, {"history", stepHistory},
		{"story", tellStory}, {"lanes", stepLanes}, {"plain", stepPlain}, {"targets", listTargets}, {"markup", keepMarkupText},
		{"trace", exploreTrace}, {"scattered", keepTraceAddresses}, {"coarse", drawCoarse}, {"empty", drawEmptyTrace},
		{"loaded", drawBeforeLoad},
	} {
		t.Run(test.name, func(t *testing.T) {
			b.t = t
			b.resize(1280, 800)
			test.run(b)
			checkLayout(b)
		})
	}
}

// The pages that the command wrote are drawn, and answer to the keyboard.
func TestCommandPagesInChromium(t *testing.T) {
	b := startBrowser(t)
	paths, err := filepath.Glob(filepath.Join(*pages, "*.html"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("the folder %q, which -pages names, has none: %v", *pages, err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".html")
		t.Run(name, func(t *testing.T) {
			b.t = t
			b.resize(1280, 1200)
			b.open(os.ReadFile(path))
			b.screenshot(name)
			b.holds(`document.querySelector(".picture svg rect, .map [aria-busy=false]") !== null`)
			before := b.text(".status")
			if b.press("+", "ArrowLeft"); b.text(".status") == before {
				t.Errorf("the keys left it at %q", before)
			}
			checkLayout(b)
		})
	}
}

// checkLayout checks that a page fits its window, and that no missing value was printed or drawn.
func checkLayout(b *browser) {
	b.t.Helper()
	b.holds(`document.documentElement.scrollWidth <= innerWidth`)
	b.holds(`!/\b(undefined|(?<!blob:)null|NaN|Infinity|object)\b/.test(document.querySelector("main").innerHTML)`)
}

const current = `[aria-selected=true] code`

func stepThrough(b *browser) {
	b.open(Run([]Target{failed("TestHeap", overlap(b.t, 0))}))
	b.screenshot("failure")
	b.want(current, "realloc a 129")
	b.want(".block.blamed title", "c [160, 161), 1 byte|a [32, 161), 129 bytes")
	b.want(".shared-label", "1 byte shared")
	b.holds(`document.querySelector("rect.shared").getBoundingClientRect().height >= 4`)
	for _, move := range []struct{ key, step, status string }{
		{"ArrowRight", "realloc a 129", "Step 5 of 5 a [32, 161), 129 bytes; 2 blocks of 130 bytes in all"},
		{"ArrowLeft", "free b", "Step 4 of 5 2 blocks of 2 bytes in all"},
		{"ArrowUp", "c = alloc 1", "Step 3 of 5 c [160, 161), 1 byte; 3 blocks of 3 bytes in all"},
		{"Home", "a = alloc 1", "Step 1 of 5 a [32, 33), 1 byte; 1 block of 1 byte in all"},
		{"ArrowLeft", "a = alloc 1", "Step 1 of 5 a [32, 33), 1 byte; 1 block of 1 byte in all"},
		{"ArrowDown", "b = alloc 1", "Step 2 of 5 b [96, 97), 1 byte; 2 blocks of 2 bytes in all"},
	} {
		b.press(move.key)
		b.want(current, move.step)
		b.want(".status", move.status)
	}
	b.holds(`document.querySelector(".cursor").getBBox().x === document.querySelectorAll("rect.block")[1].getBBox().x`)

	b.press("End", "s")
	b.holds(`Math.abs(document.querySelectorAll("rect.blamed")[1].getBBox().height / document.querySelector(".region").getBBox().height - 129 / 4096) < 1e-4`)
	b.mouse("mousePressed", "rect.block", 0.6, 0.5)
	b.mouse("mouseReleased", "rect.block", 0.6, 0.5)
	b.want(current, "c = alloc 1")

	b.resize(400, 800)
	b.press("s", "End")
	b.screenshot("failure-narrow")
}

func keepAddresses(b *browser) {
	b.open(Run([]Target{failed("top", overlap(b.t, 0xffffffffffff0001))}))
	b.want(".block.blamed title", "c [0xffffffffffff00a1, 0xffffffffffff00a2), 1 byte|a [0xffffffffffff0021, 0xffffffffffff00a2), 129 bytes")
	b.want(".shared-label", "1 byte shared")

	f := overlap(b.t, 0)
	f.Picture.Base = 1<<60 + 1
	b.open(Run([]Target{failed("based", f)}))
	b.want(".tick.blamed", "1152921504606847137|1152921504606847138|1152921504606847009")
}

func drawOutside(b *browser) {
	f := overlap(b.t, 0)
	f.Names, f.Picture.Spans[3].Lo, f.Picture.Spans[3].Hi = f.Names[:1], math.MaxUint64-63, math.MaxUint64-31
	b.open(Run([]Target{failed("before", f)}))
	b.want(".block.blamed title", "a [-64, -32), 32 bytes")
	b.want(".shared-label", "")
	b.want(".limit + text", "start of the region")

	f.Picture.Spans[3].Lo, f.Picture.Spans[3].Hi = 32, 31
	b.open(Run([]Target{failed("wraps", f)}))
	b.screenshot("outside")
	b.want(".block.blamed title", "a [32, 18446744073709551647), 18,446,744,073,709,551,615 bytes")
	b.want(".limit + text", "end of the region")
}

func drawManyBlocks(b *browser) {
	b.open(Run([]Target{failed("many-blocks", manyBlocks(100_000))}))
	b.screenshot("many-blocks")
	b.want(".shared-label", "eqxd: 16 bytes shared")
	b.want(".aside", "The first 95,000 steps are only in the saved script.")
	b.press("PageUp")
	b.want(".status b", "Step 99,980 of 100,000")
	b.holds(`visibleHeight(document.querySelector("[aria-selected]")) > 0`)
}

func stepHistory(b *browser) {
	b.open(Run([]Target{failed("queue", history(b.t))}))
	b.screenshot("history")
	b.want(".lanes li", "goroutine 0|goroutine 1|goroutine 2")
	b.want(".call", "push 1|pop -> 1|push 2|pop -> 1|pop (never returned)")
	b.want(".status", "Call 4 of 5 goroutine 2: pop -> 1")
	b.press("ArrowLeft")
	b.want(".call.current", "push 2")
	b.press("f", "f")
	b.want(".status", "Call 2 of 5 goroutine 1: pop -> 1")
	b.press("ArrowUp")
	b.want(current, "validate")
	// Each call that overlaps the one before it in time, and no other, does so on the page.
	b.holds(`[...document.querySelectorAll(".call rect")].map((r) => r.getBBox())
		.map((box, i, all) => i > 0 && box.x < all[i - 1].x + all[i - 1].width).join() === "false,false,true,true,false"`)

	f := history(b.t)
	f.Picture.Calls = []machine.Call{{Goroutine: 1, Start: 0, End: 1000, Text: "slow"}}
	for i := range int64(100) {
		f.Picture.Calls = append(f.Picture.Calls, machine.Call{Start: 2*i + 1, End: 2*i + 2, Text: "quick", Blamed: i == 50})
	}
	b.open(Run([]Target{failed("long", f)}))
	b.holds(`[".call text", ".call.blamed"].every((selector) => {
		const [box, view] = [selector, ".lanes .scrolls"].map((s) => document.querySelector(s).getBoundingClientRect());
		return view.left <= box.left && box.right <= view.right;
	})`)
}

func tellStory(b *browser) {
	f := &search.Failure{Violation: *commondef.RuleModel.Broke("1 was popped twice"), Script: parse(b.t, "schedule 4:2\n1: validate\n2: validate\n")}
	f.Picture.Story = []machine.Moment{
		{Goroutine: 1, Text: "Pop stops before", Place: machine.Place{File: "/src/ring.go", Line: 98, Source: markup}},
		{Goroutine: machine.NoGoroutine, Text: "1ms passes"},
		{Goroutine: 2, Text: "Pop -> 1"},
		{Goroutine: 1, Text: "Pop -> 1"},
	}
	b.open(Run([]Target{failed("queue", f)}))
	b.screenshot("story")
	b.want(".lanes li", "the clock|goroutine 1|goroutine 2")
	b.want(".call", "Pop stops before ring.go:98|1ms passes|Pop -> 1|Pop -> 1")
	b.want(".status", "Call 1 of 4 goroutine 1: Pop stops before ring.go:98: "+markup)
	b.holds(`document.querySelector(".story pre").textContent.includes("ring.go:98:  </title>") && document.images.length === 0`)
}

func stepLanes(b *browser) {
	f := &search.Failure{
		Violation: *machine.RulePanic.Broke("wrong"),
		Script:    parse(b.t, "action put 10\naction put 2\naction get 10\nvalidate\n"),
		Picture:   machine.Picture{StepLanes: []string{"key 10", "key 2", "key 10", ""}},
	}
	b.open(Run([]Target{failed("machine", f)}))
	b.screenshot("lanes")
	b.want(".lanes li", "key 2|key 10|other steps")
	b.want(".call", "put 10|put 2|get 10|validate")
	b.want(".call.blamed.current", "validate")
	b.press("ArrowLeft")
	b.want(".call.current", "get 10")
	b.mouse("mousePressed", ".call rect", 0.5, 0.5)
	b.mouse("mouseReleased", ".call rect", 0.5, 0.5)
	b.want(".status", "Step 1 of 4 action put 10")

	f.Picture.StepLanes = []string{markup, markup, markup, markup}
	b.open(Run([]Target{failed("machine", f)}))
	b.want(".lanes li", markup)
	f.Picture.StepLanes = []string{"key 1"} // as when the last steps left no picture
	b.open(Run([]Target{failed("machine", f)}))
	b.want(".lanes li", "key 1|other steps")
}

func stepPlain(b *browser) {
	f := &search.Failure{Violation: *machine.RulePanic.Broke("index out of range"), Script: parse(b.t, "reset\nvalidate\n")}
	f.Stack = "main.(*Arena).Validate\n\tarena.go:12"
	b.open(Run([]Target{failed("plain", f)}))
	b.screenshot("plain")
	b.want("svg", "")
	b.want("details pre", f.Stack)
	b.press("ArrowLeft", "s", "f")
	b.want(current, "reset")

	f.Script.Steps = nil
	b.open(Run([]Target{failed("open", f)}))
	b.press("ArrowLeft", "End")
	b.want(".aside", "It failed before the first step.")
}

func listTargets(b *browser) {
	pass := Target{Name: "treap", Report: search.Report{
		Tally: run.Tally{Ops: 1234567, Runs: 89},
		Reach: run.Reach{Steps: []run.Count{{Name: "alloc", N: 1234567}}, Unexercised: []string{"the step reset"}},
	}}
	stopped := Target{Name: "bump", Report: search.Report{Interrupted: true}}
	b.open(Run([]Target{pass, failed("first", overlap(b.t, 0)), failed("second", overlap(b.t, 0)), stopped}))
	b.screenshot("targets")
	b.want("h1", "4 targets, 2 failures")
	b.want("td .badge", "passed|overlap|overlap|interrupted")
	b.want("#target-0 .pass p", "passed No failure in 1,234,567 steps over 89 runs.")
	b.want("#target-0 li", "the step reset")
	b.scrollTo("#target-2")
	b.press("ArrowLeft")
	b.want(current, "realloc a 129|free b")
}

func keepMarkupText(b *browser) {
	untouched := func() {
		b.holds(`document.title !== "ran" && document.scripts.length === 2 && document.images.length === 0`)
	}
	b.open(Run(runWithMarkup(b.t)))
	untouched()
	for _, selector := range []string{"#target-0 h2", ".message > :last-child", ".call", "details pre", "#target-0-step-0 .note", ".reach li"} {
		b.want(selector, markup)
	}
	b.open(traceWithMarkup().HTML())
	b.scrollTo(".levels")
	b.mouse("mouseMoved", ".levels .plot", 0.5, 0.5)
	untouched()
	for _, selector := range []string{"h1", "#device-0 h2", "#device-0 .warning", "#device-0 .map .bar b"} {
		b.want(selector, markup)
	}
	b.want(".warning", markup+"|"+markup+"|"+markup) // the trace's own, and a lack of memory on each device
	if tip := b.text(".tip"); !strings.Contains(tip, markup) {
		b.t.Errorf("the tooltip is %q", tip)
	}
}

// blockShare is the share of the first map's canvas that is strongly coloured, as blocks are.
const blockShare = `(({ width, height }, pixels = document.querySelector(".map canvas").getContext("2d").getImageData(0, 0, width, height).data) =>
	pixels.filter((alpha, i) => i % 4 === 3 && alpha > 128 && pixels[i - 1] > pixels[i - 3] + 30).length / width / height)(document.querySelector(".map canvas"))`

func exploreTrace(b *browser) {
	tight, peak := churn(200_000, false)
	loose, _ := churn(200_000, true)
	b.resize(1280, 1100)
	b.open((&Trace{Name: "churn", Format: "made up", Devices: []Device{{Name: "cpu", PeakLive: peak, Allocators: []Allocator{tight, loose}}}}).HTML())
	b.screenshot("trace")
	b.want("td:nth-child(5)", fmt.Sprintf("%.3f|%.3f", float64(tight.HighWater)/float64(peak), float64(loose.HighWater)/float64(peak)))
	b.want("td:last-child", "42 ns|42 ns")
	b.holds(blockShare + " > 0.2")
	for _, move := range []struct{ key, events string }{
		{"+", "50,000 to 150,000"}, {"ArrowRight", "75,000 to 175,000"}, {"-", "0 to 200,000"}, {"ArrowLeft", "0 to 200,000"},
	} {
		b.press(move.key)
		b.want(".status b", "Events "+move.events)
	}
	for range 3 {
		b.mouse("mousePressed", ".map .plot", 0.5, 0.6)
		b.mouse("mouseMoved", ".map .plot", 0.6, 0.7)
		b.mouse("mouseReleased", ".map .plot", 0.6, 0.7)
	}
	b.screenshot("trace-zoomed")
	b.holds(`(([from, to]) => to - from > 100 && to - from < 1000)(document.querySelector(".status b").textContent.replaceAll(",", "").match(/\d+/g))`)
	b.press("0")
	b.want(".status b", "Events 0 to 200,000")
}

// A headless browser takes its screenshot at the load event.
func drawBeforeLoad(b *browser) {
	added := call[struct{ Identifier string }](b, "Page.addScriptToEvaluateOnNewDocument", object{
		"source": `addEventListener("load", () => (window.drawn = [...document.querySelectorAll(".plot")].map((plot) => plot.ariaBusy).join()))`,
	})
	defer b.do("Page.removeScriptToEvaluateOnNewDocument", object{"identifier": added.Identifier})
	b.open(traceWithMarkup().HTML())
	if busy := b.eval(`String(window.drawn)`); busy != "false,false,false,false" {
		b.t.Errorf("at the load event, whether each plot was still busy: %s", busy)
	}
}

func keepTraceAddresses(b *browser) {
	m := new(Map)
	m.Place(1, 0x5555_0000_0001, 4096)
	m.Place(2, 0xffff_ffff_ffff_0001, 4097)
	m.EndEvent(8193, 0)
	b.open((&Trace{Devices: []Device{{PeakLive: 8193, Allocators: []Allocator{{Name: "libc", HighWater: 1<<63 + 1, Map: m}}}}}).HTML())
	b.want("td:nth-child(4)", "9,223,372,036,854,775,809")
	b.scrollTo(".map")
	b.mouse("mouseMoved", ".map .plot", 0.6, 0.25)
	b.screenshot("trace-scattered")
	b.want(".map .tip b", "4,097 bytes at 0xffffffffffff0001")
	b.mouse("mouseMoved", ".map .plot", 0.6, 0.75)
	b.want(".map .tip b", "4,096 bytes at 0x555500000001")
}

func drawCoarse(b *browser) {
	a, peak := churn(700_000, false)
	b.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": "dark"}}})
	defer b.do("Emulation.setEmulatedMedia", object{})
	b.resize(1280, 1100)
	b.open((&Trace{Name: "long", Devices: []Device{{PeakLive: peak, Allocators: []Allocator{a}}}}).HTML())
	b.screenshot("trace-coarse")
	b.holds(`document.querySelector(".map .bar").textContent.includes("too many blocks to draw each")`)
	b.holds(blockShare + " > 0.2")
}

func drawEmptyTrace(b *browser) {
	onlyEmptyBlocks := new(Map)
	onlyEmptyBlocks.Place(1, 0, 0)
	onlyEmptyBlocks.EndEvent(0, 0)
	allocators := []Allocator{{Name: "a", NsPerOp: math.NaN()}, {Name: "b", Map: new(Map)}, {Name: "c", Map: onlyEmptyBlocks, Refusal: "no room"}}
	b.open((&Trace{Devices: []Device{{Name: "cpu", Allocators: allocators}, {Name: "cuda:0"}}}).HTML())
	b.want(".badge", "passed|passed|refused")
	b.mouse("mouseMoved", ".levels .plot", 0.5, 0.5)
	b.press("+", "-")
}
