package trace

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// An effect is what a function does to the heap.
type effect uint8

const (
	allocates effect = iota // its result is the new block
	frees                   // it has no result
	resizes                 // like realloc
	queries                 // it changes nothing
)

// A silence is what it means when a call is never given a result.
type silence uint8

const (
	cutOff   silence = iota
	unlogged         // some versions log no result for the function
	refused          // some versions turn the arguments down without a word
)

// A quirk is a way in which the logging of a function's result differs from the rule.
type quirk uint8

const (
	noQuirk         quirk = iota
	resultTwice           // it is logged again on a line of its own
	resultInNewer         // only newer versions log it
	resultIfAligned       // newer versions log none if the alignment is no power of two
)

// A function is one that valgrind replaces and logs.
type function struct {
	name   string
	effect effect
	// The lists of arguments that it is logged with, in one version or another. Each has a letter for
	// each argument: p the block, n a factor of the size, a the alignment, _ anything else.
	forms []string
	quirk quirk
}

type call struct {
	function
	address, size, align uint64
	overflows            bool // the size does, so valgrind refuses it
	silence              silence
	line                 int
}

var functions = func() map[string]*function {
	byName := map[string]*function{}
	add := func(effect effect, forms string, quirk quirk, names ...string) {
		for _, name := range names {
			byName[name] = &function{name, effect, strings.Split(forms, " "), quirk}
		}
	}
	add(allocates, "n", noQuirk, "malloc", "valloc", "builtin_new", "__builtin_new", "__builtin_vec_new")
	add(allocates, "nn", noQuirk, "calloc")
	add(allocates, "an", noQuirk, "memalign")
	add(allocates, "an _an", resultInNewer, "posix_memalign", "aligned_alloc")
	add(frees, "p p_ p__", noQuirk, "free", "cfree", "free_sized", "free_aligned_sized", "__builtin_delete", "__builtin_vec_delete")
	add(resizes, "pn", noQuirk, "realloc")
	add(resizes, "pn", resultTwice, "reallocf")
	add(resizes, "pnn", resultTwice, "reallocarray")
	add(queries, "p", noQuirk, "malloc_usable_size")
	add(queries, "", noQuirk, "mallinfo", "mallinfo2")
	// macOS has zones.
	add(allocates, "_n", noQuirk, "malloc_zone_malloc")
	add(allocates, "_nn", noQuirk, "zone_calloc")
	add(allocates, "_an", noQuirk, "zone_memalign")
	add(frees, "_p", noQuirk, "malloc_zone_free")
	add(resizes, "_pn", noQuirk, "zone_realloc")
	// C++ has a mangled name for each overload of new, new[], delete and delete[].
	add(allocates, "n na", resultIfAligned, "_Znw", "_Zna")
	add(frees, "p p_ p__", noQuirk, "_Zdl", "_Zda")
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

// cutCall cuts "name(" off the start of text, if that is a call of a known function. The report of an
// error may begin with a function too, as in "realloc() with size 0".
func cutCall(text []byte) (f *function, args []byte) {
	name, args := callName(text)
	f = functionNamed(name)
	if rest, ok := bytes.CutPrefix(args, []byte(") ")); ok && f != nil && f.forms[0] != "" && !isResult(rest) {
		return nil, nil
	}
	return f, args
}

// parse reads the arguments that follow the opening bracket, and returns what follows the closing one.
func (f *function) parse(text []byte) (c call, rest []byte, _ error) {
	list, rest, closed := bytes.Cut(text, []byte(")"))
	if !closed {
		return c, nil, errors.New("the call has no closing bracket")
	}
	count := min(len(list), 1) + bytes.Count(list, []byte(","))
	form := slices.IndexFunc(f.forms, func(form string) bool { return len(form) == count })
	if count < len(f.forms[0]) {
		return c, nil, errors.New("the call has too few arguments")
	} else if form < 0 {
		return c, nil, errors.New("the call has too many arguments")
	}
	c = call{function: *f, size: 1}
	if f.quirk == resultInNewer {
		c.silence = unlogged
	}
	for _, letter := range []byte(f.forms[form]) {
		var arg []byte
		arg, list, _ = bytes.Cut(list, []byte(","))
		_, word := lastWord(bytes.TrimSpace(arg)) // some versions put a label first, such as "size"
		n, ok := parseInteger(word)
		if !ok {
			return c, nil, fmt.Errorf("the argument %.40q is not a number of 64 bits", word)
		}
		c.set(letter, n)
	}
	return c, rest, nil
}

func (c *call) set(letter byte, n uint64) {
	switch letter {
	case 'p':
		c.address = n
	case 'a':
		c.align = 1 << bits.Len64(max(n, 1)-1) // up to a power of two, as glibc and valgrind do
		if c.align != n && c.quirk == resultIfAligned {
			c.silence = refused
		}
	case 'n':
		var high uint64
		high, c.size = bits.Mul64(c.size, n)
		c.overflows = high != 0
	}
}
