// The samples here fail on purpose.
//
//nightly:skip
package nightly

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
	"github.com/allocheck/allocheck/props"
)

const sampleVariable = "NIGHTLY_TEST_SAMPLE"

// check checks a heap that gives what grant says for each size.
func check(t *testing.T, grant func(size int) int, opts ...props.Option) {
	t.Helper()
	props.Check(t, props.ForHeap(props.Promises{MaxSize: 64, NoZeroSize: true}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, grant(size)), nil }}, nil
	}), append(opts, props.ShrinkBudget(0))...)
}

func sound(size int) int { return size }
func short(size int) int { return size - 1 }

var samples = map[string]struct {
	test     func(*testing.T)
	status   status // "" if it is no job
	checks   int
	failures string
	note     string
}{
	"a loop": {status: statusPassed, checks: 3, test: func(t *testing.T) {
		for range 3 {
			check(t, sound)
		}
	}},
	"a loop that looks at what each Check did": {status: statusPassed, checks: 2, test: func(t *testing.T) {
		for range 2 {
			called := false
			if check(t, func(size int) int { called = true; return size }); !called {
				t.Fatal("never called")
			}
		}
	}},
	"two bugs in a loop": {status: statusFailed, checks: 3, failures: "Sample/check-1 short, Sample/check-3 short", test: func(t *testing.T) {
		check(t, short)
		check(t, sound)
		check(t, short)
	}},
	"parallel subtests": {status: statusFailed, checks: 2, failures: "Sample/all/bad short, Sample/all/own failure", note: "no device", test: func(t *testing.T) {
		t.Run("all", func(t *testing.T) {
			t.Run("good", func(t *testing.T) { t.Parallel(); check(t, sound) })
			t.Run("bad", func(t *testing.T) { t.Parallel(); check(t, short) })
			t.Run("own", func(t *testing.T) { t.Parallel(); t.Fatal("x\n--- FAIL: TestOther (0.00s)") })
			t.Run("skipped", func(t *testing.T) { t.Skip("no device") })
		})
	}},
	"an exit before a bug": {status: statusFailed, checks: 2, failures: "Sample/exits crash, Sample/bad short", test: func(t *testing.T) {
		t.Run("exits", func(t *testing.T) { check(t, func(int) int { os.Exit(3); return 0 }) })
		t.Run("bad", func(t *testing.T) { check(t, short) })
	}},
	"an exit before a test's own failure": {status: statusFailed, checks: 2, failures: "Sample/exits crash, Sample/group/leaks failure", test: func(t *testing.T) {
		t.Run("exits", func(t *testing.T) { check(t, func(int) int { os.Exit(3); return 0 }) })
		t.Run("group", func(t *testing.T) {
			t.Run("leaks", func(t *testing.T) { check(t, sound); t.Error("a leak") })
		})
	}},
	"a bug before a target that fails its test": {status: statusFailed, checks: 2, failures: "Sample/check-1 short, Sample failure", test: func(t *testing.T) {
		check(t, short)
		check(t, func(size int) int { t.Error("an invariant"); return size }, props.MaxOps(100))
	}},
	"a test that minds a skipped Check": {status: statusFailed, checks: 2, failures: "Sample/check-1 short", test: func(t *testing.T) {
		called := false
		check(t, func(size int) int { called = true; return size - 1 })
		if check(t, sound); !called {
			t.Error("never called")
		}
	}},
	"a failure amid long logs": {status: statusFailed, checks: 1, failures: "Sample/b failure", test: func(t *testing.T) {
		check(t, sound)
		t.Run("a", func(t *testing.T) { t.Log(strings.Repeat("x", 2<<20)) })
		t.Run("b", func(t *testing.T) { t.Error("a leak") })
		t.Run("c", func(t *testing.T) { t.Log(strings.Repeat("x", 3<<20)) })
	}},
	"a panic before any Check": {status: statusFailed, failures: "Sample/sub panic", test: func(t *testing.T) {
		t.Run("sub", func(*testing.T) { panic("no setup") })
	}},
	"a skip":   {status: statusSkipped, note: "no device", test: func(t *testing.T) { t.Skip("no device") }},
	"no Check": {test: func(*testing.T) {}},
	"an older release": {status: statusPassed, checks: 2, note: "never exercised: free", test: func(t *testing.T) {
		t.Log("no failure in 1,000 steps over 3 runs (1s, seed 1)")
		t.Log("no failure in 1,000 steps over 3 runs (1s, seed 1); never exercised: free")
	}},
}

// TestSample is a user's test, in the child processes of the tests below.
func TestSample(t *testing.T) {
	switch name := os.Getenv(sampleVariable); name {
	case "":
		t.Skip("it is for child processes")
	case "isolated":
		check(t, short, props.Isolate())
		check(t, func(int) int { os.Exit(3); return 0 }, props.Isolate())
	default:
		samples[name].test(t)
	}
}

// runSample runs this program's TestSample as the one job of a shard.
func runSample(t *testing.T, name string) (r result, failures string) {
	t.Helper()
	t.Setenv(sampleVariable, name)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &fuzzers.Package{Dir: t.TempDir()}
	p.Module.Dir = p.Dir
	s := &shardRun{
		options: &options{budget: 30 * time.Millisecond, out: t.TempDir(), progress: io.Discard}, scratch: t.TempDir(), listingTime: time.Hour,
		programs: map[programKey]buildResult{{p, engineTests}: {program: &fuzzers.Program{Path: self}}},
	}
	s.runJobs(t.Context(), []*job{{pkg: p, function: "TestSample", engine: engineTests, uses: fuzzers.UsesCheck}})
	if written, _ := os.ReadDir(p.Dir); len(written) > 0 {
		t.Errorf("the package has gained %v", written)
	}
	if len(s.report.Results) == 0 {
		return result{}, ""
	}
	var found []string
	for _, f := range s.report.Results[0].Failures {
		found = append(found, f.Target+" "+f.Rule)
		if _, err := os.Stat(filepath.Join(s.out, f.Files[0])); err != nil {
			t.Error(err)
		}
	}
	return s.report.Results[0], strings.Join(found, ", ")
}

func TestTestsAreReportedAsTheyWent(t *testing.T) {
	for name, want := range samples {
		t.Run(name, func(t *testing.T) {
			r, failures := runSample(t, name)
			if r.Status != want.status || r.Checks != want.checks || failures != want.failures || !strings.Contains(r.Note, want.note) {
				t.Errorf("%s: %+v", failures, r)
			}
		})
	}
}

func TestAnIsolatedCheckRunsAfterOneThatFailed(t *testing.T) {
	if filepath.Separator != '/' {
		t.Skip("Isolate needs Unix")
	}
	if r, failures := runSample(t, "isolated"); failures != "Sample/check-1 short, Sample/check-2 crash" {
		t.Errorf("%s: %+v", failures, r)
	}
}

func TestAnInterruptIsNoFailureAndHidesNone(t *testing.T) {
	w := &workspace{dir: t.TempDir(), before: []string{"TestA/old/short-00000000.ops"}}
	write(t, map[string]string{w.dir + "/testdata/allocheck/" + w.before[0]: "", w.dir + "/testdata/allocheck/TestA/new/short-00000000.ops": ""})
	for subtest, want := range map[string]bool{"old": false, "new": true} {
		r := round{tests: splitLog(frame + "=== RUN   TestA\n" + frame + "=== RUN   TestA/" + subtest + "\n")}
		if err := r.dropInterrupted(w); err != nil || r.Failed != want {
			t.Errorf("%s: failed is %v, %v", subtest, r.Failed, err)
		}
	}
}

func TestACheckpointCountsPendingJobsAsNotRun(t *testing.T) {
	s := &shardRun{options: &options{out: t.TempDir()}, report: report{Shards: []string{"1/1"}}}
	jobs := jobsOf(1, 1)
	s.record(jobs[0], result{Status: statusFailed})
	if err := s.checkpoint(jobs[1:]); err != nil {
		t.Fatal(err)
	}
	r, err := readReport(s.out)
	if err != nil || r.count(statusFailed) != 1 || r.count(statusBroken) != len(jobs)-1 || len(s.report.Results) != 1 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestAWorkspaceLeavesTheModuleAsItWas(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, map[string]string{"shared.txt": "", "p/testdata/fuzz/FuzzA/old": "", "p/testdata/sample": ""})
	if os.Symlink("shared.txt", "link") != nil {
		t.Skip("this system allows no symbolic links")
	}
	p := new(fuzzers.Package)
	p.Module.Dir, _ = filepath.Abs(".")
	p.Dir = filepath.Join(p.Module.Dir, "p")
	dir, err := mirrorPackage(p, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	write(t, map[string]string{dir + "/testdata/fuzz/FuzzA/new": "", dir + "/testdata/allocheck/new": ""})
	for path, want := range map[string]bool{
		dir + "/../shared.txt": true, dir + "/testdata/sample": true, dir + "/testdata/fuzz/FuzzA/old": true,
		"p/testdata/fuzz/FuzzA/new": false, "p/testdata/allocheck": false,
	} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}
