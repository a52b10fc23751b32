package mock_test

import (
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
	"github.com/allocheck/allocheck/gpu/mock"
)

// schedules runs a test under each order, and several seeds of the mixed one.
func schedules(t *testing.T, test func(t *testing.T, open func() *mock.Device)) {
	run := func(name string, opts ...mock.Option) {
		t.Run(name, func(t *testing.T) { test(t, func() *mock.Device { return mock.New(opts...) }) })
	}
	run("late", mock.Schedule(mock.Late))
	run("early", mock.Schedule(mock.Early))
	for seed := range uint64(4) {
		run(fmt.Sprint("seed", seed), mock.Seed(seed))
	}
}

func TestConformance(t *testing.T) {
	schedules(t, func(t *testing.T, open func() *mock.Device) {
		gputest.Run(t, func(*testing.T) gpu.Device { return open() })
	})
}
