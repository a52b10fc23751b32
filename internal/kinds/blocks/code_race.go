package blocks

import (
	"fmt"
	"math"
	"strings"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/script"
)

// raceCode is a stress loop. A block is kept as two closures, since the code has no name for the type of
// a handle. It uses no name that a script's block may have.
//
// 1 is the goroutines, 2 the blocks of each, 3 the rounds, 4 the calls of a goroutine in each,
// 5 a request with what follows it, 6 what says where the block is, 7 what frees it, and 8 the check of
// its place.
const raceCode = `{
	type block struct {
		at   func() uint64
		free func()
	}
	var held [%[1]d][%[2]d]block
	for range %[3]d {
		var group sync.WaitGroup
		for worker := range held {
			group.Go(func() {
				for i := range %[4]d {
					own := &held[worker][i%%%[2]d]
					if own.free != nil {
						own.free()
					}
					*own = block{}%[5]s
					own.at = %[6]s
					own.free = %[7]s
				}
			})
		}
		group.Wait()
		taken := map[uint64]bool{}
		for _, blocks := range held {
			for _, own := range blocks {
				if own.at != nil {
					%[8]s
					taken[own.at()] = true
				}
			}
		}
	}
	for _, blocks := range held {
		for _, own := range blocks {
			if own.free != nil {
				own.free()
			}
		}
	}
}`

// writeRace writes a race with its goroutines and its largest size, but not its very calls.
func (c *codeWriter) writeRace(workers, seed uint64) {
	p, can := &c.promises, c.seen.Load()
	workers = min(max(workers, 2), mostWorkers)
	rand := rng.New(seed, 0)
	uniform := rand.OneIn(2) // the race's own first draws
	size := p.largestInRace(&rand, c.Script.Params[script.Capacity], int(workers)*cellsPerWorker)
	cells, rounds, calls := min(max(p.MaxBlocks/int(workers), 1), cellsPerWorker), 2000, callsPerRound

	free := fmt.Sprintf("func() { %s.Free(given) }", c.instance)
	switch {
	case p.FreeOrder != AnyOrder || can != nil && !can.canFree: // the blocks stay, so they must be few
		if free, rounds, calls = "nil", ordinaryRounds, cells; p.MaxBlocks < math.MaxInt {
			rounds = 1
		}
	case can == nil: // only a child process has seen an instance
		free = fmt.Sprintf("func() {\n\t\t\t\t\t\tif %s.Free != nil {\n\t\t\t\t\t\t\t%[1]s.Free(given)\n\t\t\t\t\t\t}\n\t\t\t\t\t}", c.instance)
	}
	request, at := c.raceRequest(size, uniform, can, free != "nil"), "func() uint64 { return ranges.Offset(given) }"
	if c.heap {
		request += "\nwant := bytes.Repeat([]byte{byte(1 + worker + 8*(i%31))}, len(given))\ncopy(given, want)"
		at = "func() uint64 {" + indent("\n"+gocode.PanicIf("!bytes.Equal(given, want)", "content: something changed a live block")+"\nreturn address(given)") + "\n}"
	}
	deeper := func(code string) string { return strings.ReplaceAll(code, "\n", "\n\t\t\t\t\t") }
	c.Line(raceCode, workers, cells, rounds, calls, deeper(request), deeper(at), free,
		deeper(gocode.PanicIf("taken[own.at()]", "overlap: two goroutines were given the same block")))
}

// raceRequest returns the statements that get a block, called given, of up to size, or go on to the next.
func (c *codeWriter) raceRequest(size uint64, uniform bool, can *abilities, frees bool) string {
	p := &c.promises
	code := fmt.Sprintf("\ngiven, err := %s.Alloc(%d)", c.instance, size)
	if !uniform && size > 1 {
		varied := fmt.Sprintf("1 + i*i%%%d", size)
		if !c.heap {
			varied = "uint64(" + varied + ")"
		}
		code = fmt.Sprintf("\ngiven, err := %s.Alloc(%s)", c.instance, varied)
	}
	if can != nil && can.canAllocAt {
		code = fmt.Sprintf("\ngiven, err := ranges.AllocAt(ranges.Base+uint64(i%%%d)*%d, %d)\nif err != nil {%s\n}",
			cellsPerWorker, p.need(size), size, indent(strings.Replace(code, ":=", "=", 1)))
	}
	switch {
	case !p.Bounded:
		code += "\n" + gocode.PanicIf("err != nil", "refusal: a request was refused")
	case p.Full != nil && p.need(size) <= c.Script.Params[script.Capacity]:
		code += "\n" + gocode.PanicIf("err != nil && !isFull(err)", "refusal: a request was refused with another error than the one for full")
	}
	if c.heap {
		code += "\nif err != nil || given == nil {\n\tcontinue\n}"
	} else if p.Bounded {
		code += "\nif err != nil {\n\tcontinue\n}"
	}
	if can != nil && can.canRealloc && frees {
		granted := "err == nil"
		if c.heap {
			granted += " && resized != nil"
		}
		code += fmt.Sprintf("\nif resized, err := %s.Realloc(given, %d); %s {\n\tgiven = resized\n}", c.instance, size/2+1, granted)
	}
	return code
}
