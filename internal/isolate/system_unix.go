//go:build unix

package isolate

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func sharedFile(size int) (*os.File, error) {
	file, err := anonymousFile()
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(int64(size)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func unlinkedFile() (*os.File, error) {
	file, err := os.CreateTemp("", "allocheck-journal-")
	if err == nil {
		err = os.Remove(file.Name())
	}
	return file, err
}

func mapShared(file *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func unmapShared(memory []byte) { _ = unix.Munmap(memory) } // it fails only for what was never mapped

// inherit reports whether the files are open, and keeps them from any program that the target starts.
func inherit(files ...int) bool {
	for _, file := range files {
		if _, err := unix.FcntlInt(uintptr(file), unix.F_SETFD, unix.FD_CLOEXEC); err != nil {
			return false
		}
	}
	return true
}

// exitNow ends this process at once, with whatever it has started.
func exitNow() {
	if group, err := unix.Getpgid(0); err == nil && group == os.Getpid() {
		_ = unix.Kill(-group, unix.SIGKILL) // failing that, there is Exit
	}
	os.Exit(1)
}

// requestStacks makes a Go process print its stacks and end.
func requestStacks(p *os.Process) {
	_ = p.Signal(syscall.SIGQUIT) // it may have died meanwhile
	_ = p.Signal(syscall.SIGCONT)
}
