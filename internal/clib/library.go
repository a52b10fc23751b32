package clib

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// A function is the address of one in C, or 0 where the library lacks it.
type function uintptr

// A library is the functions that a shared library itself defines.
type library struct {
	malloc, calloc, realloc, free           function
	alignedAlloc, posixMemalign, usableSize function

	region struct{ open, alloc, aligned, realloc, free, reset, validate, close function }
}

func (l *library) inRegion() bool { return l.region.open != 0 }

// entries returns the addresses of those that the library has.
func (l *library) entries() (all []uintptr) {
	r := &l.region
	for _, f := range []function{l.malloc, l.free, l.realloc, l.calloc, l.alignedAlloc, l.posixMemalign, r.alloc, r.free, r.realloc, r.aligned, r.reset, r.open} {
		if f != 0 {
			all = append(all, uintptr(f))
		}
	}
	return all
}

// load opens a library in this process.
func load(path, prefix string) (*library, error) {
	own, err := openShared(path)
	if err != nil {
		return nil, err
	}
	l := new(library)
	if r := &l.region; prefix == "" && (own("allocheck_open") != 0 || own("allocheck_alloc") != 0) {
		r.open, r.alloc, r.aligned = own("allocheck_open"), own("allocheck_alloc"), own("allocheck_aligned")
		r.realloc, r.free, r.reset = own("allocheck_realloc"), own("allocheck_free"), own("allocheck_reset")
		r.validate, r.close = own("allocheck_validate"), own("allocheck_close")
		if r.open == 0 || r.alloc == 0 {
			return nil, fmt.Errorf("%s defines only one of allocheck_open and allocheck_alloc, and both are required", path)
		}
		return l, nil
	}
	l.malloc, l.calloc, l.realloc, l.free = own(prefix+"malloc"), own(prefix+"calloc"), own(prefix+"realloc"), own(prefix+"free")
	l.alignedAlloc, l.posixMemalign = own(prefix+"aligned_alloc"), own(prefix+"posix_memalign")
	for _, name := range []string{"malloc_usable_size", "usable_size", "malloc_size"} {
		if l.usableSize == 0 {
			l.usableSize = own(prefix + name)
		}
	}
	if l.malloc == 0 {
		return nil, fmt.Errorf("%s does not itself define %smalloc%s", path, prefix, suggestion(path, prefix))
	}
	return l, nil
}

// suggestion looks among a library's symbols for what the user may have meant.
func suggestion(path, prefix string) string {
	var symbols []elf.Symbol
	if file, err := elf.Open(path); err == nil {
		defer file.Close()                 //nolint:errcheck // only read
		symbols, _ = file.DynamicSymbols() // without them there is the general advice
	}
	var prefixes []string
	mangled := false
	for _, s := range symbols {
		if s.Section == elf.SHN_UNDEF {
			continue
		}
		if before, ok := strings.CutSuffix(s.Name, "malloc"); ok {
			prefixes = append(prefixes, before)
		}
		mangled = mangled || strings.HasPrefix(s.Name, "_Z") && strings.Contains(s.Name, prefix+"malloc")
	}
	switch slices.SortFunc(prefixes, func(a, b string) int { return len(a) - len(b) }); {
	case len(prefixes) > 0 && prefixes[0] == "":
		return "; it has a plain malloc, so leave out --prefix"
	case len(prefixes) > 0:
		return "; try --prefix " + prefixes[0]
	case mangled:
		return `; it has one with a C++ name, which needs extern "C"`
	case prefix == "":
		return " or allocheck_open; export them, or name a --prefix"
	}
	return ""
}
