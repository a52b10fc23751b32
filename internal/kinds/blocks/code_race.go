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
// a handle. 1 is the goroutines, 2 the blocks of each, 3 the rounds, 4 the calls of a goroutine in each,
// 5 a request with what follows it, 6 where b is, 7 what frees b, and 8 the check of a block's place.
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
					*own = block{func() uint64 { return %[6]s }, %[7]s}
				}
			})
		}
		group.Wait()
		taken := map[uint64]bool{}
		for _, blocks := range held {
			for _, b := range blocks {
				if b.at != nil {
					%[8]s
					taken[b.at()] = true
				}
			}
		}
	}
	for _, blocks := range held {
		for _, b := range blocks {
			if b.free != nil {
				b.free()
			}
		}
	}
}`

// writeRace writes a race with its goroutines and its largest size, but not its very calls.
func (c *codeWriter) writeRace(workers, seed uint64) {
	p, can := &c.promises, c.seen.Load()
	workers = min(max(workers, 2), mostWorkers)
	rand := rng.New(seed, 0)
	rand.OneIn(2) // as the race draws uniform
	size := p.largestInRace(&rand, c.Script.Params[script.Capacity], int(workers)*cellsPerWorker)
	cells, rounds, calls := min(max(p.MaxBlocks/int(workers), 1), cellsPerWorker), 2000, callsPerRound

	free := fmt.Sprintf("func() { %s.Free(b) }", c.instance)
	switch {
	case p.FreeOrder != AnyOrder || can != nil && !can.canFree: // the blocks stay, so they must be few
		if free, rounds, calls = "nil", ordinaryRounds, cells; p.MaxBlocks < math.MaxInt {
			rounds = 1
		}
	case can == nil: // only a child process has seen an instance
		free = fmt.Sprintf("func() {\n\t\t\t\t\t\tif %s.Free != nil {\n\t\t\t\t\t\t\t%[1]s.Free(b)\n\t\t\t\t\t\t}\n\t\t\t\t\t}", c.instance)
	}
	at := "ranges.Offset(b)"
	if c.heap {
		at = "address(b)"
	}
	deeper := func(code string) string { return strings.ReplaceAll(code, "\n", "\n\t\t\t\t\t") }
	c.Line(raceCode, workers, cells, rounds, calls, deeper(c.raceRequest(size, can, free != "nil")), at, free,
		deeper(gocode.PanicIf("taken[b.at()]", "overlap: two goroutines were given the same block")))
}

// raceRequest returns the statements that get a block b of size, or go on to the next.
func (c *codeWriter) raceRequest(size uint64, can *abilities, frees bool) string {
	p := &c.promises
	code := fmt.Sprintf("\nb, err := %s.Alloc(%d)", c.instance, size)
	if can != nil && can.canAllocAt {
		code = fmt.Sprintf("\nb, err := ranges.AllocAt(ranges.Base+uint64(i%%%d)*%d, %d)\nif err != nil {%s\n}",
			cellsPerWorker, p.need(size), size, indent(strings.Replace(code, ":=", "=", 1)))
	}
	switch {
	case !p.Bounded:
		code += "\n" + gocode.PanicIf("err != nil", "refusal: a request was refused")
	case p.Full != nil && p.need(size) <= c.Script.Params[script.Capacity]:
		code += "\n" + gocode.PanicIf("err != nil && !isFull(err)", "refusal: a request was refused with another error than the one for full")
	}
	if c.heap {
		code += "\nif err != nil || b == nil {\n\tcontinue\n}"
	} else if p.Bounded {
		code += "\nif err != nil {\n\tcontinue\n}"
	}
	if can != nil && can.canRealloc && frees {
		code += fmt.Sprintf("\nif resized, err := %s.Realloc(b, %d); err == nil {\n\tb = resized\n}", c.instance, size/2+1)
	}
	return code
}
