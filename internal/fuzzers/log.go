package fuzzers

import (
	"bytes"
	"slices"
)

// Frame begins the lines that package testing itself prints under -test.v=test2json. So what a test
// prints is not taken for one of them.
const Frame = "\x16"

const (
	lastPartKept    = 1 << 20  // at each end of the last part, where a process says why it died
	earlierPartKept = 32 << 10 // at each end of any other
	earlierLimit    = 64 << 20 // from here on, all that follows is one part
)

// A logBuffer keeps the first and the last of what is written to it. It cuts each part between two frames
// by itself, so that a test which logs much does not push out the verdict of another.
type logBuffer struct {
	earlier    []byte
	head, tail []byte // of the last part
	cut        bool
}

func (b *logBuffer) Write(p []byte) (int, error) {
	for piece := range bytes.SplitAfterSeq(p, []byte(Frame)) {
		n := min(lastPartKept-len(b.head), len(piece))
		b.head, b.tail = append(b.head, piece[:n]...), append(b.tail, piece[n:]...)
		if len(b.tail) > 2*lastPartKept {
			b.tail, b.cut = bytes.Clone(b.tail[len(b.tail)-lastPartKept:]), true
		}
		if bytes.HasSuffix(piece, []byte(Frame)) && len(b.earlier) < earlierLimit {
			b.endPart()
		}
	}
	return len(p), nil
}

func (b *logBuffer) endPart() {
	part := b.lastPart()
	if len(part) > 2*earlierPartKept {
		part = withGap(part[:earlierPartKept], part[len(part)-earlierPartKept:])
	}
	*b = logBuffer{earlier: append(b.earlier, part...)}
}

func (b *logBuffer) lastPart() []byte {
	if b.cut {
		return withGap(b.head, b.tail)
	}
	return slices.Concat(b.head, b.tail)
}

func withGap(head, tail []byte) []byte { return slices.Concat(head, []byte("\n...\n"), tail) }

func (b *logBuffer) String() string { return string(b.earlier) + string(b.lastPart()) }
