package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators/queue/ring"
)

const queueCapacity, queueItems = 128, 100_000

func playRing(savedWorkload) (pass, error) {
	r, err := ring.New[int](queueCapacity)
	return oneToOne(r.Push, r.Pop), err
}

func playChannel(savedWorkload) (pass, error) {
	c := make(chan int, queueCapacity)
	push := func(ctx context.Context, v int) error {
		select {
		case c <- v:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	pop := func(ctx context.Context) (int, error) {
		select {
		case v := <-c:
			return v, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return oneToOne(push, pop), nil
}

// oneToOne passes items from one goroutine to another, with a context that could end.
func oneToOne(push func(context.Context, int) error, pop func(context.Context) (int, error)) pass {
	return func() (int, error) {
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		go func() {
			for i := range queueItems {
				if err := push(ctx, i); err != nil {
					cancel(err)
					return
				}
			}
		}()
		for i := range queueItems {
			if v, err := pop(ctx); v != i || err != nil {
				return 0, errors.Join(fmt.Errorf("item %d came out as %d", i, v), err, context.Cause(ctx))
			}
		}
		return queueItems, nil
	}
}
