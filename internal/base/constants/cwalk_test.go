//go:build linux && amd64

package constants

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebitengine/purego"
)

const library = `
#include <stdio.h>
volatile long sink;
__attribute__((noinline)) void exported(long n) { if (n == 0x500000001) sink++; }
__attribute__((noinline)) static void local(unsigned long n) { if (n - 3001 <= 1000) sink++; }
long entry(long n) {
	char text[7000];
	if (n == 12345) exported(sink);
	local(n);
	snprintf(text, n, "%ld", n / 7);
	return sink & -4096;
}
void unreached(long n) { if (n == 54321) sink++; }
`

func TestC(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil && os.Getenv("ALLOCHECK_CI") == "" {
		t.Skip("there is no C compiler: ", err)
	}
	for _, flags := range []string{"-O0", "-O2 -fcf-protection -mavx2 -mbmi2", "-O2 -fno-plt"} {
		t.Run(flags, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "lib.so")
			cmd := exec.Command("cc", append(strings.Fields(flags), "-shared", "-fPIC", "-o", file, "-xc", "-")...)
			cmd.Stdin = strings.NewReader(library)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			handle, err := purego.Dlopen(file, purego.RTLD_NOW)
			if err != nil {
				t.Fatal(err)
			}
			entry, err := purego.Dlsym(handle, "entry")
			if err != nil {
				t.Fatal(err)
			}
			found := Of([]uintptr{entry})
			expect(t, found, []uint64{12345, 0x500000001, 3001, 4001, 1000}, []uint64{4096})
			for _, c := range found[min(6, len(found)):] {
				if c.Value > 16 {
					t.Errorf("%v is noise, or comes from the C library", c)
				}
			}
		})
	}
}
