package wire

import (
	"github.com/allocheck/allocheck/internal/generate/loops"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	// An input that names no capacity gets one small enough to fill in a few steps.
	defaultCapacity = 4096
	// How many steps the repeats of one input may add: enough to take a 16-bit counter round.
	mostRepeats            = 140_000
	untilRefusedIterations = 1100
	untilFullIterations    = 64
)

// Decode returns the constructor's arguments in data, and the player of its steps.
func Decode(data []byte, spec *machine.Spec) (script.Params, *loops.Player) {
	d := &decoder{data: data}
	d.player = loops.Player{Feed: d.next, Repeats: mostRepeats}
	return params(data, spec), &d.player
}

// params reads the arguments, wherever they stand. The last of each counts.
func params(data []byte, spec *machine.Spec) script.Params {
	p := script.Params{script.Capacity: defaultCapacity}
	for len(data) > 0 {
		var r record
		switch r, data = cut(data); r.head {
		case headParam:
			if i := r.next(); i < uint64(len(p)) {
				p[i] = r.varint()
			}
		case headCapacity, headCapacity + 1:
			n := magnitude(r.next())
			n <<= max(r.next(), 135) - 135 // to the top of 64 bits, seldom
			p[script.Capacity] = max(spec.Params[script.Capacity].Wrap(n-1), 1)
		case headSeed, headVariant:
			i := script.Seed + r.head - headSeed
			low := r.next()
			p[i] = spec.Params[i].Wrap(low + radix*r.next())
		}
	}
	return p
}

// magnitude reads an operand as a small float: 1 to 16, and then eight numbers to each doubling,
// up to 1<<24.
func magnitude(operand uint64) uint64 {
	if operand++; operand < 16 {
		return operand
	}
	return (8 + operand%8) << (operand/8 - 1)
}

type decoder struct {
	player loops.Player
	data   []byte
	recent []machine.Move // the last few, oldest first
	store  [longestLoop]machine.Move
}

const longestLoop = 6

var periods = [...]int{1, 1, 2, 2, 3, 4, 5, longestLoop}

// next returns the next loop. Its moves are good until the next call.
func (d *decoder) next(verbs []machine.Verb) (loops.Loop, bool) {
	for len(d.data) > 0 {
		var r record
		switch r, d.data = cut(d.data); {
		case r.head >= headMove:
			return d.single(move(r, verbs)), true
		case r.head >= headAgain:
			count := 1 + int(magnitude(r.next())>>1)
			if count > untilRefusedIterations { // the long ones are slow, so they take two operands to reach
				count = 1 + count%61
			}
			if r.next() == radix-1 {
				count, d.player.Heavy = 64*count, true
			}
			return loops.Loop{Moves: d.last(periods[r.head-headAgain]), Iterations: count}, true
		case r.head == headUntilRefused:
			return loops.Loop{Moves: d.last(1), Iterations: untilRefusedIterations, Until: loops.UntilRefused}, true
		case r.head == headUntilFull:
			m := machine.Move{Verb: choose(verbs, 0, r.next()), Pick: machine.Choice{Aim: machine.PickNewest}}
			m.Args = [...]machine.Choice{{Aim: machine.AimHalfRefused}, {Aim: machine.AimPlain, N: 1}, {Aim: machine.AimPlain, N: 1}}
			return loops.Loop{Moves: []machine.Move{m}, Iterations: untilFullIterations, Until: loops.UntilFull}, true
		case r.head == headExact:
			if m, ok := exact(r); ok {
				return d.single(m), true
			}
		}
	}
	return loops.Loop{}, false
}

func (d *decoder) single(m machine.Move) loops.Loop {
	d.recent = append(append(d.store[:0], d.last(longestLoop-1)...), m)
	return loops.Loop{Moves: d.last(1), Iterations: 1}
}

func (d *decoder) last(n int) []machine.Move { return d.recent[max(len(d.recent)-n, 0):] }

// exact reads an exact step. An op that this release does not know does nothing.
func exact(r record) (machine.Move, bool) {
	m := machine.Move{Op: r.op()}
	if !m.Op.Known() {
		return m, false
	}
	if m.Op.Role() == script.Uses {
		m.Pick.N = r.varint()
	}
	for i := range m.Op.NumArgs() {
		m.Args[i].N = r.varint()
	}
	if m.Op.Info().Labelled {
		var label []byte
		for len(r.operands) > 0 {
			label = append(label, byte(r.varint()))
		}
		m.Label = string(label)
	}
	return m, true
}

// These tables, and not the constants of package machine, fix what an operand means.
var (
	aims = [16]machine.Aim{
		machine.AimPlain, machine.AimPlain, machine.AimPlain, machine.AimPlain, machine.AimPower, machine.AimClass,
		machine.AimShare, machine.AimTop, machine.AimGap, machine.AimGap, machine.AimWidest, machine.AimRest,
		machine.AimRecent, machine.AimOwn, machine.AimOwn, machine.AimHalfRefused,
	}
	picks = [8]machine.Aim{
		machine.PickNewest, machine.PickOldest, machine.PickAny, machine.PickAny,
		machine.PickAfter, machine.PickBefore, machine.PickAlternate, machine.PickSame,
	}
	nudges = [32]uint8{13: 1, 1, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
)

func move(r record, verbs []machine.Verb) machine.Move {
	size, verb, pick, second, nudge := r.next(), r.next(), r.next(), r.next(), r.next()
	fine, third, which := r.next(), r.next(), r.next()
	first := machine.Choice{Aim: aims[r.head%16], Nudge: nudges[nudge%32]}
	switch {
	case first.Aim > machine.AimClass: // the machine reads N as random bits
		first.N = size + fine<<8
	case size < radix-1: // the last stands for 0
		first.N = magnitude(size) + fine
	}
	return machine.Move{
		Verb: choose(verbs, r.head>>4%4, verb),
		Pick: machine.Choice{Aim: picks[pick%8], N: pick/8 + radix/8*which},
		Args: [...]machine.Choice{first, {Aim: machine.AimPlain, N: magnitude(second)}, {Aim: machine.AimPlain, N: magnitude(third)}},
	}
}

// choose returns the verb that scores highest for a key, among those of a flow if there are any.
// Flows 0 to 2 are the everyday steps that fill, drain and keep, and flow 3 is every step. Key 0,
// which is also that of a short record, prefers the lowest op: the plainest of its kind.
func choose(verbs []machine.Verb, flow byte, key uint64) uint8 {
	chosen, best := 0, uint64(0)
	for i := range verbs {
		v := &verbs[i]
		if v.Added {
			continue
		}
		score := hash(key<<8 | uint64(v.Op))
		for _, b := range []byte(v.Label) {
			score = hash(score ^ uint64(b))
		}
		if key == 0 {
			score = score>>8 | uint64(^v.Op)<<56
		}
		if score >>= 1; flow < 3 && !v.Slow && v.Flow == [...]machine.Flow{machine.Fills, machine.Drains, machine.Keeps}[flow] {
			score |= 1 << 63
		}
		if score >= best {
			chosen, best = i, score
		}
	}
	return uint8(chosen)
}

// hash is part of the stored format, so it does not use package rng, which is free to change.
func hash(n uint64) uint64 {
	n = (n + 1) * 0x9e3779b97f4a7c15
	n = (n ^ n>>29) * 0xbf58476d1ce4e5b9
	return n ^ n>>32
}
