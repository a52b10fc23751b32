//go:build !race

package racebuild

// Enabled reports whether the race detector is on.
const Enabled = false

// Races returns how many races it has reported.
func Races() int { return 0 }
