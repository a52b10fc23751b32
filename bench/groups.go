package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A group is one thing of ours beside its peers, on the same workloads.
type group struct {
	name      string
	unit      string // what one operation is
	ours      contestant
	peers     []contestant
	workloads []*workload
	headline  source // the workloads whose geometric mean is the headline
	what      string // the headline's subject
}

// A contestant is a program in peers/, or one of the players of this program.
type contestant struct {
	name, title string
	native      bool
	goal        goal
}

// A goal is how many times as fast as a peer ours should be, or how many times its time ours may
// take. With neither the time is only reported.
type goal struct{ faster, slower float64 }

func groups(all []*workload) []group {
	return []group{
		{
			name: "bestfit", unit: "step", workloads: all, headline: realTraces, what: "`bestfit`, real traces",
			ours: contestant{name: "bestfit", title: "`bestfit`"},
			peers: []contestant{
				{"vma", "VulkanMemoryAllocator's virtual block", true, goal{faster: 1.5}},
				{"multimap", "`std::list` and `std::multimap`", true, goal{faster: 3}},
			},
		},
		{
			name: "treap", unit: "step", workloads: from(all, fromMalloc|generated), headline: fromMalloc, what: "`treap`, malloc traces",
			ours: contestant{name: "treap", title: "`treap`"},
			peers: []contestant{
				{"glibc", "glibc malloc, from C", true, goal{slower: 2.5}},
				{"make", "Go's `make`", false, goal{faster: 1.7}},
				{"modernc", "modernc.org/memory", false, goal{}},
			},
		},
		{
			name: "bump", unit: "block", workloads: builtIn("8-64-bytes"), headline: generated, what: "`bump`, 8–64 bytes, zeroed",
			ours: contestant{name: "bump", title: "`bump`"},
			peers: []contestant{
				{"make-small", "Go's `make`", false, goal{faster: 5}},
				{"ristretto", "ristretto's `z.Allocator`", false, goal{faster: 1.7}},
			},
		},
		{
			name: "ring", unit: "item", workloads: builtIn("one-to-one"), headline: generated, what: "the ring, one producer and one consumer",
			ours:  contestant{name: "ring", title: "the ring"},
			peers: []contestant{{"channel", "a channel with `select`", false, goal{faster: 2}}},
		},
		{
			name: "checker", unit: "checked step", workloads: builtIn("ranges"), headline: generated, what: "checked steps, `Ranges` target",
			ours:  contestant{name: "allocheck", title: "allocheck"},
			peers: []contestant{{"rapid", "a plain rapid state machine", false, goal{faster: 6}}},
		},
	}
}

func from(all []*workload, sources source) []*workload {
	return slices.DeleteFunc(slices.Clone(all), func(w *workload) bool { return w.source&sources == 0 })
}

// builtIn names a workload that the players have in their code.
func builtIn(name string) []*workload { return []*workload{{name: name, source: generated}} }

func (g group) contestants() []contestant { return append([]contestant{g.ours}, g.peers...) }

// measure returns the median nanoseconds by workload and contestant, and saves the samples for
// benchstat. The contestants take turns, so that a busy period on the host slows all alike.
func (g group) measure(s settings) (medians [][]float64, err error) {
	var log strings.Builder
	for _, w := range g.workloads {
		fmt.Fprintf(os.Stderr, "%s on %s\n", g.name, w.name)
		args := []string{fmt.Sprint(s.sample.Nanoseconds())}
		if w.steps != nil {
			args = append(args, filepath.Join(s.out, w.name+".steps"))
			if err := w.save(args[1]); err != nil {
				return nil, err
			}
		}
		samples := make([][]float64, len(g.contestants()))
		for range s.rounds {
			for i, c := range g.contestants() {
				ns, err := c.sample(s.out, args)
				if err != nil {
					return nil, fmt.Errorf("%s on %s: %w", c.name, w.name, err)
				}
				samples[i] = append(samples[i], ns)
				fmt.Fprintf(&log, "BenchmarkRun/on=%s/by=%s 1 %g ns/op\n", w.name, c.name, ns)
			}
		}
		var row []float64
		for _, times := range samples {
			slices.Sort(times)
			row = append(row, (times[len(times)/2]+times[(len(times)-1)/2])/2)
		}
		medians = append(medians, row)
	}
	return medians, os.WriteFile(filepath.Join(s.out, g.name+".txt"), []byte(log.String()), 0o644)
}

// sample runs a contestant once. It prints its nanoseconds for one operation.
func (c contestant) sample(dir string, args []string) (float64, error) {
	cmd := exec.Command(os.Args[0], append([]string{"play", c.name}, args...)...)
	if c.native {
		cmd = exec.Command(filepath.Join(dir, c.name), args...)
	}
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
}
