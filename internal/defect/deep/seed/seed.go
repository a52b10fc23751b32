// Package seed holds the number behind deep.Seed, which the scoreboard replaces by an overlay of this file.
// It stands apart because the go command ignores the overlays of a package that it builds with -cover.
package seed

// Value may be anything from 1 to 1000.
const Value = 1
