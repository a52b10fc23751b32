//go:build unix

package search_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
)

func TestAMemoryFaultIsACrash(t *testing.T) {
	readOnly, err := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	f := toyFailure(t, toyThat(func() *machine.Violation { readOnly[0] = 1; return nil }), search.Config{}, machine.RuleCrash)
	if !strings.Contains(f.Message, "memory fault") || !strings.Contains(f.Advice, "Isolate") || !strings.Contains(f.Stack, "fault_unix_test.go") {
		t.Errorf("%+v", f)
	}
	if err := syscall.Munmap(readOnly); err != nil {
		t.Fatal(err)
	}
}
