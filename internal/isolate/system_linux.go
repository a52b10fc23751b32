package isolate

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttributes gives a child a process group of its own, so that a Ctrl-C is not taken for a
// crash, and has the kernel kill it with its parent, in case it is too broken to notice.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func anonymousFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("allocheck-journal", unix.MFD_CLOEXEC)
	if err != nil {
		return unlinkedFile()
	}
	return os.NewFile(uintptr(fd), "journal"), nil
}

var statm = sync.OnceValues(func() (*os.File, error) { return os.Open("/proc/self/statm") })

// memoryUsage returns zeroes where /proc is not mounted.
func memoryUsage() usage {
	const resident, data = 1, 5 // columns, in pages
	file, err := statm()
	if err != nil {
		return usage{}
	}
	var line [128]byte
	n, _ := file.ReadAt(line[:], 0) // it ends before the buffer does
	columns := bytes.Fields(line[:n])
	if len(columns) <= data {
		return usage{}
	}
	column := func(i int) uint64 {
		pages, _ := strconv.ParseUint(string(columns[i]), 10, 64)
		return pages * uint64(os.Getpagesize())
	}
	return usage{resident: column(resident), mapped: column(data)}
}

// limitMapped limits private, writable mappings. A limit on all address space would be of no use,
// since the Go runtime reserves so much of it.
func limitMapped(bytes uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &limit) == nil {
		limit.Cur = min(bytes, limit.Max)
		_ = unix.Setrlimit(unix.RLIMIT_DATA, &limit) // the monitor's cap holds without it
	}
}
