//go:build race

package racebuild

import "runtime"

// Enabled reports whether the race detector is on.
const Enabled = true

// Races returns how many races it has reported.
func Races() int { return runtime.RaceErrors() }
