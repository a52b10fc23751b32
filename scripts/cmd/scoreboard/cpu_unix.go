//go:build unix

package main

import (
	"syscall"
	"time"
)

// cpuTime returns what this process and its finished children have used.
func cpuTime() time.Duration {
	var total int64
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		exitOnError(syscall.Getrusage(who, &usage))
		total += usage.Utime.Nano() + usage.Stime.Nano()
	}
	return time.Duration(total)
}
