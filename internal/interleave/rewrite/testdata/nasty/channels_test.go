package nasty

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"testing"
	"time"
	"unsafe"
	"weak"
)

func TestLabels(t *testing.T) {
	b, c := &box{}, filled(1, 2, 3, 4, 5)
again:
	select {
	case v := <-c:
		if b.list = append(b.list, v); v == 1 {
			goto again
		}
		for {
			break again
		}
	}
values:
	for v := range c {
		select {
		default:
			if v == 3 {
				continue values
			} else if v == 4 {
				break
			}
			break values
		case <-b.c:
			goto empty
		empty:
		}
		b.list = append(b.list, v)
	}
first:
second:
	for range (table{"a": 1, "b": 2}) {
		if b.n++; b.n == 1 {
			goto first
		}
		continue second
	}
	goto over
over:
	b.n += len(func() []int { return b.list }())
	switch b.n {
	case 6:
		b.m++
		fallthrough
	default:
		b.m++
	}
	want(t, "[1 2 4] 6 2", b.list, b.n, b.m)
}

// These end in statements that count as a return.
func never() int { select {} }

func either(a, b <-chan int) int {
	select {
	case v := <-a:
		return v
	case v := (<-b):
		return -v
	}
}

func sign(b *box) int {
	if b.n < 0 {
		return -1
	} else if n := b.n; n > b.m {
		return 1
	} else {
		panic(b.text)
	}
}

func TestTerminatingStatements(t *testing.T) {
	go never()
	want(t, "-1 1", either(nil, filled(1)), sign(&box{n: 1}))
}

var firstValue, firstOK = <-filled(7)

func TestCommaOK(t *testing.T) {
	b, c, m := &box{}, filled(1, 2, 3, 4), map[*box]truth{}
	var v, ok = (<-c)
	b.value, b.ok = <-c
	_, m[b] = <-c
	var x, y any = <-c
	_, b.value = <-c
	want(t, "7 true 1 true true true 4 true false", firstValue, firstOK, v, ok, b.ok, m[b], x, y, b.value)
	select {
	case b.n, b.ok = <-c:
	}
	want(t, "0 false", b.n, b.ok)
}

func TestSendsConvert(t *testing.T) {
	b := &box{n: 40}
	errs, wide, truths, lists, nested := make(chan error, 4), make(chan int64, 2), make(chan truth, 1), make(chan table, 1), make(chan (<-chan int), 1)
	errs <- nil
	errs <- func() *box { return nil }()
	errs <- func() error { return nil }()
	select {
	case errs <- io.EOF:
	case b.c <- 1.0:
	}
	wide <- 1 << b.n
	wide <- 1 << sign(b)
	truths <- sign(b) == 1
	lists <- func() map[string]int { return nil }()
	nested <- filled(9)
	want(t, "true false true true", <-errs == nil, <-errs == nil, <-errs == nil, errors.Is(<-errs, io.EOF))
	want(t, "1099511627776 2 true map[] 9", <-wide, <-wide, <-truths, <-lists, <-<-nested)
	want(t, "send on closed channel", panicOf(func() { filled() <- 1 }))
	want(t, "send on closed channel", panicOf(func() {
		select {
		case filled() <- 1:
		default:
		}
	}))
}

func (*box) Error() string { return "box" }

func TestSelectEvaluatesEachOperandOnceInOrder(t *testing.T) {
	b, places := &box{}, make([]int, 9)
	note := func(n int) int { b.list = append(b.list, n); return n }
	channels := []chan int{1: nil, 2: nil, 5: filled(8)}
	select {
	case channels[note(1)] <- note(0):
	case places[note(3)] = <-channels[note(2)]:
	default:
		note(-1)
	case places[note(6)] = <-channels[note(5)]:
	}
	nils := make(chan error, 1)
	nils <- nil
	select {
	case err, ok := <-nils:
		want(t, "[1 0 2 5 6] 8 <nil> true", b.list, places[6], err, ok)
	case <-time.After(time.Hour):
	}
}

func relay[C ~chan E, R interface{ ~chan E | ~<-chan E }, E any](to C, from R) {
	first, _ := <-from
	to <- first
	select {
	case to <- <-from:
	}
	for v := range from {
		to <- v
	}
	close(to)
}

func TestChannelsOfTypeParameters(t *testing.T) {
	to := make(pipe)
	go relay(to, filled(1, 2, 3))
	want(t, "1 2 3 0", <-to, <-to, <-to, <-to)
}

func (b box) sendCopy(c chan int)     { c <- b.n }
func send[T any](c chan<- T, v T)     { c <- v }
func start[F ~func(int)](f F, n int)  { go f(n) }
func count(c chan int, all ...string) { c <- len(all) }

func TestGo(t *testing.T) {
	c, b := make(chan int), &box{n: 1}
	got := func() { b.list = append(b.list, <-c) }
	go b.sendCopy(c)
	b.n = 2
	got()
	go box.sendCopy(*b, c)
	got()
	go count(c, "a", "b", "c")
	got()
	go count(c, make([]string, 4)...)
	got()
	go send(c, 5)
	got()
	go (send[int])(c, 6)
	got()
	start(action(func(n int) { c <- n }), 7)
	got()
	go send(func() (chan<- int, int) { return c, 8 }())
	got()
	var group sync.WaitGroup
	group.Go(func() { c <- 9 })
	got()
	group.Wait()
	go recover()
	go close(c)
	got()
	want(t, "[1 2 3 4 5 6 7 8 9 0]", b.list)
}

//go:uintptrescapes
func survives(c chan bool, w weak.Pointer[box], _ uintptr) {
	<-c
	runtime.GC()
	c <- w.Value() != nil
}

func TestGoKeepsAHiddenPointerAlive(t *testing.T) {
	c, b := make(chan bool), &box{}
	go survives(c, weak.Make(b), uintptr(unsafe.Pointer(b)))
	c <- true
	want(t, "true", <-c)
}
