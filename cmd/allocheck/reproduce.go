package main

import (
	"os"
	"slices"

	"github.com/allocheck/allocheck/internal/clib"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// What a failure needs in order to happen again: settings in its script, and a command.

// addSettings writes into a failure's script what it was found under. It must come before the script is
// saved or printed.
func (s *subject) addSettings(f *search.Failure, c *search.Config) {
	f.Script.Settings = script.Settings{Promises: s.promises}
	// Under the usual timeout a hang might pass, and a slow step on the way to another rule be a hang.
	if c.StepTimeout > run.DefaultStepTimeout || c.StepTimeout < run.DefaultStepTimeout && f.Rule == machine.RuleHang {
		f.Script.Settings.StepTimeout = c.StepTimeout
	}
}

// outcome returns what came of checking the subject under c.
func (s *subject) outcome(r search.Report, c *search.Config, origin string) outcome {
	if untested := clib.Untested(r.Reach); untested != "" {
		r.Reach.Unexercised = append(r.Reach.Unexercised, untested)
	}
	o := outcome{Report: r, name: s.name, about: s.about, device: s.device, origin: []string{origin}}
	if r.Failure != nil {
		s.addSettings(r.Failure, c)
		o.replayWords = s.replayWords(r.Failure.Script.Settings, c.Ignore)
	}
	return o
}

// replayWords returns the command that replays a script, but for its file. It repeats the settings, so
// that a reader sees them.
func (s *subject) replayWords(settings script.Settings, ignored []machine.Rule) []string {
	words := append([]string{"allocheck", "replay"}, s.arguments...)
	if limit := os.Getenv(isolate.MemoryVariable); limit != "" {
		words = slices.Insert(words, 0, "env", isolate.MemoryVariable+"="+limit)
	}
	for _, p := range settings.Promises {
		words = append(words, promiseArgument(p))
	}
	if settings.StepTimeout != 0 {
		words = append(words, "--step-timeout="+settings.StepTimeout.String())
	}
	for _, rule := range ignored {
		words = append(words, "--ignore="+string(rule))
	}
	return words
}

// replay says how to replay the outcome's failure, if it has one.
func (o *outcome) replay() report.Replay {
	if o.Failure == nil {
		return report.Replay{}
	}
	r := report.Replay{File: o.file, Saved: o.file != ""}
	switch {
	case !r.Saved:
		r.File = string(o.Failure.Rule) + report.Extension
	case r.File[0] == '-':
		r.File = "./" + r.File
	}
	r.Command = report.ShellCommand(append(slices.Clip(o.replayWords), r.File)...)
	return r
}
