//go:build !gc || !(amd64 || arm64)

package sched

import "github.com/allocheck/allocheck/internal/run"

// self returns a number that no other live goroutine has. It takes microseconds.
func self() uintptr { return uintptr(run.OwnGoroutine()) }
