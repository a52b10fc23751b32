//go:build unix

package props_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
)

func recurseForEver(depth int) int { return recurseForEver(depth+1) + 1 } //nolint:staticcheck // that is the bug

func faultOnAnotherGoroutine() {
	page, _ := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	var group sync.WaitGroup
	go func() { page[0] = 1 }()
	group.Add(1)
	group.Wait()
}

func hoardMemory() {
	for hoard := map[int]string{}; ; {
		hoard[len(hoard)] = strings.Repeat("x", 1<<20)
	}
}

func TestIsolateSurvivesTheTarget(t *testing.T) {
	for _, c := range []struct {
		name    string
		wrong   func()
		want    []string
		timeout time.Duration
	}{
		{name: "fault", wrong: faultOnAnotherGoroutine, want: []string{"crash: fatal error: fault", "faultOnAnotherGoroutine"}},
		{name: "fatal", wrong: func() { new(sync.Mutex).Unlock() }, want: []string{"crash: fatal error: sync: unlock of unlocked mutex", `isolate_test\.go`}},
		{name: "stack", wrong: func() { fmt.Println(recurseForEver(0)) }, want: []string{"crash: fatal error: stack overflow", "recurseForEver"}},
		{name: "exit", wrong: func() { fmt.Println("panic: not really"); os.Exit(3) }, want: []string{`crash: the process exited with status 3, in "c = alloc 1"`, "not really"}},
		{name: "success", wrong: func() { os.Exit(0) }, want: []string{"crash: the process exited with status 0"}},
		{name: "killed", wrong: func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL); select {} }, want: []string{"crash: the process was ended by a signal: killed"}},
		{name: "panic", wrong: func() { panic("boom") }, want: []string{"panic: boom", `isolate_test\.go`}},
		{name: "hoard", wrong: hoardMemory, want: []string{"crash: out of memory", "hoardMemory", "ALLOCHECK_MEMORY"}},
		{name: "spin", timeout: 100 * time.Millisecond, wrong: func() {
			for spins := new(atomic.Int64); ; {
				spins.Add(1)
			}
		}, want: []string{`hang: "c = alloc 1" did not return within 100ms`, `isolate_test\.go`}},
		{name: "stopped", timeout: 100 * time.Millisecond, wrong: func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP); select {} }, want: []string{"hang: .* stopped the whole process"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if victimRole() != "" {
				opts := []props.Option{props.Isolate(), props.Seed(1), props.MaxOps(1000), props.StepTimeout(racebuild.Patience), props.ShrinkBudget(racebuild.Patience)}
				if c.timeout > 0 {
					opts = append(opts, props.StepTimeout(c.timeout))
				}
				props.Check(t, wrongAtThird(c.wrong), opts...)
				return
			}
			if testing.Short() && c.name != "exit" {
				t.Skip("each try at shrinking needs a new process, so -short has only one way to die")
			}
			if slow := c.name == "panic" || c.name == "hoard" || c.name == "stopped"; slow && os.Getenv("ALLOCHECK_CI") == "" {
				t.Skip("it takes seconds, so it runs only with ALLOCHECK_CI=1")
			}
			dir := t.TempDir()
			out := runVictim(t, false, dir, "any", "ALLOCHECK_MEMORY=64MiB")
			wantInOutput(t, out, c.want...)
			if saved := savedScripts(t, dir); len(saved) != 1 || saved[0] != threeBlocks || strings.Contains(out, "props.Isolate()") {
				t.Fatalf("saved %q, and printed\n%s", saved, out)
			}
			wantInOutput(t, runVictim(t, false, dir, "any", "ALLOCHECK_MEMORY=64MiB"), c.want[0], "replayed from")
		})
	}
}

func TestIsolateReportsAFindingThoughCloseCrashes(t *testing.T) {
	if victimRole() == "" {
		wantInOutput(t, runVictim(t, false, t.TempDir(), "any"), "short: a has 0 bytes")
		return
	}
	props.Check(t, props.ForHeap(props.Promises{NoZeroSize: true}, func(int) (props.Heap, error) {
		asked := false
		return props.Heap{
			Alloc: func(int) ([]byte, error) { asked = true; return []byte{}, nil },
			Close: func() error {
				if asked {
					os.Exit(3)
				}
				return nil
			},
		}, nil
	}), props.Isolate(), props.Seed(1), props.ShrinkBudget(0))
}

func TestAnEnumerationInAChildIsTheSame(t *testing.T) {
	role := victimRole()
	if role == "" {
		counts := regexp.MustCompile(`no failure in .* runs|steps: .*|runs cut short.*`)
		for _, ignore := range []string{"", " ignoring"} {
			here := counts.FindAllString(runVictim(t, true, t.TempDir(), "here"+ignore), -1)
			if there := counts.FindAllString(runVictim(t, true, t.TempDir(), "child"+ignore), -1); len(here) < 2 || !slices.Equal(here, there) {
				t.Errorf("in one process: %q; with a child: %q", here, there)
			}
		}
		dir := t.TempDir()
		wantInOutput(t, runVictim(t, false, dir, "child crashing"), "exited with status 3")
		if saved := savedScripts(t, dir); len(saved) != 1 || saved[0] != threeBlocks {
			t.Errorf("saved %q", saved)
		}
		return
	}
	opts, wrong := []props.Option{props.Exhaustive(4), props.ShrinkBudget(racebuild.Patience)}, func() {}
	if strings.HasPrefix(role, "child") {
		opts = append(opts, props.Isolate())
	}
	if strings.HasSuffix(role, "ignoring") {
		opts, wrong = append(opts, props.Ignore("panic")), func() { panic("boom") }
	} else if strings.HasSuffix(role, "crashing") {
		wrong = func() { os.Exit(3) }
	}
	props.Check(t, wrongAtThird(wrong), opts...)
}

func TestIsolatePointsOutStateThatSurvives(t *testing.T) {
	if testing.Short() {
		t.Skip("the verdict needs all of the shrinking, which takes seconds")
	}
	if victimRole() == "" {
		wantInOutput(t, runVictim(t, false, t.TempDir(), "any"), "panic: worn out", "survives between instances")
		return
	}
	times := 0
	props.Check(t, wrongAtThird(func() {
		if times++; times > 200 {
			panic("worn out")
		}
	}), props.Isolate(), props.Seed(1), props.MaxOps(1e6), props.ShrinkBudget(racebuild.Patience))
}

func TestIsolateSearchesOnPastIgnoredCrashes(t *testing.T) {
	if victimRole() == "" {
		wantInOutput(t, runVictim(t, true, t.TempDir(), "any"), "no failure", "cut short by an ignored rule")
		return
	}
	props.Check(t, wrongAtThird(func() { os.Exit(1) }), props.Isolate(), props.Seed(1), props.MaxOps(60), props.Ignore(props.RuleCrash))
}

// checkInChild wants an isolated check to pass, and its target to have run, in another process.
func checkInChild(t *testing.T, label string, opts ...props.Option) {
	t.Helper()
	// The child has another TMPDIR, and is told its parent's through the environment.
	proof := filepath.Join(os.Getenv("PROPS_TEST_PROOFS"), fmt.Sprintf("%x", t.Name()+label))
	props.Check(t, wrongAtThird(func() {
		fmt.Println("--- FAIL: a target may print anything")
		if err := os.WriteFile(proof, fmt.Append(nil, os.Getpid()), 0o666); err != nil {
			panic(err)
		}
	}), append(opts, props.Isolate(), props.Seed(1), props.MaxOps(200))...)
	if os.Getenv("PROPS_TEST_PARENT") != fmt.Sprint(os.Getpid()) {
		return
	}
	if pid, err := os.ReadFile(proof); err != nil || string(pid) == fmt.Sprint(os.Getpid()) {
		t.Errorf("the target %q ran in process %q, %v", label, pid, err)
	}
}

func TestIsolateFindsItsWayBack(t *testing.T) {
	if os.Getenv("PROPS_TEST_PARENT") == "" {
		t.Setenv("PROPS_TEST_PARENT", fmt.Sprint(os.Getpid()))
		t.Setenv("PROPS_TEST_PROOFS", t.TempDir())
	}
	for _, name := range []string{"twice", "twice", "", "a b\t(c|[d$", `a/b//c\`, "größe\x00\xff", "-test.run"} {
		t.Run(name, func(t *testing.T) { checkInChild(t, "") })
	}
	t.Run("several", func(t *testing.T) {
		checkInChild(t, "first")
		props.Check(t, wrongAtThird(func() {}), props.Seed(1), props.MaxOps(10))
		t.Run("between", func(t *testing.T) { checkInChild(t, "") })
		checkInChild(t, "second", props.Parallel(2))
	})
	t.Run("elsewhere", func(t *testing.T) {
		t.Chdir("..")
		if _, err := os.Stat("go.mod"); err != nil {
			t.Fatal(err)
		}
		checkInChild(t, "")
	})
}

func TestIsolateInParallelTests(t *testing.T) {
	t.Parallel()
	for i := range 2 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			ranHere := false
			props.Check(t, wrongAtThird(func() { ranHere = true }), props.Isolate(), props.Seed(1), props.MaxOps(200))
			if ranHere {
				t.Error("the target ran in the parent")
			}
		})
	}
}

func TestIsolateSaysWhenTheChildGoesAnotherWay(t *testing.T) {
	role := victimRole()
	if role == "" {
		wantInOutput(t, runVictim(t, false, t.TempDir(), "skips"), "before it reached the check", "not in the mood")
		wantInOutput(t, runVictim(t, false, t.TempDir(), "differs"), "built another target")
		wantInOutput(t, runVictim(t, false, t.TempDir(), "any", "ALLOCHECK_MEMORY=lots"), `ALLOCHECK_MEMORY: "lots"`)
		return
	}
	target := wrongAtThird(func() {})
	switch role {
	case "skips in child":
		t.Skip("not in the mood")
	case "differs in child":
		target = fixedHeap(props.Promises{}, props.Heap{Alloc: makeBytes})
	}
	t.Setenv(victimVariable, role+" in child")
	props.Check(t, target, props.Isolate())
}

func TestIsolateTurnsADataRaceIntoAFailure(t *testing.T) {
	switch {
	case !racebuild.Enabled:
		t.Skip("it needs -race")
	case victimRole() == "":
		wantInOutput(t, runVictim(t, false, t.TempDir(), "any"), "crash: the race detector found a data race", `isolate_test\.go`)
		return
	}
	props.Check(t, wrongAtThird(func() {
		var group sync.WaitGroup
		shared := 0
		group.Go(func() { shared++ })
		shared++
		group.Wait()
	}), props.Isolate(), props.Seed(1), props.MaxOps(1000), props.ShrinkBudget(0))
}

func TestAChildDoesNotOutliveItsParent(t *testing.T) {
	if victimRole() != "" {
		props.Check(t, wrongAtThird(func() {
			fifo, err := os.OpenFile("alive", os.O_WRONLY, 0)
			if err != nil {
				panic(err)
			}
			fmt.Fprintln(fifo, "spinning")
			for {
				runtime.KeepAlive(fifo)
			}
		}), props.Isolate(), props.Seed(1), props.StepTimeout(time.Hour))
		return
	}
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "alive"), 0o666); err != nil {
		t.Fatal(err)
	}
	victim := victimCommand(t, dir, "any", "TMPDIR="+dir, "GOTMPDIR="+dir)
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	fifo, err := os.Open(filepath.Join(dir, "alive"))
	if err != nil {
		t.Fatal(err)
	}
	defer fifo.Close() //nolint:errcheck // only read
	lines := bufio.NewScanner(fifo)
	if !lines.Scan() || victim.Process.Kill() != nil || victim.Wait() == nil {
		t.Fatal("the victim was not killed while its child spun")
	}
	// The pipe ends when the child, its only writer, does. If it never does, the test times out.
	if lines.Scan() || lines.Err() != nil {
		t.Fatal(lines.Text(), lines.Err())
	}
}

func TestAProcessThatWasSuspendedReportsNoHang(t *testing.T) {
	const timeout = 100 * time.Millisecond
	if victimRole() != "" {
		props.Check(t, wrongAtThird(sync.OnceFunc(func() {
			fmt.Println("stopping")
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		})), props.Seed(1), props.MaxOps(200), props.StepTimeout(timeout))
		return
	}
	t.Parallel()
	victim := victimCommand(t, t.TempDir(), "any")
	out, err := victim.StdoutPipe()
	if err != nil || victim.Start() != nil {
		t.Fatal("the victim did not start: ", err)
	}
	var printed strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if fmt.Fprintln(&printed, lines.Text()); lines.Text() == "stopping" {
			go func() {
				for range time.Tick(10 * timeout) {
					if victim.Process.Signal(syscall.SIGCONT) != nil {
						return
					}
				}
			}()
		}
	}
	if err := victim.Wait(); err != nil || !strings.Contains(printed.String(), "stopping") {
		t.Fatal(err, printed.String())
	}
}
