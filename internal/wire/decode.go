package wire

import (
	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	// An input that names no capacity gets one small enough to fill in a few steps.
	defaultCapacity = 4096
	// How many steps the repeats of one input may add: enough to take a 16-bit counter round.
	mostRepeats = 140_000
	untilLaps   = 1100
	brimLaps    = 64
)

// Decode returns the constructor's arguments in data, and the player of its steps.
func Decode(data []byte, spec *engine.Spec) (script.Params, *bridge.Player) {
	d := &decoder{data: data}
	d.player = bridge.Player{Feed: d.next, Repeats: mostRepeats}
	return params(data, spec), &d.player
}

// params reads the arguments, wherever they stand. The last of each counts.
func params(data []byte, spec *engine.Spec) script.Params {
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
			p[script.Capacity] = max(bridge.Fold(spec.Params[script.Capacity], n-1), 1)
		case headSeed, headVariant:
			i := script.Seed + r.head - headSeed
			low := r.next()
			p[i] = bridge.Fold(spec.Params[i], low+radix*r.next())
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
	player bridge.Player
	data   []byte
	recent []engine.Move // the last few, oldest first
	store  [longestLoop]engine.Move
}

const longestLoop = 6

var periods = [...]int{1, 1, 2, 2, 3, 4, 5, longestLoop}

// next returns the next passage. Its moves are good until the next call.
func (d *decoder) next(verbs []engine.Verb) (bridge.Passage, bool) {
	for len(d.data) > 0 {
		var r record
		switch r, d.data = cut(d.data); {
		case r.head >= headMove:
			return d.single(move(r, verbs)), true
		case r.head >= headAgain:
			count := 1 + int(magnitude(r.next())>>1)
			if count > untilLaps { // the long ones are slow, so they take two operands to reach
				count = 1 + count%61
			}
			if r.next() == radix-1 {
				count, d.player.Heavy = 64*count, true
			}
			return bridge.Passage{Moves: d.last(periods[r.head-headAgain]), Laps: count}, true
		case r.head == headUntil:
			return bridge.Passage{Moves: d.last(1), Laps: untilLaps, Ends: bridge.Refused}, true
		case r.head == headBrim:
			m := engine.Move{Verb: choose(verbs, 0, r.next()), Pick: engine.Choice{Aim: engine.PickNewest}}
			m.Args = [...]engine.Choice{{Aim: engine.AimSqueeze}, {Aim: engine.AimPlain, N: 1}, {Aim: engine.AimPlain, N: 1}}
			return bridge.Passage{Moves: []engine.Move{m}, Laps: brimLaps, Ends: bridge.Brim}, true
		case r.head == headExact:
			if m, ok := exact(r); ok {
				return d.single(m), true
			}
		}
	}
	return bridge.Passage{}, false
}

func (d *decoder) single(m engine.Move) bridge.Passage {
	d.recent = append(append(d.store[:0], d.last(longestLoop-1)...), m)
	return bridge.Passage{Moves: d.last(1), Laps: 1}
}

func (d *decoder) last(n int) []engine.Move { return d.recent[max(len(d.recent)-n, 0):] }

// exact reads an exact step. An op that this release does not know does nothing.
func exact(r record) (engine.Move, bool) {
	m := engine.Move{Op: script.Op(r.next())}
	if !m.Op.Known() {
		return m, false
	}
	if m.Op.Role() == script.Uses {
		m.Pick.N = r.varint()
	}
	for i := range m.Op.NumArgs() {
		m.Args[i].N = r.varint()
	}
	if m.Op.Shape().Labelled {
		var label []byte
		for len(r.operands) > 0 {
			label = append(label, byte(r.varint()))
		}
		m.Label = string(label)
	}
	return m, true
}

// These tables, and not the engine's constants, fix what an operand means.
var (
	aims = [16]engine.Aim{
		engine.AimPlain, engine.AimPlain, engine.AimPlain, engine.AimPlain, engine.AimPower, engine.AimClass,
		engine.AimShare, engine.AimTop, engine.AimGap, engine.AimGap, engine.AimWidest, engine.AimRest,
		engine.AimRecent, engine.AimOwn, engine.AimOwn, engine.AimSqueeze,
	}
	picks = [8]engine.Aim{
		engine.PickNewest, engine.PickOldest, engine.PickAny, engine.PickAny,
		engine.PickAfter, engine.PickBefore, engine.PickAlternate, engine.PickSame,
	}
	nudges = [32]uint8{13: 1, 1, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
)

func move(r record, verbs []engine.Verb) engine.Move {
	size, verb, pick, second, nudge := r.next(), r.next(), r.next(), r.next(), r.next()
	fine, third, which := r.next(), r.next(), r.next()
	first := engine.Choice{Aim: aims[r.head%16], Nudge: nudges[nudge%32]}
	switch {
	case first.Aim > engine.AimClass: // the machine reads N as dice
		first.N = size + fine<<8
	case size < radix-1: // the last stands for 0
		first.N = magnitude(size) + fine
	}
	return engine.Move{
		Verb: choose(verbs, r.head>>4%4, verb),
		Pick: engine.Choice{Aim: picks[pick%8], N: pick/8 + radix/8*which},
		Args: [...]engine.Choice{first, {Aim: engine.AimPlain, N: magnitude(second)}, {Aim: engine.AimPlain, N: magnitude(third)}},
	}
}

// choose returns the verb that scores highest for a key, among those of a flow if there are any.
// Flows 0 to 2 are the everyday steps that fill, drain and keep, and flow 3 is every step. Key 0,
// which is also that of a short record, prefers the lowest op: the plainest of its kind.
func choose(verbs []engine.Verb, flow byte, key uint64) uint8 {
	chosen, best := 0, uint64(0)
	for i := range verbs {
		v := &verbs[i]
		score := mingle(key<<8 | uint64(v.Op))
		for _, b := range []byte(v.Label) {
			score = mingle(score ^ uint64(b))
		}
		if key == 0 {
			score = score>>8 | uint64(^v.Op)<<56
		}
		if score >>= 1; flow < 3 && !v.Costly && v.Flow == [...]engine.Flow{engine.Fills, engine.Drains, engine.Keeps}[flow] {
			score |= 1 << 63
		}
		if score >= best {
			chosen, best = i, score
		}
	}
	return uint8(chosen)
}

// mingle is a hash of its own, because the format must not follow the engine's generator.
func mingle(n uint64) uint64 {
	n = (n + 1) * 0x9e3779b97f4a7c15
	n = (n ^ n>>29) * 0xbf58476d1ce4e5b9
	return n ^ n>>32
}
