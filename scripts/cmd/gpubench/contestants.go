//go:build linux && (amd64 || arm64)

package main

import (
	"context"
	"errors"

	"github.com/allocheck/allocheck/allocators/pool"
	"github.com/allocheck/allocheck/allocators/queue"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/cuda"
)

// depth is the number of slots that copies go round, and of blocks that are live at once.
const depth = 4

// source returns a host buffer for each slot. They are written once, so that their pages exist.
func source(d *cuda.Device, size int) (func(i int) gpu.Pinned, error) {
	host, err := d.AllocPinned(depth * size)
	clear(host.Writable())
	return func(i int) gpu.Pinned { return host.Slice(i%depth*size, (i%depth+1)*size) }, err
}

// bareCopy submits copies back to back, with no events and no consumer.
func bareCopy(d *cuda.Device, size int) (func(int) error, error) {
	buffer, err1 := source(d, size)
	slots, err2 := d.Alloc(depth * size)
	s, err3 := d.NewStream()
	return func(n int) error {
		for i := range n {
			if err := s.CopyToDevice(slots.Add(i%depth*size), buffer(i)); err != nil {
				return err
			}
		}
		return s.Synchronize(context.Background())
	}, errors.Join(err1, err2, err3)
}

// throughQueue has one goroutine push, and another pop in the order of a consumer's stream.
func throughQueue(d *cuda.Device, size int) (func(int) error, error) {
	buffer, err1 := source(d, size)
	q, err2 := queue.New(d, depth, []int{size})
	consumer, err3 := d.NewStream()
	repeat := func(n int, f func(i int) error) error {
		for i := range n {
			if err := f(i); err != nil {
				return errors.Join(err, q.Close())
			}
		}
		return nil
	}
	return func(n int) error {
		ctx, pushed := context.Background(), make(chan error)
		go func() { pushed <- repeat(n, func(i int) error { return q.Push(ctx, buffer(i)) }) }()
		err := repeat(n, func(int) error { return q.Pop(ctx, consumer) })
		return errors.Join(err, <-pushed)
	}, errors.Join(err1, err2, err3)
}

// churn takes depth blocks and frees them, until it has taken n, and then waits for the device.
func churn[B any](d *cuda.Device, alloc func() (B, error), free func(B) error) func(int) error {
	return func(n int) (err error) {
		var live [depth]B
		for range n / depth {
			for i := range live {
				if live[i], err = alloc(); err != nil {
					return err
				}
			}
			for _, b := range live {
				if err := free(b); err != nil {
					return err
				}
			}
		}
		return d.Synchronize(context.Background())
	}
}

func fromPool(d *cuda.Device, size int) (func(int) error, error) {
	s, err1 := d.NewStream()
	p, err2 := pool.New(d)
	return churn(d, func() (pool.Block, error) { return p.Alloc(size, s) }, func(b pool.Block) error { return p.Free(b, s) }),
		errors.Join(err1, err2)
}

func fromDriver(d *cuda.Device, size int) (func(int) error, error) {
	return churn(d, func() (gpu.Ptr, error) { return d.Alloc(size) }, d.Free), nil
}
