// Package racebuild tells tests whether the race detector is on.
package racebuild

import "time"

// Patience is a time limit for tests that never expect to reach it, however slow the build.
const Patience = 5 * time.Minute
