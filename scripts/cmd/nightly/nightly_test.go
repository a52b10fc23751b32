package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/fuzzers"
)

// .ci/checks/engines runs the whole program, with real fuzzers.

func parse(t *testing.T, args ...string) *options {
	t.Helper()
	o, err := parseOptions(args)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func write(t *testing.T, files map[string]string) {
	t.Helper()
	for path, text := range files {
		if err := atomicfile.Write(path, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
}

var functions = []string{"FuzzA", "FuzzB", "FuzzC", "FuzzD", "FuzzE", "FuzzF"}
var packages = []*fuzzers.Package{{Native: functions, Bare: functions[:4], Tests: []string{"TestRapid"}}}

func TestShardsShareOutEveryJobOnce(t *testing.T) {
	for _, shards := range []int{1, 2, 5, 40} {
		runs := map[job]int{}
		for shard := range shards {
			jobs := parse(t, "--shard", fmt.Sprint(shard+1, "/", shards)).jobs(packages)
			if len(jobs) > 15/shards+1 {
				t.Errorf("shard %d of %d has %d of the 15 jobs", shard+1, shards, len(jobs))
			}
			for _, j := range jobs {
				runs[j]++
			}
		}
		for j, n := range runs {
			if n != 1 || len(runs) != 15 {
				t.Fatalf("%d shards run %d jobs, and %v %d times", shards, len(runs), j, n)
			}
		}
	}
}

func TestTheBudgetIsUsedAndEveryJobGetsItsTurn(t *testing.T) {
	jobs, left := parse(t).jobs(packages), time.Hour
	for i := range jobs {
		if share := timeShare(jobs[i:], left); share < 3*time.Minute || share > 8*time.Minute {
			t.Errorf("%v gets %v of an hour", jobs[i], share)
		} else {
			left -= share
		}
	}
	if left.Abs() > time.Millisecond {
		t.Errorf("%v is left", left)
	}
	ran := map[job]bool{}
	for day := range 4 {
		now, later := selectJobs(jobs, 4*minJobTime, 20_000+day)
		if len(now) != 4 || len(later) != 11 {
			t.Fatalf("%d now and %d later", len(now), len(later))
		}
		for _, j := range now {
			ran[j] = true
		}
	}
	if len(ran) != len(jobs) {
		t.Errorf("four nights ran %d jobs", len(ran))
	}
}

func TestWrongCalls(t *testing.T) {
	for _, line := range []string{"--shard 0/2", "--shard 3/2", "--shard 1", "--budget 0s", "--budget 5", "--engines afl", "--run ("} {
		if _, err := parseOptions(strings.Fields(line)); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func TestMergeGroupsFailuresAndMissesNoShard(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, text := range []string{"a\nb\nlong\x1b", "a\nshort"} {
		dir := fmt.Sprint("shard", i)
		r := report{
			Shards:   []string{fmt.Sprint(i+1, "/3")},
			Coverage: profile{"m/p/a.go:1": {3, i == 0}, "m/p/a.go:2": {1, false}},
			Results: []result{{Function: "FuzzHeap", Engine: allEngines[i], Status: statusFailed,
				Failures: []failure{{Target: targetOf([]string{"FuzzMyHeap", "TestRapid/my/heap"}[i]), Rule: "overlap", Text: text}}}},
		}
		if err := r.write(dir); err != nil {
			t.Fatal(err)
		}
		write(t, map[string]string{
			dir + "/corpus/m/FuzzHeap/0000000000000000": "", fmt.Sprint(dir, "/corpus/m/FuzzHeap/000000000000001", i): "",
			fmt.Sprint(dir, "/failures/MyHeap/overlap/", i): "",
		})
	}
	if _, err := merge(parse(t, "merge", "--out", "all", "shard0", "nowhere")); err == nil {
		t.Error("a folder without a report was merged")
	}
	r, err := merge(parse(t, "merge", "--out", "all", "shard0", "shard1"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"2 failed, 1 could not be run", "Inputs in the corpus: 3", "| m/p | 4 | 75.0% |", "shard 3/3",
		"## Failure in MyHeap: overlap\n\nFound by FuzzHeap (go-fuzz), FuzzHeap (native).", "    a\n    short\n",
	} {
		if strings.Count(r.markdown(), want) == 0 {
			t.Errorf("no %q in\n%s", want, r.markdown())
		}
	}
	if kept, _ := filepath.Glob("all/failures/MyHeap/overlap/*"); len(kept) != 2 {
		t.Errorf("the failures kept are %v", kept)
	}
	var junit junitSuites
	if text, _ := xml.Marshal(r.junit()); xml.Unmarshal(text, &junit) != nil || junit.Suite.Cases[0].Failure.Message != "MyHeap: overlap" {
		t.Errorf("the JUnit file is %s", text)
	}
}

func TestDiscoverAndMirror(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, map[string]string{
		"go.mod": "module m\n", "shared.txt": "", "p/testdata/fuzz/FuzzA/old": "", "p/testdata/sample": "",
		"p/a.go":      "//go:build gofuzz\n\npackage p\nfunc FuzzB(data []byte) int { return 0 }\nfunc Fuzzy(data []byte) int { return 0 }\nfunc FuzzC(string) int { return 0 }",
		"p/a_test.go": "package p\nfunc FuzzA(f *testing.F) {}\n//nightly:skip\nfunc FuzzD(f *testing.F) {}\nfunc TestA(t *testing.T) { props.Check(t, x) }\nfunc TestB(t *testing.T) {}",
		"q/a_test.go": "package q\nfunc TestA(t *testing.T) { props.Check(t, x) }",
	})
	found, err := fuzzers.Discover(t.Context(), "./...")
	if err != nil || len(found) != 1 {
		t.Fatal(found, err)
	}
	p := found[0]
	if got := slices.Concat(p.Native, p.Bare, p.Tests); !slices.Equal(got, []string{"FuzzA", "FuzzB", "TestA"}) {
		t.Errorf("found %v", got)
	}
	if os.Symlink("go.mod", "link") != nil {
		t.Skip("this system allows no symbolic links")
	}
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
