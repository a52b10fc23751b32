//go:build unix && !linux

package isolate

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttributes gives a child a process group of its own, so that a Ctrl-C is not taken for a crash.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func anonymousFile() (*os.File, error) { return unlinkedFile() }

// memoryUsage knows only the peak of resident memory, which serves a cap as well.
func memoryUsage() usage {
	var u unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &u) != nil {
		return usage{}
	}
	if runtime.GOOS == "darwin" {
		return usage{resident: uint64(u.Maxrss)}
	}
	return usage{resident: uint64(u.Maxrss) << 10}
}

// limitMapped does nothing: on these systems RLIMIT_DATA does not cover mappings.
func limitMapped(uint64) {}
