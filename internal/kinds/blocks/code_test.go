package blocks_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The defects' code is compiled and run, in package defect. These are the steps and descriptions that no
// defect puts together.

// instances declares the fields that code may use, without importing allocheck.
const instances = `
type heapFields struct {
	Alloc          func(int) ([]byte, error)
	AllocAligned   func(int, int) ([]byte, error)
	Realloc        func([]byte, int) ([]byte, error)
	ReallocAligned func([]byte, int, int) ([]byte, error)
	Free           func([]byte) error
	Reset          func()
}
type rangesFields struct {
	Alloc                 func(uint64) (string, error)
	AllocAligned, AllocAt func(uint64, uint64) (string, error)
	Realloc               func(string, uint64) (string, error)
	Free                  func(string) error
	Offset                func(string) uint64
	Reset                 func()
	Base                  uint64
}
`

func TestTheCodeOfRacesAndRepeatsIsValidGo(t *testing.T) {
	files := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(files, "gc", nil)}
	for _, p := range []blocks.Promises{{}, {Bounded: true, Full: allocators.ErrNoSpace}, {FreeOrder: blocks.NewestFirst, MaxBlocks: 9}} {
		p.Concurrent = true
		heap := blocks.ForHeap(p, func(int) (blocks.Heap, error) {
			return blocks.Heap{
				Alloc: func(int) ([]byte, error) { return nil, nil }, Free: func([]byte) error { return nil },
				Realloc: func([]byte, int) ([]byte, error) { return nil, nil },
			}, nil
		})
		ranges := blocks.ForRanges(p, func(uint64) (blocks.Ranges[uint64], error) {
			two := func(_, _ uint64) (uint64, error) { return 0, nil }
			return blocks.Ranges[uint64]{
				Alloc: func(uint64) (uint64, error) { return 0, nil }, Free: func(uint64) error { return nil }, AllocAt: two, Realloc: two, Offset: itself,
			}, nil
		})
		for fields, c := range map[string]struct {
			target machine.Target
			steps  string
		}{"heapFields": {heap, "realloc-aligned b 9 4"}, "rangesFields": {ranges, "z = alloc-at 1 0xffffffffffffffff"}} {
			s, err := script.Parse("", strings.NewReader(strings.ReplaceAll(
				"allocheck 1;capacity 256;a = alloc 1;b = aligned 2 8;realloc a 3;"+c.steps+";free a;reset;repeat 6 8;c = alloc 1;d = alloc 1;race 2 1 1;race 3 1 2;race 2 1 5", ";", "\n")))
			if err != nil {
				t.Fatal(err)
			}
			for range 2 { // before and after this process has seen an instance
				code := gocode.Of(c.target, s, machine.RulePanic.Broke("none"), &machine.Picture{})
				paths, _, _ := strings.Cut(strings.TrimPrefix(code, gocode.ImportsComment), ".\n")
				source := `package p; import ("` + strings.ReplaceAll(paths, ", ", `";"`) + `")` + instances + "func _(open func(int) (" + fields + ", error)) {\n" + code + "}"
				file, err := parser.ParseFile(files, "", source, 0)
				if err == nil {
					_, err = config.Check("p", files, []*ast.File{file}, nil)
				}
				if err != nil {
					t.Fatalf("%v\n%s", err, code)
				}
				m, err := c.target.Open(new(machine.Env), s.Params)
				if err != nil {
					t.Fatal(err)
				}
				m.Abort()
			}
		}
	}
}
