// Package guide makes the runs that depend on what a search has learnt of its target. They take turns
// with the blind runs of package generate, which depend on the seed alone.
//
// A threshold is a number at which the target may change its path: a constant in its code, or an edge
// in its behaviour (edges.go). Runs aim sizes and waits at thresholds, and totals and counts too
// (plans.go). Others go round a cycle for as long as the budget allows (cycles.go), or go on from a
// script that has reached new code. schedule.go shares the time between them.
package guide

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/base/constants"
	"github.com/allocheck/allocheck/internal/script"
)

// Knowledge is what one worker has learnt. It is plain data, so that it outlives a child process.
type Knowledge struct {
	Constants    []constants.Constant // the most promising first
	HasRead      bool                 // Constants is complete
	TakesNumbers bool                 // some step has an argument to aim at a threshold
	HasRare      bool                 // some verb is Rare
	Validates    bool                 // the target has a check of its own
	Bisection    Bisection
	Kept         []script.Script // those that reached new code, oldest first
	Schedule     Schedule
}

// A Threshold is a number that a search could not aim at.
type Threshold struct {
	Value uint64
	Where string // such as "heap.go:42"; it may be empty
}

// Above returns the likeliest thresholds that sizes of up to limit do not cross, lowest first.
func (k *Knowledge) Above(limit uint64) []Threshold {
	const (
		most = 4
		// Larger constants are nearly all masks, sentinels and durations.
		largest = 1 << 32
	)
	var all []Threshold
	for _, c := range k.Constants {
		if c.Compared && c.Distance <= 1 && c.Value >= limit && c.Value <= largest {
			all = append(all, Threshold{c.Value, c.Where})
		}
	}
	if end := k.Bisection.LastClass; end >= limit && end <= largest && !slices.ContainsFunc(all, func(t Threshold) bool { return t.Value == end }) {
		all = append(all, Threshold{end, "the end of a size class"})
	}
	slices.SortFunc(all, func(a, b Threshold) int { return cmp.Compare(a.Value, b.Value) })
	return all[:min(len(all), most)]
}
