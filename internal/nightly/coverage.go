package nightly

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

// A profile says of each block of code, by its place in the source, whether a corpus reaches it.
type profile map[string]block

type block struct {
	Statements int
	Reached    bool
}

func (p profile) add(place string, b block) {
	b.Reached = b.Reached || p[place].Reached
	p[place] = b
}

// measureCoverage replays the seeds and the corpus of each function that was fuzzed. It goes through
// the native function of that name, so one that has none is not measured.
func (s *shardRun) measureCoverage(ctx context.Context, jobs []*job) {
	s.report.Coverage = profile{}
	programs := map[*fuzzers.Package]buildResult{}
	jobs = slices.CompactFunc(slices.Clone(jobs), func(a, b *job) bool { return a.pkg == b.pkg && a.function == b.function })
	for _, j := range jobs {
		if !slices.Contains(j.pkg.Native, j.function) {
			continue
		}
		b, known := programs[j.pkg]
		if !known {
			fmt.Fprintf(s.progress, "measuring the coverage of %s\n", j.pkg.ImportPath)
			b.program, b.err = s.buildTests(ctx, j.pkg, "-cover", "-coverpkg="+j.pkg.Module.Path+"/...")
			programs[j.pkg] = b
		}
		if b.err == nil {
			b.err = s.inWorkspace(j, func(w *workspace) error { return s.replay(ctx, j, w, b.program) })
		}
		if b.err != nil {
			s.report.Notes = append(s.report.Notes, fmt.Sprintf("The coverage of %s was not measured: %v", j.function, b.err))
		}
	}
}

func (s *shardRun) replay(ctx context.Context, j *job, w *workspace, program *fuzzers.Program) error {
	files, err := readFiles(s.folder(j))
	if err == nil {
		err = writeFiles(filepath.Join(w.dir, "testdata", "fuzz", j.function), files)
	}
	if err != nil {
		return err
	}
	out := filepath.Join(w.root, "profile")
	cmd := exec.Command(program.Path, "-test.run=^"+j.function+"$", "-test.coverprofile="+out)
	cmd.Dir = w.dir
	// A failure is the fuzzing's to report, and unless it kills the process there is a profile.
	if _, err := fuzzers.Supervise(ctx, cmd, 5*time.Minute, time.Second, nil); err != nil {
		return err
	}
	text, err := os.ReadFile(out)
	if err != nil {
		return errors.New("its inputs ended the process")
	}
	s.report.Coverage.parse(string(text))
	return nil
}

// parse takes in a profile of `go test`, whose lines after the first are: place statements count.
func (p profile) parse(text string) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 3 {
			statements, _ := strconv.Atoi(fields[1]) // the go command wrote it
			p.add(fields[0], block{statements, fields[2] != "0"})
		}
	}
}

type packageCoverage struct {
	name           string
	reached, total int
}

// byPackage sums the profile for each package that was reached at all.
func (p profile) byPackage() []packageCoverage {
	sums := map[string]packageCoverage{}
	for place, b := range p {
		name := path.Dir(place)
		sum := sums[name]
		if sum.name, sum.total = name, sum.total+b.Statements; b.Reached {
			sum.reached += b.Statements
		}
		sums[name] = sum
	}
	all := slices.SortedFunc(maps.Values(sums), func(a, b packageCoverage) int { return strings.Compare(a.name, b.name) })
	return slices.DeleteFunc(all, func(c packageCoverage) bool { return c.reached == 0 })
}
