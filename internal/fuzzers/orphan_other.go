//go:build unix && !linux

package fuzzers

import "syscall"

// dieWithParent does nothing, since only Linux can.
func dieWithParent(*syscall.SysProcAttr) {}
