package compare

import "golang.org/x/sys/unix"

// preferHugePages asks for large pages under a mapping, so that fewer accesses miss the TLB.
func preferHugePages(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) // without them it is only slower
}
