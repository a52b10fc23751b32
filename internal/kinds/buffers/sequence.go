package buffers

import (
	"bytes"
	"fmt"
	"sync"
	"unicode/utf8"
)

// Every write takes the next bytes of one endless sequence. It begins with the alphabet, so that a short
// failure is easy to read, and goes on at random. Its period is a prime, so no shift by a round number
// maps it on to itself.
const period = 131_071

// No byte of the sequence is 0, which is what memory holds that was never written, or junk.
const junk = 0xff // what the harness puts wherever a buffer must not look

// sequenceCode is sequence as Go source, for Failure.Code. The code of the defect buffer-grow-copies-a-page
// passes on its base only if the two agree.
const sequenceCode = `func(from, n int) (p []byte) { // bytes that have no short period
	for i := from; i < from+n; i++ {
		if j := uint32(i % 131071); j < 26 {
			p = append(p, 'a'+byte(j))
		} else {
			p = append(p, 1+byte(j*j*2654435761>>24)%254)
		}
	}
	return p
}`

var sequence = sync.OnceValue(func() []byte {
	p := make([]byte, period)
	for j := range uint32(period) {
		if p[j] = 1 + byte(j*j*2654435761>>24)%254; j < 26 {
			p[j] = 'a' + byte(j)
		}
	}
	return p
})

// fill sets p to the bytes of the sequence from a position on, and returns it.
func fill(p []byte, from int) []byte {
	for at := 0; at < len(p); from = 0 {
		at += copy(p[at:], sequence()[from%period:])
	}
	return p
}

var junkBytes = bytes.Repeat([]byte{junk}, 4096)

func fillWithJunk(p []byte) {
	for len(p) > 0 {
		p = p[copy(p, junkBytes):]
	}
}

// mismatch returns the first index at which got differs from want, which is at least as long, or -1.
func mismatch(got, want []byte) int {
	if bytes.Equal(got, want[:len(got)]) {
		return -1
	}
	for i := range got {
		if got[i] != want[i] {
			return i
		}
	}
	return 0 // it has changed again meanwhile
}

// mostQuoted is the most bytes that a message spells out.
const mostQuoted = 12

// quote spells bytes, or the first few of many.
func quote(p []byte) string {
	if len(p) > mostQuoted {
		return fmt.Sprintf("%+q...", p[:mostQuoted])
	}
	return fmt.Sprintf("%+q", p)
}

// spellByte writes a byte as a Go constant.
func spellByte(c byte) string {
	if c < utf8.RuneSelf {
		return fmt.Sprintf("%q", c)
	}
	return fmt.Sprintf("%#x", c)
}

// describe spells a few bytes, and counts many.
func describe(p []byte) string {
	if len(p) > mostQuoted {
		return bytesOf(len(p))
	}
	return quote(p)
}

func bytesOf(n int) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprint(n, " bytes")
}
