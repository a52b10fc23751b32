package props

import (
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/commands"
)

// RuleCommand is broken when the Run of a [Command] returns an error other than [ErrSkip].
const RuleCommand Rule = "command"

// A Machine is one instance of anything that has no kind of its own: a cache, a table of reference
// counts. The user keeps the model, and allocheck makes, shrinks and stores the scripts.
//
// Commands is required, and has the same names and Args from every open. Validate is called between
// commands and after the last, and Close once, at the end. [commands.Machine] gives their types.
type Machine = commands.Machine

// A Command is one operation of a [Machine].
//
// Name labels it in scripts. Run gets a number for each of Args: it calls the code under test, updates
// the model, and returns an error if they disagree. See [commands.Command].
type Command = commands.Command

// An Arg says how one number of a [Command] is drawn. [Between], [Size] and [Key] make one.
type Arg = commands.Arg

// ErrSkip is what a [Command] returns, or wraps, when it does not apply now and has done nothing. The
// step is left out of the script.
var ErrSkip = commands.ErrSkip

// Between is a number from lo to hi, both included. It aims at the ends, and at values that earlier
// steps used, and shrinks towards lo.
func Between(lo, hi uint64) Arg { return commands.Between(lo, hi) }

// Size is a number from 0 to most, drawn like a block's size: small ones, powers of two, the capacity,
// and what the last few sizes leave of it.
func Size(most uint64) Arg { return commands.Size(most) }

// Key is one of the eight names 0 to 7. Most runs use fewer, so that later steps meet what earlier
// ones made.
func Key() Arg { return commands.Key() }

// ForMachine describes a [Machine]. open makes a fresh instance for each run, with a capacity from 1 to
// 4096 that it may use as it likes. A description that makes no sense is reported when the target is
// first checked.
func ForMachine(open func(capacity int) (Machine, error)) Target {
	return Target(handle.Wrap(commands.New(open)))
}
