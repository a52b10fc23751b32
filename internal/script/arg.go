package script

// An Arg describes one number of a step.
type Arg struct {
	Name string // as error messages spell it; code looks at Kind
	Kind ArgKind

	// Effort is set for an argument that only says how long a step keeps trying to make goroutines
	// collide. Shrinking holds it at this value or above, so that the script replays.
	Effort uint64
}

// An ArgKind says what a number stands for, and so how a machine aims it.
type ArgKind uint8

// The kinds of argument.
const (
	Size       ArgKind = 1 + iota // in bytes
	Align                         // in bytes
	Offset                        // in bytes, into what the step uses
	Count                         // of elements, calls or units of work
	Index                         // a position in a sequence
	EndIndex                      // the end of a range, which the argument before it starts
	Value                         // an element, or a number that only the target understands
	Ref                           // another live thing, by its position among them
	Selector                      // one of a fixed list of cases
	Stream                        // of a device
	Goroutines                    // how many run at once
	Rounds                        // how often they do
	RandomSeed                    // of the step's own choices
	Duration                      // in nanoseconds, which scripts write with a unit

	// FirstOwnArgKind is where a kind of target starts to number the kinds that only it has.
	FirstOwnArgKind
)

// HasEffort reports whether an argument of op has an Effort.
func (op Op) HasEffort() bool {
	for _, arg := range op.Info().Args {
		if arg.Effort > 0 {
			return true
		}
	}
	return false
}

// RaiseEffort raises every argument in s to its Effort, in place.
func (s Script) RaiseEffort() {
	for i := range s.Steps {
		step := &s.Steps[i]
		for j, arg := range step.Op.Info().Args {
			step.Args[j] = max(step.Args[j], arg.Effort)
		}
	}
}
