package ring_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/allocators/queue/ring"
)

// BenchmarkOneToOne passes items from one goroutine to another, with a context that could end.
func BenchmarkOneToOne(b *testing.B) {
	for _, capacity := range []int{1, 16, 128, 1024} {
		b.Run(fmt.Sprintf("capacity=%d/queue=ring", capacity), func(b *testing.B) {
			r, err := ring.New[int](capacity)
			if err != nil {
				b.Fatal(err)
			}
			oneToOne(b, r.Push, r.Pop)
		})
		b.Run(fmt.Sprintf("capacity=%d/queue=channel", capacity), func(b *testing.B) {
			c := make(channel, capacity)
			oneToOne(b, c.push, c.pop)
		})
	}
}

func oneToOne(b *testing.B, push func(context.Context, int) error, pop func(context.Context) (int, error)) {
	ctx := b.Context()
	b.ReportAllocs()
	go func() {
		for i := range b.N {
			if push(ctx, i) != nil {
				return
			}
		}
	}()
	for i := range b.N {
		if v, err := pop(ctx); v != i || err != nil {
			b.Fatalf("item %d is %d, %v", i, v, err)
		}
	}
}

type channel chan int

func (c channel) push(ctx context.Context, v int) error {
	select {
	case c <- v:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c channel) pop(ctx context.Context) (int, error) {
	select {
	case v := <-c:
		return v, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
