package trace

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
)

// An effect is what a function does to the heap.
type effect uint8

const (
	allocates effect = iota // its result is the new block
	frees                   // it has no result
	resizes                 // like realloc
	queries                 // it changes nothing
)

// A function is one that valgrind replaces and logs.
type function struct {
	name   string
	effect effect
	// A letter for each argument: p the block, n a factor of the size, a the alignment, _ anything
	// else. Arguments labelled "size" or "al" say themselves what they are.
	args          string
	mayLackResult bool // some versions log no result for it
}

type call struct {
	function
	address, size, align uint64
	overflows            bool // the size does, so valgrind refuses it and logs no result
	line                 int
}

var functions = func() map[string]*function {
	byName := map[string]*function{}
	add := func(f function, names ...string) {
		for _, f.name = range names {
			named := f
			byName[f.name] = &named
		}
	}
	add(function{effect: allocates, args: "n"}, "malloc", "valloc", "builtin_new", "__builtin_new", "__builtin_vec_new")
	add(function{effect: allocates, args: "nn"}, "calloc")
	add(function{effect: allocates, args: "an"}, "memalign")
	add(function{effect: allocates, args: "an", mayLackResult: true}, "posix_memalign", "aligned_alloc")
	add(function{effect: frees, args: "p"}, "free", "cfree", "free_sized", "free_aligned_sized", "__builtin_delete", "__builtin_vec_delete")
	add(function{effect: resizes, args: "pn"}, "realloc", "reallocf")
	add(function{effect: resizes, args: "pnn"}, "reallocarray")
	add(function{effect: queries, args: "p"}, "malloc_usable_size")
	add(function{effect: queries}, "mallinfo", "mallinfo2")
	// macOS has zones.
	add(function{effect: allocates, args: "_n"}, "malloc_zone_malloc")
	add(function{effect: allocates, args: "_nn"}, "zone_calloc")
	add(function{effect: allocates, args: "_an"}, "zone_memalign")
	add(function{effect: frees, args: "_p"}, "malloc_zone_free")
	add(function{effect: resizes, args: "_pn"}, "zone_realloc")
	// C++ has a mangled name for each overload of new, new[], delete and delete[].
	add(function{effect: allocates, args: "n"}, "_Znw", "_Zna")
	add(function{effect: frees, args: "p"}, "_Zdl", "_Zda")
	return byName
}()

func functionNamed(name []byte) *function {
	if bytes.HasPrefix(name, []byte("_Z")) {
		name = name[:min(len(name), len("_Znw"))]
	}
	return functions[string(name)]
}

// callName cuts "name(" off the start of text, or returns nothing.
func callName(text []byte) (name, args []byte) {
	for i, c := range text {
		if c == '(' && i > 0 {
			return text[:i], text[i+1:]
		}
		if c != '_' && !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'z') {
			break
		}
	}
	return nil, nil
}

// parse reads the arguments that follow the opening bracket, and returns what follows the closing one.
func (f *function) parse(text []byte) (c call, rest []byte, _ error) {
	list, rest, closed := bytes.Cut(text, []byte(")"))
	if !closed {
		return c, nil, errors.New("the call has no closing bracket")
	}
	c = call{function: *f, size: 1}
	count := 0
	for ; len(list) > 0; count++ {
		var arg []byte
		arg, list, _ = bytes.Cut(list, []byte(","))
		label, word := lastWord(bytes.TrimSpace(arg))
		n, ok := parseInteger(word)
		switch {
		case !ok:
			return c, nil, fmt.Errorf("the argument %.40q is not a number of 64 bits", word)
		case string(label) == "al":
			c.set('a', n)
		case string(label) == "size":
			c.set('n', n)
		case count < len(f.args):
			c.set(f.args[count], n)
		case f.effect != frees:
			return c, nil, errors.New("the call has too many arguments")
		}
	}
	if count < len(f.args) {
		return c, nil, errors.New("the call has too few arguments")
	}
	return c, rest, nil
}

func (c *call) set(letter byte, n uint64) {
	switch letter {
	case 'p':
		c.address = n
	case 'a':
		c.align = 1 << bits.Len64(max(n, 1)-1) // up to a power of two, as glibc and valgrind do
	case 'n':
		var high uint64
		high, c.size = bits.Mul64(c.size, n)
		c.overflows = high != 0
	}
}
