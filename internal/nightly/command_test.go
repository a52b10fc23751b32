package nightly

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// .ci/checks/engines and .ci/checks/workflow run the whole program, with real builds and fuzzers.

var errFound = errors.New("found")

func execute(args ...string) (string, error) {
	var out strings.Builder
	cmd := Command(errFound)
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.String(), err
}

func write(t *testing.T, files map[string]string) {
	t.Helper()
	for path, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

func expect(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestWrongCalls(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"--shard 0/2": "--shard", "--shard 3/2": "--shard", "--shard 1": "--shard", "--budget 0s": "--budget", "--budget 5": "--budget",
		"--engines afl": "afl", "--run (": "--run", "merge": "folders", "merge --shards 0 a": "--shards", "merge --out a a": "cannot be --out",
	} {
		if _, err := execute(strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", line, err)
		}
	}
	if written, _ := filepath.Glob("*"); len(written) > 0 {
		t.Errorf("they wrote %v", written)
	}
}

// writeShard writes a shard with one job that failed, and two inputs of which every shard has one. Its report is
// as the first release wrote it.
func writeShard(t *testing.T, dir string, shard, shards int) {
	t.Helper()
	write(t, map[string]string{
		dir + "/report.json": fmt.Sprintf(`{"Shards": ["%d/%d"],
			"Coverage": {"m/p/a.go:1": {"Statements": 3, "Reached": %v}, "m/p/a.go:2": {"Statements": 1}},
			"Results": [{"Package": "m", "Function": "FuzzHeap", "Engine": %q, "Status": "failed",
				"Failures": [{"Target": "Heap", "Rule": "overlap", "Text": "a\n%sb"}]}]}`,
			shard, shards, shard == 1, allEngines[shard-1], strings.Repeat(`long\n`, 2-shard)),
		dir + "/summary.md": "", dir + "/junit.xml": "",
		dir + "/corpus/m/FuzzHeap/0000000000000000": "", fmt.Sprint(dir, "/corpus/m/FuzzHeap/000000000000001", shard): "",
		fmt.Sprint(dir, "/failures/Heap/overlap/", shard): "",
	})
}

func TestMergeJoinsShards(t *testing.T) {
	t.Chdir(t.TempDir())
	writeShard(t, "in/1", 1, 3)
	writeShard(t, "in/2", 2, 3)
	for _, line := range []string{"merge --out all in/1 in/2", "--out all --cover merge in --budget 1s", "merge --out all in in/2 nowhere"} {
		summary, err := execute(strings.Fields(line)...)
		if !errors.Is(err, errFound) {
			t.Errorf("%s: %v", line, err)
		}
		expect(t, summary, "2 failed, 1 could not be run", "Inputs in the corpus: 3", "| m/p | 4 | 75.0% |", "shard 3/3",
			"## Failure in Heap: overlap\n\nFound by FuzzHeap (go-fuzz), FuzzHeap (native).", "    a\n    b\n")
		if kept, _ := filepath.Glob("all/failures/Heap/overlap/*"); len(kept) != 2 {
			t.Errorf("the failures kept are %v", kept)
		}
	}
}

func TestMergeTakesASingleArtifact(t *testing.T) {
	t.Chdir(t.TempDir())
	writeShard(t, "in", 1, 1)
	entries, _ := filepath.Glob("in/*")
	for _, args := range [][]string{{"in"}, entries} {
		summary, _ := execute(append([]string{"merge"}, args...)...)
		expect(t, summary, "1 failed, 0 could not be run", "Inputs in the corpus: 2")
	}
}

func TestMergeReportsOnShardsThatLeftNoReport(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, map[string]string{
		"killed/corpus/m/FuzzHeap/0000000000000000": "", "cut/report.json": `{"Shards": ["1/`, "other/report.json": "{}",
		"out/nightly/report.json": "{}", "out/nightly/failures/old": "",
	})
	for _, c := range []struct{ line, want string }{
		{"nowhere/*", "1 could not be run"},
		{"--shards 3 nowhere", "shard 1/3 (all), shard 2/3 (all), shard 3/3 (all)"},
		{"cut other", "2 could not be run"},
		{"killed", "Inputs in the corpus: 1"},
	} {
		_, err := execute(strings.Fields("merge " + c.line)...)
		summary, readErr := os.ReadFile("out/nightly/summary.md")
		if err == nil || errors.Is(err, errFound) || readErr != nil {
			t.Errorf("%s: %v, %v", c.line, err, readErr)
		}
		expect(t, string(summary), c.want, "it left no report")
	}
	if _, err := os.Stat("out/nightly/failures/old"); err != nil {
		t.Error(err)
	}
}
