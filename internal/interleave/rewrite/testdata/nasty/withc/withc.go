//go:build cgo

// Package withc mixes what the rewriter changes with C, whose types it does not know.
package withc

/*
#include <errno.h>
#include "pair.h"
static int twice(int n) { return 2 * n; }
static int fail(void) { errno = EINVAL; return -1; }
static void nothing(void) {}
*/
import "C"

import (
	"runtime"
	"sync"
)

type holder struct {
	sync.Mutex
	pair   C.pair
	byKey  map[C.int]*C.pair
	values chan C.int
	counts chan int
	n      int
}

func (h *holder) one() C.int { return 1 }

// Run returns 21, and the number of its last line.
func Run() (sum, line int) {
	h := &holder{byKey: map[C.int]*C.pair{}, values: make(chan C.int, 2), counts: make(chan int, 1)}
	h.Lock()
	defer h.Unlock()
	defer C.nothing()
	go C.nothing()
	h.pair.a = C.twice(h.one()) + C.SEVEN
	h.pair.a++
	h.pair.b += h.one()
	h.n += int(C.twice(h.pair.b))
	h.byKey[h.pair.a] = &h.pair
	for key, pair := range h.byKey {
		h.values <- key + pair.b
	}
	h.counts <- 1
	_, h.pair.ok = <-h.counts
	if _, err := C.fail(); err != nil && h.pair.ok {
		select {
		case v, ok := <-h.values:
			if ok {
				h.n += int(v) + 8
			}
		case h.values <- C.twice(0):
			h.n += int(<-h.values) + 8
		}
	}
	_, _, line, _ = runtime.Caller(0)
	return h.n, line
}
