// Package nasty tests the corners of Go that a rewriter may get wrong. Some of its layout is on purpose.
package nasty

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
)

var rewritten = flag.Bool("rewritten", false, "whether this is the twin")

func TestThisIsTheRightProgram(t *testing.T) {
	if name := fmt.Sprintf("%T", new(sync.Mutex)); (name != "*sync.Mutex") != *rewritten {
		t.Error("a mutex is a", name)
	}
}

func want(t *testing.T, text string, values ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(values...)); got != text {
		t.Errorf("got %s, want %s", got, text)
	}
}

type (
	truth  bool
	pipe   chan int
	table  map[string]int
	action func(int)
)

// A box has fields, which count as shared memory.
type box struct {
	n, m  int
	small uint8
	wide  int64
	real  float64
	ok    truth
	text  string
	list  []int
	value any
	c     chan int
	next  *box
}

// filled returns a closed channel with some values.
func filled(values ...int) pipe {
	c := make(pipe, len(values))
	for _, v := range values {
		c <- v
	}
	close(c)
	return c
}

func panicOf(f func()) (v any) {
	defer func() { v = recover() }()
	f()
	return nil
}
