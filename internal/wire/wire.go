// Package wire is the one encoding of scripts as bytes, which all the fuzzers share.
//
// Fuzzers store inputs, so the encoding is a stored format: what follows must not change, and
// testdata/golden.txt pins it.
//
// An input is a row of records. A record is a head, which is a byte from 0xB0 up, and then its
// operands, which are the bytes below that. So any byte string is valid, and changing, adding or
// dropping one byte touches two records at most. Bytes before the first head are the operands of a
// head 0xC0. Spare operands mean nothing, and a missing one is 0.
//
//	head       meaning                            operands
//	B0         an exact step                      op; then as varints: name, numbers, label
//	B1         an exact constructor argument      index; value as a varint
//	B2, B3     a capacity in the target's range   size, shift
//	B4, B5     a seed, a variant                  low digit, high digit
//	B6, B7     the last move until it is refused, or until the target is completely full
//	B8-BF      the last 1, 1, 2, 2, 3, 4, 5 or 6 moves again       count, boost
//	C0-FF      a move: 11, two bits of flow, four bits of aim      size, verb, pick, second, nudge,
//	                                                               fine, third, which
//
// An exact step holds its script.Op, a number that never changes its meaning. One below 128 is a
// single operand. One from 128 up is the three operands 00 A7 5D, and then the number as a varint.
// Any other first operand is no step, and the record does nothing.
//
// One string of five bytes makes an input select generated runs in place of all this (generated.go).
//
// A move holds no op: its flow and its verb operand choose among the steps that the target has, by
// rendezvous hashing. When a target gains a step, a move either stays as it was or becomes the new step.
// It never becomes one that the target has gained only by a new release, whose verb says Added.
package wire

import (
	"bytes"

	"github.com/allocheck/allocheck/internal/script"
)

// The heads.
const (
	headExact        = 0xB0
	headParam        = 0xB1
	headCapacity     = 0xB2 // and 0xB3
	headSeed         = 0xB4
	headVariant      = 0xB5
	headUntilRefused = 0xB6
	headUntilFull    = 0xB7
	headAgain        = 0xB8 // to 0xBF
	headMove         = 0xC0 // to 0xFF
)

// radix is the number of values that an operand has.
const radix = headExact

type record struct {
	head     byte
	operands []byte
}

// cut returns the first record of data, which is not empty, and the rest.
func cut(data []byte) (record, []byte) {
	r := record{head: headMove}
	if data[0] >= radix {
		r.head, data = data[0], data[1:]
	}
	end := 0
	for end < len(data) && data[end] < radix {
		end++
	}
	r.operands = data[:end]
	return r, data[end:]
}

// next takes an operand.
func (r *record) next() uint64 {
	if len(r.operands) == 0 {
		return 0
	}
	operand := r.operands[0]
	r.operands = r.operands[1:]
	return uint64(operand)
}

// A varint is six bits a byte, lowest first, with the seventh bit set in all but the last.
const (
	varintBits = 6
	varintMore = 1 << varintBits
)

func (r *record) varint() uint64 {
	var n uint64
	for shift := 0; ; shift += varintBits {
		digit := r.next()
		if n |= digit % varintMore << shift; digit&varintMore == 0 {
			return n
		}
	}
}

func appendVarint(data []byte, n uint64) []byte {
	for ; n >= varintMore; n >>= varintBits {
		data = append(data, byte(n%varintMore)|varintMore)
	}
	return append(data, byte(n))
}

// extendedOp comes before an op from script.FirstExtendedOp up. Fuzzers have stored many exact
// records with a first operand that is no step, and those must go on doing nothing. So this is not
// one of the spare values, but three operands that chance gives once in millions of records.
var extendedOp = []byte{0x00, 0xA7, 0x5D}

// op takes the op of an exact step, or returns 0.
func (r *record) op() script.Op {
	var extended bool
	if r.operands, extended = bytes.CutPrefix(r.operands, extendedOp); extended {
		if n := r.varint(); n >= uint64(script.FirstExtendedOp) && n < script.NumOps {
			return script.Op(n)
		}
	} else if n := r.next(); n < uint64(script.FirstExtendedOp) {
		return script.Op(n)
	}
	return 0
}

func appendOp(data []byte, op script.Op) []byte {
	if op < script.FirstExtendedOp {
		return append(data, byte(op))
	}
	return appendVarint(append(data, extendedOp...), uint64(op))
}

// Encode returns the input that makes exactly the steps of s, on any target.
func Encode(s script.Script) []byte {
	var data []byte
	for i, value := range s.Params {
		data = appendVarint(append(data, headParam, byte(i)), value)
	}
	var defined script.Name
	for _, step := range s.Renumbered().Steps {
		data = appendOp(append(data, headExact), step.Op)
		switch step.Op.Role() {
		case script.Defines:
			defined++
		case script.Uses:
			var back script.Name
			if step.Name != 0 {
				back = defined + 1 - step.Name
			}
			data = appendVarint(data, uint64(back))
		}
		for _, arg := range step.Args[:step.Op.NumArgs()] {
			data = appendVarint(data, arg)
		}
		if step.Op.Info().Labelled {
			for _, b := range []byte(step.Label) {
				data = appendVarint(data, uint64(b))
			}
		}
	}
	return data
}
