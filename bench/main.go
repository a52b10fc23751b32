// Command bench times allocheck's allocators and checker beside their peers, and prints the ratios as
// Markdown. scripts/bench builds the peers and runs it; docs/figures.md gives the method.
//
// Each sample is a child process, so that no contestant inherits another's heap. For a contestant
// written in Go that is this program again, as "bench play NAME NANOSECONDS [FILE]".
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"time"
)

type settings struct {
	traces    string
	out       string // has the peers' programs, and gets the workloads and samples
	only      *regexp.Regexp
	workloads *regexp.Regexp
	rounds    int
	sample    time.Duration
}

func main() {
	var err error
	if len(os.Args) > 1 && os.Args[1] == "play" {
		err = play(os.Args[2:])
	} else {
		err = run(parseFlags())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() settings {
	s := settings{only: regexp.MustCompile(""), workloads: regexp.MustCompile("")}
	flags := flag.NewFlagSet("scripts/bench", flag.ExitOnError) // the global set has rapid's flags
	flags.StringVar(&s.traces, "traces", "", "the `folder` of traces")
	flags.StringVar(&s.out, "out", "", "the `folder` with the peers' programs, for the samples")
	flags.TextVar(s.only, "only", s.only, "a `regexp` for the groups to run: bestfit, treap, bump, ring, checker, space")
	flags.TextVar(s.workloads, "workloads", s.workloads, "a `regexp` for the workloads to run")
	flags.IntVar(&s.rounds, "rounds", 10, "samples of each contestant on each workload")
	flags.DurationVar(&s.sample, "sample", 150*time.Millisecond, "the least time for one sample")
	smoke := flags.Bool("smoke", false, "run everything once, briefly: the figures mean nothing")
	_ = flags.Parse(os.Args[1:]) // it exits on an error
	if flags.NArg() > 0 || s.rounds < 1 {
		flags.Usage()
		os.Exit(2)
	}
	if *smoke {
		s.rounds, s.sample = 1, time.Millisecond
	}
	return s
}

func run(s settings) error {
	traces, err := readTraces(s.traces)
	if err != nil {
		return err
	}
	var all []*workload
	for _, w := range append(traces, churns()...) {
		if s.workloads.MatchString(w.name) {
			all = append(all, w)
		}
	}
	var r report
	for _, g := range groups(all) {
		if !s.only.MatchString(g.name) || len(g.workloads) == 0 {
			continue
		}
		times, err := g.measure(s)
		if err != nil {
			return err
		}
		r.addTimes(g, times)
	}
	if s.only.MatchString("space") {
		if err := r.addSpace(all); err != nil {
			return err
		}
	}
	if r.details.Len() == 0 {
		return errors.New("the filters leave nothing to run")
	}
	_, err = fmt.Print(r.String())
	return err
}
