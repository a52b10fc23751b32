package nasty

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

func TestUntypedOperands(t *testing.T) {
	b := &box{n: 40, m: 7}
	b.wide = 1 << b.n
	b.small = -(1 << b.m) + 1
	b.wide += 1 << sign(b)
	b.real = float64(b.m) / 2
	b.ok = b.n > b.m && !(sign(b) == 0)
	b.value = b.n == b.m
	for b.ok {
		b.ok = !b.ok
	}
	switch {
	case bool(b.ok), b.n < 0:
		b.n = 0
	}
	const size = unsafe.Sizeof(sign(b)) + uintptr(len([2]int{b.n}))
	want(t, "1099511627778 129 3.5 false false 40 true", b.wide, b.small, b.real, b.ok, b.value, b.n, size > 2)
}

func set(p *int, v int) int { *p = v; return v }

// Go leaves these open. The compiler loads variables after the calls, and programs rely on it.
func TestLoadsComeAfterCalls(t *testing.T) {
	v, w := func() (int, int) {
		v := 1
		return v, set(&v, 2)
	}()
	b := &box{list: []int{0, 0}, next: &box{}}
	b.n += set(&b.n, 10)
	b.list[b.m] = set(&b.m, 1)
	b.list[b.m] += 5 + set(&b.m, 0)
	b.m, b.wide = b.n, int64(set(&b.n, 3))
	first := b.next
	b.next.n += func() int { b.next = &box{n: 1}; return 1 }()
	want(t, "2 2 [5 1] 3 0 2", v, w, b.list, b.m, first.n, b.next.n)

	if b.n += set(&b.n, 4); b.n == 8 {
		b.list = append(b.list, func() int { b.list = nil; return 1 }())
	}
	m, key := map[*box]int{}, first
	m[key] = func() int { key = b; return 1 }()
	b.c = make(chan int, 1)
	b.c <- func() int { b.c = make(chan int, 2); return 1 }()
	want(t, "[1] 1 1", b.list, m[b], len(b.c))
}

func TestOperandsAreEvaluatedOnce(t *testing.T) {
	b, m := &box{list: []int{0, 0, 0}}, map[[1]int]int{}
	next := func() int { b.n++; return b.n - 1 }
	b.list[next()]++
	b.list[next()] += 2
	m[[1]int{next()}] += next()
	p := &b.m
	*p++
	(*p) <<= 2
	b.text += fmt.Sprint(next())
	b.list[0], b.list[1] = b.list[1], b.list[0]
	want(t, "[2 1 0] map[[2]:3] 4 4", b.list, m, b.m, b.text)
}

func (b *box) keepPanic() { b.value = recover() }

func TestRecover(t *testing.T) {
	b := &box{}
	for i, deferred := range []func(){
		b.keepPanic,
		func() { b.text += fmt.Sprint(recover()) },
		func() {
			if b.text += fmt.Sprint(recover()); b.ok {
				return
			}
		},
		func() {
			for b.value = nil; b.value == nil && b.n < 2; b.value = recover() {
				b.n++
			}
		},
	} {
		want(t, "<nil>", panicOf(func() {
			defer deferred()
			panic(i)
		}))
	}
	want(t, "12 3", b.text, b.value)
}

// callersCaller is what a logger asks for.
func callersCaller() string {
	pc, _, _, _ := runtime.Caller(2)
	name := runtime.FuncForPC(pc).Name()
	return name[strings.LastIndex(name, ".")+1:] + " "
}

//go:noinline
func (b *box) noteCallers() {
	b.text += callersCaller()
	for b.value = nil; b.value == nil; b.value = callersCaller() {
	}
}

func TestFrames(t *testing.T) {
	b := &box{}
	b.noteCallers()
	want(t, "TestFrames TestFrames", b.text+b.value.(string))
}

func TestRangeOverAFunction(t *testing.T) {
	b := &box{list: []int{1, 2, 3}}
	func() {
		for v := range slices.Values(b.list) {
			defer set(&b.m, v)
			select {
			case <-filled():
				if b.n += v; v == 2 {
					return
				}
			}
		}
	}()
	want(t, "3 1", b.n, b.m)
}
