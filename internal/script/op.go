package script

import "fmt"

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
}

var (
	infos  [NumOps]OpInfo
	byWord = map[string]Op{}
)

// Define adds a kind of target's steps to the vocabulary. It is for an init function, and panics if
// a number or a word is taken.
func Define(steps map[Op]OpInfo) {
	for op, info := range steps {
		if _, taken := byWord[info.Word]; taken || op == 0 || op.Known() || len(info.Args) > MaxArgs {
			panic(fmt.Sprintf("script: step %d, %q, repeats a number or a word, or has over %d arguments", op, info.Word, MaxArgs))
		}
		infos[op], byWord[info.Word] = info, op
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
