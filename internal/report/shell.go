package report

import (
	"regexp"
	"slices"
	"strings"
)

// plainWord matches what every shell takes as it stands.
var plainWord = regexp.MustCompile(`^[\w./:,+-][\w./:,+=-]*$`)

// ShellCommand quotes words for a POSIX shell.
func ShellCommand(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
