package fuzzers

import "syscall"

// dieWithParent keeps a fuzzer, which never ends by itself, from outliving a parent that was killed.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
