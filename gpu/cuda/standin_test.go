//go:build linux && (amd64 || arm64)

package cuda

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/gpu"
)

// missing skips a test for want of a tool, except in CI.
func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("ALLOCHECK_CI") == "1" {
		t.Fatal("needs " + what)
	}
	t.Skip("needs " + what)
}

// toolkit returns the path of a file of NVIDIA's toolkit.
func toolkit(t *testing.T, name string) string {
	t.Helper()
	for _, root := range []string{os.Getenv("CUDA_HOME"), "../../.tools/cuda", "/usr/local/cuda"} {
		for _, pattern := range []string{name, "targets/*/" + name} {
			if found, _ := filepath.Glob(filepath.Join(root, pattern)); root != "" && len(found) > 0 {
				path, err := filepath.Abs(found[0])
				if err != nil {
					t.Fatal(err)
				}
				return path
			}
		}
	}
	missing(t, "NVIDIA's "+name+": set CUDA_HOME, or run `.ci/run gpu`, which installs it")
	return ""
}

func run(t *testing.T, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// inChild runs tests in a new process, since a process can load only one driver, and only once.
func inChild(t *testing.T, tests string, env ...string) {
	t.Helper()
	out := run(t, append(env, "ALLOCHECK_CHILD="+tests), os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^"+tests)
	if !strings.Contains(out, "--- PASS") || strings.Contains(out, "--- SKIP") {
		t.Fatalf("the child did not run its tests:\n%s", out)
	}
}

// isChild reports whether inChild started this process for this very test.
func isChild(t *testing.T) bool { return os.Getenv("ALLOCHECK_CHILD") == t.Name() }

func TestStandIn(t *testing.T) {
	header, dir := toolkit(t, "include/cuda.h"), t.TempDir()
	if _, err := exec.LookPath("cc"); err != nil {
		missing(t, "a C compiler")
	}
	run(t, nil, "cc", "-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-pthread", "-isystem", filepath.Dir(header),
		"-o", filepath.Join(dir, library), "testdata/standin/driver.c", "testdata/standin/ptx.c")
	path := "LD_LIBRARY_PATH=" + dir
	inChild(t, "TestDriver", path, "ALLOCHECK_GPU=1", "CUDA_VISIBLE_DEVICES=0,1")
	inChild(t, "TestOnlyOnStandIn", path, "CUDA_VISIBLE_DEVICES=0,1")
	inChild(t, "TestNoGPU", path, "CUDA_VISIBLE_DEVICES=")
}

func wantNoDevice(t *testing.T, cause string) {
	t.Helper()
	if _, err := Open(0); !errors.Is(err, gpu.ErrNoDevice) || !strings.Contains(err.Error(), cause) {
		t.Fatalf("Open: got %v, want ErrNoDevice and %q", err, cause)
	}
}

func wantEverySymbol(t *testing.T) {
	t.Helper()
	for f, name := range symbols {
		if entries[f] == 0 {
			t.Errorf("the library lacks function %d, %q", f, name)
		}
	}
}

func TestNoGPU(t *testing.T) {
	if !isChild(t) {
		t.Skip("TestStandIn runs it")
	}
	wantNoDevice(t, "CUDA_ERROR_NO_DEVICE")
}

func TestBrokenLibrary(t *testing.T) {
	if isChild(t) {
		wantNoDevice(t, library)
		return
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, library), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	inChild(t, t.Name(), "LD_LIBRARY_PATH="+dir)
}

func TestSymbolsAreInNVIDIAsStub(t *testing.T) {
	if isChild(t) {
		wantNoDevice(t, "CUDA_ERROR_STUB_LIBRARY")
		wantEverySymbol(t)
		return
	}
	dir := t.TempDir()
	if err := os.Symlink(toolkit(t, "lib/stubs/libcuda.so"), filepath.Join(dir, library)); err != nil {
		t.Fatal(err)
	}
	inChild(t, t.Name(), "LD_LIBRARY_PATH="+dir)
}

func TestErrorsAgreeWithTheHeader(t *testing.T) {
	header, err := os.ReadFile(toolkit(t, "include/cuda.h"))
	if err != nil {
		t.Fatal(err)
	}
	declared := map[string]bool{}
	entry := regexp.MustCompile(`(?s)^(.*)CUDA_ERROR_(\w+) *= *(\d+)`)
	_, enum, _ := strings.Cut(string(header), "typedef enum cudaError_enum")
	enum, _, _ = strings.Cut(enum, "} CUresult;")
	for text := range strings.SplitSeq(enum, "/**") {
		m := entry.FindStringSubmatch(text)
		if m == nil {
			continue
		}
		declared[m[2]+"="+m[3]] = true
		var e Error
		if _, err := fmt.Sscan(m[3], &e.Code); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(m[1], "relaunched") && !errors.Is(e, gpu.ErrLost) {
			t.Errorf("%s is sticky, and does not wrap ErrLost", m[2])
		}
	}
	for code, c := range codes {
		if !declared[fmt.Sprintf("%s=%d", c.name, code)] {
			t.Errorf("the header does not declare CUDA_ERROR_%s = %d", c.name, code)
		}
	}
}

func TestPTXAssembles(t *testing.T) {
	ptxas, out := toolkit(t, "bin/ptxas"), filepath.Join(t.TempDir(), "checksum.cubin")
	for _, arch := range []string{"sm_75", "sm_90"} {
		run(t, nil, ptxas, "--warning-as-error", "--gpu-name", arch, "--output-file", out, "../gputest/checksum.ptx")
	}
}
