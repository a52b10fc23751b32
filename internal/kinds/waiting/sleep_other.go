//go:build !linux && !darwin

package waiting

import "runtime"

// shortSleep only yields, since this system has no sleep that is short enough.
func shortSleep() { runtime.Gosched() }
