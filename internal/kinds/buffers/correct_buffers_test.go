package buffers_test

import (
	"bytes"
	"math"
	"sync/atomic"
	"testing"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

// Between them these take every liberty that the rules leave. Each must pass every check.
func TestCorrectBuffersPass(t *testing.T) {
	type promises = props.BufferPromises
	for name, target := range map[string]props.Target{
		"bytes.Buffer":      describe(promises{Unbounded: true}, func(n int) props.Buffer { return props.BufferOf(bytes.NewBuffer(make([]byte, 0, n))) }),
		"io.Pipe":           describe(handsOver, ioPipe),
		"bounded":           describe(promises{}, bounded),
		"a byte kept spare": describe(promises{MinCapacity: 2, Holds: func(n int) int { return n - 1 }}, func(n int) props.Buffer { return bounded(n - 1) }),
		"a byte at a time": describe(promises{MaxCapacity: 300}, func(n int) props.Buffer {
			b := bounded(n)
			return props.Buffer{Write: b.Write, Read: func(p []byte) (int, error) { return b.Read(p[:min(len(p), 1)]) }}
		}),
		"overwriting":       describe(promises{Overwrites: true}, func(n int) props.Buffer { return modelled(&model.Buffer{Capacity: n, Overwrites: true}) }),
		"whole writes":      describe(promises{AllOrNothing: true}, func(n int) props.Buffer { return modelled(&model.Buffer{Capacity: n, AllOrNothing: true}) }),
		"locked":            describe(promises{Concurrent: true}, func(n int) props.Buffer { return locked(bounded(n)) }),
		"locked, unbounded": describe(promises{Concurrent: true, Unbounded: true}, func(int) props.Buffer { return locked(props.BufferOf(new(bytes.Buffer))) }),
		"locked, overwriting": describe(promises{Concurrent: true, Overwrites: true}, func(n int) props.Buffer {
			return locked(modelled(&model.Buffer{Capacity: n, Overwrites: true}))
		}),
		"locked, whole writes": describe(promises{Concurrent: true, AllOrNothing: true}, func(n int) props.Buffer {
			return locked(modelled(&model.Buffer{Capacity: n, AllOrNothing: true}))
		}),
		"blocking": describe(blocks, func(n int) props.Buffer { return blocking(model.Buffer{Capacity: n}) }),
		"blocking, with no Close": describe(blocks, func(n int) props.Buffer {
			b := blocking(model.Buffer{Capacity: n})
			b.Close = nil
			return b
		}),
		"blocking, unbounded":    describe(promises{Blocks: true, Unbounded: true}, func(int) props.Buffer { return blocking(model.Buffer{Capacity: math.MaxInt}) }),
		"blocking, overwriting":  describe(promises{Blocks: true, Overwrites: true}, func(n int) props.Buffer { return blocking(model.Buffer{Capacity: n, Overwrites: true}) }),
		"blocking, whole writes": describe(promises{Blocks: true, AllOrNothing: true}, func(n int) props.Buffer { return blocking(model.Buffer{Capacity: n, AllOrNothing: true}) }),
	} {
		t.Run(name, func(t *testing.T) {
			kindtest.MustPass(t, target, "capacity 3; a = write 2; race 2 12 1; burst 2 3 2; close-race 2 8 3")
			if r, err := props.Run(t.Context(), target, props.Exhaustive(2)); err != nil || r.Failure != nil || r.Enumerated != 2 {
				t.Error(r, err)
			}
		})
	}
}

// A reader may have had bytes of a Write that Close cuts short, and the count need not say so.
func TestAWriteThatCloseCutsShortMayCountLessThanItDelivered(t *testing.T) {
	target := describe(blocks, func(n int) props.Buffer {
		b := blocking(model.Buffer{Capacity: n})
		write := b.Write
		b.Write = func(p []byte) (int, error) {
			n, err := write(p)
			if err != nil {
				n = 0
			}
			return n, err
		}
		return b
	})
	kindtest.MustPass(t, target, "capacity 2; a = write 5; read 1; close; b = write 3; read 1; read 4; read 1")
}

func TestOnlyOneWriterAndOneReaderOverlap(t *testing.T) {
	target := describe(blocks, func(n int) props.Buffer {
		b := blocking(model.Buffer{Capacity: n})
		alone := func(f func([]byte) (int, error)) func([]byte) (int, error) {
			var inside atomic.Int32
			return func(p []byte) (int, error) {
				defer inside.Add(-1)
				if inside.Add(1) > 1 || len(p) == 0 {
					t.Errorf("a call of %d bytes, and %d at once on its side", len(p), inside.Load())
				}
				return f(p)
			}
		}
		return props.Buffer{Write: alone(b.Write), Read: alone(b.Read), Close: b.Close}
	})
	kindtest.MustPass(t, target, "capacity 1; read 0; read 1; read 1; a = write 0; b = write 3; c = write 1; read 9; read 9; race 8 8 1")
}
