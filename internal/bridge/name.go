package bridge

import (
	"strings"
	"unicode"
)

// FuzzName returns the name of a built-in target's fuzz functions: FuzzTreapWorstFit for
// treap/worst-fit.
func FuzzName(target string) string {
	name := "Fuzz"
	for word := range strings.FieldsFuncSeq(target, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}
