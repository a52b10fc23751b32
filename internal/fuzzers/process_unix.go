//go:build unix

package fuzzers

import (
	"os/exec"
	"syscall"
)

// setProcessGroup makes a command lead a process group, so that its workers can be ended with it.
func setProcessGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

func killGroup(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it fails when none is left
}
