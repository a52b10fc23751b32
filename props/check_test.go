package props_test

import (
	"errors"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/props"
)

// A Check that fails takes its test with it. So these tests run themselves again, in another
// process and an empty folder, and judge what that victim prints and leaves behind.

const victimVariable = "PROPS_TEST_VICTIM"

// victimRole returns what this process is to do, or "" if it is no victim.
func victimRole() string { return os.Getenv(victimVariable) }

func victimCommand(t *testing.T, dir, role string, env ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), victimVariable+"="+role, "ALLOCHECK_SEED=", "ALLOCHECK_BUDGET=", "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// runVictim returns the victim's output, and wants it to pass or not.
func runVictim(t *testing.T, pass bool, dir, role string, env ...string) string {
	t.Helper()
	out, err := victimCommand(t, dir, role, env...).CombinedOutput()
	var exit *exec.ExitError
	if pass && err != nil || !pass && (!errors.As(err, &exit) || exit.ExitCode() != 1) {
		t.Fatalf("want it to pass: %v; got %v\n%s", pass, err, out)
	}
	return string(out)
}

func wantInOutput(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Fatalf("no %q in:\n%s", pattern, output)
		}
	}
}

// savedScripts returns the text of the scripts that the test has saved under dir, without comments.
func savedScripts(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "testdata", "allocheck", t.Name(), "*.ops"))
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, strings.Join(strings.Fields(regexp.MustCompile(`#.*`).ReplaceAllString(string(text), "")), " "))
	}
	return texts
}

// wrongAtThird returns a heap that calls wrong when it is asked for a third live block.
func wrongAtThird(wrong func()) props.Target {
	return props.ForHeap(props.Promises{MaxCapacity: 256, MaxSize: 1, NoZeroSize: true}, func(int) (props.Heap, error) {
		live := 0
		return props.Heap{
			Alloc: func(size int) ([]byte, error) {
				if live++; live == 3 {
					wrong()
				}
				return make([]byte, size), nil
			},
			Free: func([]byte) error { live--; return nil },
		}, nil
	})
}

const threeBlocks = "allocheck 1 capacity 256 a = alloc 1 b = alloc 1 c = alloc 1"

func TestCheckSavesAFailureAndReplaysItFirst(t *testing.T) {
	broken := wrongAtThird(func() { panic("boom") })
	switch victimRole() {
	case "search":
		props.Check(t, broken, props.Seed(7))
		return
	case "no search":
		props.Check(t, broken, props.Seed(7), props.MaxOps(1))
		return
	case "mended":
		props.Check(t, wrongAtThird(func() {}), props.Seed(7), props.MaxOps(100))
		return
	}
	dir := t.TempDir()
	runVictim(t, true, dir, "no search")
	out := runVictim(t, false, dir, "search")
	wantInOutput(t, out, "panic: boom", "check_test.go", "seed 7; saved as testdata/allocheck/"+t.Name()+`/panic-\w+\.ops`)
	if saved := savedScripts(t, dir); len(saved) != 1 || saved[0] != threeBlocks {
		t.Fatalf("saved: %q", saved)
	}
	wantInOutput(t, runVictim(t, false, dir, "no search"), "panic: boom", "replayed from testdata")
	wantInOutput(t, runVictim(t, true, dir, "mended"), `no failure in 10\d steps`, "most live blocks")
	if saved := savedScripts(t, dir); len(saved) != 1 {
		t.Errorf("a pass changed what is saved: %q", saved)
	}

	out, code, _ := strings.Cut(out, "As plain Go")
	wantInOutput(t, code, `open\(256\)`, `heap\.Alloc\(1\)`)
	pasted := regexp.MustCompile(`(?s)func TestPanic_.*\}`).FindString(out)
	if _, err := parser.ParseFile(token.NewFileSet(), "", "package p\n"+pasted, 0); err != nil || pasted == "" {
		t.Fatalf("the test to paste is not Go: %v\n%s", err, out)
	}
	if r, err := props.Replay(t.Context(), broken, strings.Split(pasted, "`")[1]); err != nil || r.Failure == nil {
		t.Errorf("the pasted script does not fail: %v, %v", r, err)
	}
}

func TestCheckCopesWithItsFolder(t *testing.T) {
	if victimRole() != "" {
		props.Check(t, wrongAtThird(func() { panic("boom") }), props.Seed(1))
		return
	}
	dir := t.TempDir()
	saved := filepath.Join(dir, "testdata", "allocheck", t.Name())
	if err := errors.Join(os.MkdirAll(saved, 0o777), os.WriteFile(filepath.Join(saved, "old.ops"), []byte("allocheck 1\nalock 1\n"), 0o666)); err != nil {
		t.Fatal(err)
	}
	wantInOutput(t, runVictim(t, false, dir, "any"), `old\.ops:2`, "alock")

	// A folder that cannot be made keeps the failure from being saved, and not from being found.
	dir = t.TempDir()
	if err := os.Symlink("nowhere", filepath.Join(dir, "testdata")); err != nil {
		t.Skip("this system makes no links: ", err)
	}
	wantInOutput(t, runVictim(t, false, dir, "any"), "panic: boom", "not saved")
}

func TestCheckObeysTheEnvironment(t *testing.T) {
	if victimRole() != "" {
		props.Check(t, wrongAtThird(func() {}), props.Seed(1), props.MaxOps(1e15))
		return
	}
	dir := t.TempDir()
	wantInOutput(t, runVictim(t, true, dir, "any", "ALLOCHECK_SEED=0x2a", "ALLOCHECK_BUDGET=5ms"), "no failure", "seed 42")
	wantInOutput(t, runVictim(t, false, dir, "any", "ALLOCHECK_SEED=soon"), `ALLOCHECK_SEED: "soon" is not`)
	wantInOutput(t, runVictim(t, false, dir, "any", "ALLOCHECK_BUDGET=10"), `ALLOCHECK_BUDGET: "10" is not`)
}
