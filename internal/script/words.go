package script

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Words stay bytes of their line, since a string for each would be most of the time and the garbage
// of reading a long script.

// appendWords cuts a line into words, up to its comment. A quoted word keeps its quotes, = is a word of
// its own, and a unit stays with the number before it.
func appendWords(words [][]byte, line []byte) ([][]byte, error) {
	for {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || line[0] == '#' {
			return words, nil
		}
		end := max(wordEnd(line), 1)
		if line[0] == '"' {
			quoted, err := strconv.QuotedPrefix(string(line))
			if end = len(quoted); err != nil {
				return nil, errors.New("a quoted label is not closed, or has a bad escape")
			}
		}
		word, last := line[:end], len(words)-1
		if last >= 0 && unicode.IsDigit(rune(words[last][0])) && slices.Contains(units, string(bytes.ToLower(word))) {
			words[last] = slices.Concat(words[last], word)
		} else {
			words = append(words, word)
		}
		line = line[end:]
	}
}

func wordEnd(line []byte) int {
	for i := 0; i < len(line); {
		r, size := rune(line[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(line[i:])
		}
		if r == '#' || r == '=' || (r <= ' ' || size > 1) && unicode.IsSpace(r) {
			return i
		}
		i += size
	}
	return len(line)
}

func appendLower(to, word []byte) []byte {
	if slices.ContainsFunc(word, func(c byte) bool { return 'A' <= c && c <= 'Z' || c >= utf8.RuneSelf }) {
		word = bytes.ToLower(word)
	}
	return append(to, word...)
}

func isName(word []byte) bool {
	for i, r := range string(word) {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return true
}

func parseWord(word []byte) (uint64, error) {
	if n, err := strconv.ParseUint(string(word), 10, 64); err == nil {
		return n, nil
	}
	return ParseNumber(string(word))
}
