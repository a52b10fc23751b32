package blocks

import (
	"bytes"

	"github.com/allocheck/allocheck/internal/base/rng"
)

// Every block holds a part of one long, fixed pattern, from a start that its salt chooses. So a
// byte differs by block and by position, and filling and checking run at the speed of copy. The
// period is prime, so that no shift by a round number maps the pattern on to itself, and no byte is
// 0 or 255, so that a stray write of either always shows.
const (
	period     = 16381
	mostCopied = 4096 // bytes at once
)

var pattern = func() []byte {
	r := rng.New(0, 0)
	p := make([]byte, period, period+mostCopied)
	for i := range p {
		p[i] = byte(1 + r.Intn(254))
	}
	return append(p, p[:mostCopied]...)
}()

// patternAt returns what a block should hold from at, up to end or for mostCopied bytes.
func patternAt(salt uint32, at, end int) []byte {
	from := int((uint64(salt)*6263 + uint64(at)) % period)
	return pattern[from : from+min(end-at, mostCopied)]
}

// fill writes the pattern to b[at:end].
func fill(b []byte, salt uint32, at, end int) {
	for at < end {
		at += copy(b[at:], patternAt(salt, at, end))
	}
}

// mismatch returns the first index in b[at:end] that does not hold the pattern, or -1.
func mismatch(b []byte, salt uint32, at, end int) int {
	for at < end {
		want := patternAt(salt, at, end)
		if got := b[at : at+len(want)]; !bytes.Equal(got, want) {
			for i := range got {
				if got[i] != want[i] {
					return at + i
				}
			}
			return at // it has changed again meanwhile
		}
		at += len(want)
	}
	return -1
}

// A fast run touches only some lines of a long block: both ends, and a few between.
const (
	lineSize   = 64
	numLines   = 6
	shortBlock = 1024
)

// line returns where line i of a block of the given length starts.
func line(i, length int, salt uint32) int {
	switch i {
	case 0:
		return 0
	case numLines - 1:
		return length - lineSize
	}
	return int((uint64(salt)*numLines + uint64(i)) * 0x9e3779b97f4a7c15 >> 16 % uint64(length-lineSize))
}
