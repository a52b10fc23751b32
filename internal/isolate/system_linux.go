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
	const size, resident, data = 0, 1, 5 // columns, in pages
	file, err := statm()
	if err != nil {
		return usage{}
	}
	var line [128]byte
	n, _ := file.ReadAt(line[:], 0) // it ends before the buffer does
	// Garbage from each tick would itself make the process grow, so the columns go into an array.
	var columns [data + 1]uint64
	for i, rest := 0, line[:n]; i < len(columns); i++ {
		var column []byte
		column, rest, _ = bytes.Cut(rest, []byte(" "))
		pages, _ := strconv.ParseUint(string(column), 10, 64)
		columns[i] = pages * uint64(os.Getpagesize())
	}
	return usage{resident: columns[resident], mapped: columns[data], addressSpace: columns[size]}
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
