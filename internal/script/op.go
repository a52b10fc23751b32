package script

import (
	"fmt"
	"slices"
)

// An Op is a kind of step. Stored fuzz inputs hold these numbers, so one never changes its meaning.
// Kinds of target declare theirs with Define, and a new step takes a number from FirstExtendedOp up.
type Op uint8

const (
	// FirstExtendedOp ends the numbers that a fuzz input holds in one byte. Those below it that are
	// unused must stay so, since stored inputs that hold them do nothing.
	FirstExtendedOp Op = 128
	// NumOps is above every Op. No stored format depends on it.
	NumOps = 256
)

// A Role says what a step does with its Name.
type Role uint8

// The roles, as scripts write them.
const (
	Plain   Role = iota // reset
	Defines             // a = alloc 1
	Uses                // free a
)

// An OpInfo is how an Op is written, and what the shrinker may assume of it.
type OpInfo struct {
	Word     string
	Role     Role
	Labelled bool // a label comes before the numbers
	Args     []Arg
	Simpler  Op // an Op of the same Role that is worth trying in its place

	// Validates is set for a step that only asks the target to check itself.
	Validates bool

	// Generic is set where the label alone says what the step does, and what its numbers mean. Generic
	// steps may share a Word, if they differ in how many numbers they take.
	Generic bool
}

var (
	infos  [NumOps]OpInfo
	byWord = map[string][]Op{} // fewest arguments first
)

// Define adds a kind of target's steps to the vocabulary. It is for an init function, and panics if
// a number or a word is taken.
func Define(steps map[Op]OpInfo) {
	for op, info := range steps {
		taken := slices.ContainsFunc(byWord[info.Word], func(other Op) bool {
			return !info.Generic || !other.Info().Generic || other.NumArgs() == len(info.Args)
		})
		if taken || op == 0 || op.Known() || len(info.Args) > MaxArgs {
			panic(fmt.Sprintf("script: step %d, %q, repeats a number or a word, or has over %d arguments", op, info.Word, MaxArgs))
		}
		infos[op], byWord[info.Word] = info, append(byWord[info.Word], op)
		slices.SortFunc(byWord[info.Word], func(a, b Op) int { return a.NumArgs() - b.NumArgs() })
	}
}

// Known reports whether op is in the vocabulary.
func (op Op) Known() bool { return infos[op].Word != "" }

// Info describes op. The caller must not change the result.
func (op Op) Info() *OpInfo { return &infos[op] }

// Role returns what op does with its Name.
func (op Op) Role() Role { return infos[op].Role }

// NumArgs returns how many numbers op takes.
func (op Op) NumArgs() int { return len(infos[op].Args) }

// ArgKind returns what argument i of op stands for.
func (op Op) ArgKind(i int) ArgKind { return infos[op].Args[i].Kind }

func (op Op) String() string { return infos[op].Word }
