//go:build unix

package blocks

import "syscall"

// systemHasRoom reports whether the process may map a block of size, even if the target doubles it. A small
// machine, a strict one, or the cap of Isolate may not let it, and the target is not to blame for that.
func systemHasRoom(size uint64) bool {
	b, err := syscall.Mmap(-1, 0, int(2*size+mostMemory), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(b) == nil
}
