// Package script is the stored form of a run: constructor arguments, then steps.
//
// Each kind of target adds its steps to one vocabulary, with Define. So a misspelt step is an error,
// while a step that belongs to another kind parses and does nothing.
package script

import "slices"

// Version is the newest format that Parse reads, and the one that String writes.
const Version = 1

// MaxArgs is the most numbers that a step carries.
const MaxArgs = 3

// A Script is one run of one instance of a target.
type Script struct {
	Params   Params
	Settings Settings
	Schedule Schedule
	Steps    []Step
}

// Params are the constructor's arguments, indexed by Capacity, Seed and Variant.
type Params [3]uint64

// The constructor's arguments. A script leaves out those that are 0.
const (
	Capacity = iota // 0 stands for the largest that the target takes
	Seed            // of the target's own randomness, such as a mock device's schedule
	Variant         // whatever else a built-in target varies from run to run
)

var paramNames = [len(Params{})]string{"capacity", "seed", "variant"}

// A Step is one call to the target.
type Step struct {
	Op Op
	// Goroutine, if not 0, makes the step overlap its neighbours that have another. That takes a controlled
	// scheduler, without which steps are made in order.
	Goroutine uint8
	Name      Name // what it defines or uses, by the Role of Op
	Args      [MaxArgs]uint64
	Label     string // only where Op is Labelled
}

// A Name stands for what a step made: a block, a waiter, a lease. Names count from 1, and 0 names
// nothing.
type Name uint32

// String spells names a to z, then aa, ab and so on.
func (n Name) String() string {
	if n == 0 {
		return "_"
	}
	var letters []byte
	for ; n > 0; n = (n - 1) / 26 {
		letters = append(letters, 'a'+byte((n-1)%26))
	}
	slices.Reverse(letters)
	return string(letters)
}

// Clone returns a copy that shares no memory with s.
func (s Script) Clone() Script {
	return Script{Params: s.Params, Settings: s.Settings.clone(), Schedule: s.Schedule.clone(), Steps: slices.Clone(s.Steps)}
}

// Equal reports whether both scripts hold the same arguments, settings, schedule and steps.
func (s Script) Equal(t Script) bool {
	return s.Params == t.Params && s.Settings.equal(t.Settings) && s.Schedule.equal(t.Schedule) && slices.Equal(s.Steps, t.Steps)
}

// Renumbered returns s with names counting up in the order of their definitions, as Parse gives
// them. A name that no earlier step defines becomes 0.
func (s Script) Renumbered() Script {
	out := s.Clone()
	var next Name
	renamed := make(map[Name]Name, len(s.Steps)/2) // after a Loop, names may be in the millions
	for i := range out.Steps {
		step := &out.Steps[i]
		if step.Op.Role() != Defines {
			step.Name = renamed[step.Name]
			continue
		}
		next++
		if step.Name != 0 {
			renamed[step.Name] = next
		}
		step.Name = next
	}
	return out
}
