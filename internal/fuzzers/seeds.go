package fuzzers

import (
	"github.com/allocheck/allocheck/internal/wire"
	"github.com/allocheck/allocheck/internal/wire/dictionary"
)

// Seeds returns the inputs that suit every target of fuzz.Bytes. go-fuzz runs each three times and in no
// order, so it gets none of the slow ones, and comes to those by its own changes.
func (e Engine) Seeds() [][]byte { return append(wire.Starters(), wire.Generated(e != GoFuzz)...) }

// dictionary returns libFuzzer's, which is empty for a fuzz function that does without allocheck.
func (p *Program) dictionary() []byte {
	if !p.Harness {
		return []byte("# none\n")
	}
	return dictionary.File()
}
