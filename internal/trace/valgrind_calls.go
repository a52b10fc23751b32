package trace

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
)

// An effect is what a function does to the heap.
type effect uint8

const (
	takes   effect = iota // a new block, which is its result
	gives                 // a block back; it has no result
	resizes               // like realloc
	asks                  // about a block, and changes nothing
)

// A function is one that valgrind replaces and logs.
type function struct {
	name string
	does effect
	// A letter for each argument: p the block, n a factor of the size, a the alignment, _ anything
	// else. Arguments labelled "size" or "al" say themselves what they are.
	args      string
	mayBeMute bool // some versions log no result for it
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
			byName[f.name] = new(f)
		}
	}
	add(function{does: takes, args: "n"}, "malloc", "valloc", "builtin_new", "__builtin_new", "__builtin_vec_new")
	add(function{does: takes, args: "nn"}, "calloc")
	add(function{does: takes, args: "an"}, "memalign")
	add(function{does: takes, args: "an", mayBeMute: true}, "posix_memalign", "aligned_alloc")
	add(function{does: gives, args: "p"}, "free", "cfree", "free_sized", "free_aligned_sized", "__builtin_delete", "__builtin_vec_delete")
	add(function{does: resizes, args: "pn"}, "realloc", "reallocf")
	add(function{does: resizes, args: "pnn"}, "reallocarray")
	add(function{does: asks, args: "p"}, "malloc_usable_size")
	add(function{does: asks}, "mallinfo", "mallinfo2")
	// macOS has zones.
	add(function{does: takes, args: "_n"}, "malloc_zone_malloc")
	add(function{does: takes, args: "_nn"}, "zone_calloc")
	add(function{does: takes, args: "_an"}, "zone_memalign")
	add(function{does: gives, args: "_p"}, "malloc_zone_free")
	add(function{does: resizes, args: "_pn"}, "zone_realloc")
	// C++ has a mangled name for each overload of new, new[], delete and delete[].
	add(function{does: takes, args: "n"}, "_Znw", "_Zna")
	add(function{does: gives, args: "p"}, "_Zdl", "_Zda")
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
		case f.does != gives:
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

// parseInteger reads a decimal number, or 0x and a hexadecimal one.
func parseInteger(word []byte) (uint64, bool) {
	if n, ok := parseHex(word); ok {
		return n, true
	}
	n, err := strconv.ParseUint(string(word), 10, 64)
	return n, err == nil
}
