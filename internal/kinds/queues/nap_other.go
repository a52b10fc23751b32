//go:build !linux && !darwin

package queues

import "runtime"

// nap only yields, where there is no sleep as short as it needs.
func nap() { runtime.Gosched() }
