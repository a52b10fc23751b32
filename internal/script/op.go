package script

// An Op is a kind of step. Stored fuzz inputs hold these numbers, so one never changes its meaning.
// Each kind of target has a range, and a file that fills it:
//
//	 1-15  heaps and ranges
//	16-39  queues
//	40-55  the device pool
//	56-95  the bump arena and its slices
//	96-119 the zero-copy table
//	120-127 C libraries
type Op uint8

// NumOps is above every Op.
const NumOps = 128

// A Role says what a step does with its Name.
type Role uint8

// The roles, as scripts write them.
const (
	Plain   Role = iota // reset
	Defines             // a = alloc 1
	Uses                // free a
)

// A Shape is how an Op is written, and what the shrinker may assume of it.
type Shape struct {
	Word     string
	Role     Role
	Labelled bool     // a label comes before the numbers
	Args     []string // what each number means, for messages
	Simpler  Op       // an Op of the same Role that is worth trying in its place

	// Effort is set for an argument that only says how long a step keeps trying to make goroutines
	// collide. The shrinker raises it to this value, and never lowers it, so that the script replays.
	Effort [MaxArgs]uint64
}

var (
	shapes [NumOps]Shape
	byWord = map[string]Op{}
)

// define adds one kind of target's steps to the vocabulary.
func define(kind map[Op]Shape) {
	for op, shape := range kind {
		if _, taken := byWord[shape.Word]; taken || op.Known() || len(shape.Args) > MaxArgs {
			panic("script: bad definition of step " + shape.Word)
		}
		shapes[op], byWord[shape.Word] = shape, op
	}
}

// Known reports whether op is in the vocabulary.
func (op Op) Known() bool { return op < NumOps && shapes[op].Word != "" }

// Shape returns the shape of op, which the caller must not change.
func (op Op) Shape() *Shape { return &shapes[op%NumOps] }

// Role returns what op does with its Name.
func (op Op) Role() Role { return op.Shape().Role }

// NumArgs returns how many numbers op takes.
func (op Op) NumArgs() int { return len(op.Shape().Args) }

func (op Op) String() string { return op.Shape().Word }
