package trace

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
)

// Many versions of PyTorch paste names and paths into their JSON as they are, with quotes, backslashes
// and line ends. Such a string may close at any later quote. So every quote is tried in turn, and the
// first after which the rest is well formed and ends where a value should, wins.
//
// A value that is read so is only ever skipped. Memory events hold no such text, and a search gives up
// at any sign of one, so that damage to the file cannot hide it.
type unescaped struct {
	text    []byte // from the value's start to the first sign of another event
	all     []byte // the same, with all that is buffered after it
	atEOF   bool
	isEvent bool // or else it is a member beside traceEvents
	tall    bool // its opening brace ends a line, so its closing one begins a line

	open []openString
}

// An openString is a string that may be still open. Of those in the same brackets the first is enough.
type openString struct {
	brackets string // the closing ones that are due, innermost last
	from     int
}

// PyTorch nests four deep at most. The bounds keep the time linear whatever a name holds.
const maxBrackets, maxOpenStrings = 8, 32

var (
	endsEvent     = regexp.MustCompile(`^\s*(,\s*\{\s*"(ph|name|cat|pid|ts|args)"|\]\s*(,\s*"[^"\r\n]*"\s*:|\}))`)
	endsMember    = regexp.MustCompile(`^\s*,\s*"[^"\r\n]*"\s*:`)
	endsLastEvent = regexp.MustCompile(`^\s*([,\]][\s,{]*("[^"]*"?\s*)?)?$`)
	endsFile      = regexp.MustCompile(`^\s*\}\s*$`)
)

// skipUnescaped skips the next value, if it is well formed but for its strings. If not, cut says that
// the file ends inside it.
func (j *jsonText) skipUnescaped(isEvent bool) (skipped, cut bool, _ error) {
	for {
		u := newUnescaped(j.unread(), j.atEOF, isEvent)
		end := u.end()
		if end > 0 {
			j.at += end
			return true, false, nil
		}
		if len(u.open) == 0 && len(u.all) > bufferBytes || len(u.text) < len(u.all) {
			return false, false, nil
		}
		if j.atEOF {
			last := bytes.TrimSpace(u.text)
			return false, len(u.open) > 0 && !bytes.HasSuffix(last, []byte("]")) && !bytes.HasSuffix(last, []byte("}")), nil
		}
		if err := j.fill(); err != nil {
			return false, false, err
		}
	}
}

func newUnescaped(all []byte, atEOF, isEvent bool) *unescaped {
	u := &unescaped{text: all, all: all, atEOF: atEOF, isEvent: isEvent}
	u.tall = isEvent && bytes.ContainsAny(all[:skipSpace(all, 1)], "\r\n")
	var name, nameEnd int
	if u.tall {
		name = indexFrom(all, 0, `"name"`)
		nameEnd = name + max(bytes.IndexAny(all[name:], "\r\n"), 0)
	}
	// stopAt cuts the text before a sign. Nothing after the name on its line is one, whatever it looks like.
	stopAt := func(from int, sign string) {
		at := indexFrom(u.text, from, sign)
		if name <= at && at < nameEnd {
			at = indexFrom(u.text, nameEnd, sign)
		}
		u.text = u.text[:at]
	}
	if isEvent {
		stopAt(indexFrom(all, 0, `"ph"`)+1, `"ph"`) // each event has one
	} else {
		stopAt(0, `"ph"`)
	}
	stopAt(0, `"Device Type"`)
	stopAt(0, `"traceEvents"`)
	u.text = u.text[:indexFrom(u.text, 0, "\x00\x00\x00\x00\x00\x00\x00\x00")] // what a crash leaves of a file
	return u
}

// indexFrom returns the length of text if part is not in it.
func indexFrom(text []byte, from int, part string) int {
	from = min(from, len(text))
	if at := bytes.Index(text[from:], []byte(part)); at >= 0 {
		return from + at
	}
	return len(text)
}

// end returns where the value ends, or 0.
func (u *unescaped) end() int {
	if end := u.follow(0, "", true); end > 0 {
		return end
	}
	for quote := indexFrom(u.text, 0, `"`); quote < len(u.text); quote = indexFrom(u.text, quote+1, `"`) {
		for _, s := range u.open {
			if s.from > quote {
				continue
			}
			if end := u.follow(quote+1, s.brackets, false); end > 0 {
				return end
			}
		}
	}
	return 0
}

// follow reads well-formed JSON from just before a value, or just after one. It returns the end of the
// whole, or 0 at a mistake or a string that may be unescaped, which it adds to those that are open.
func (u *unescaped) follow(at int, brackets string, beforeValue bool) int {
	var key []byte
	for beforeValue || brackets != "" {
		if at = skipSpace(u.text, at); at >= len(u.text) {
			return 0
		}
		c, last := u.text[at], len(brackets)-1
		switch {
		case !beforeValue && c == brackets[last]:
			at, brackets = at+1, brackets[:last]
		case !beforeValue && c == ',':
			key, at = u.key(at+1, brackets)
			beforeValue = true
		case !beforeValue:
			return 0
		case (c == '{' || c == '[') && len(brackets) < maxBrackets:
			brackets += string(c + 2) // in ASCII, that is the closing one
			if at = skipSpace(u.text, at+1); at < len(u.text) && u.text[at] == brackets[last+1] {
				beforeValue = false
			} else {
				key, at = u.key(at, brackets)
			}
		case c == '"' && (!u.isEvent || len(brackets) > 1 || string(key) == `"name"`):
			u.addOpen(brackets, at+1)
			return 0
		default:
			end := wordEnd(u.text, at)
			if c == '"' {
				end = min(closingQuote(u.text, at)+1, len(u.text))
			}
			// These words are what C++ and some older versions print in place of a number.
			if word := u.text[at:end]; !json.Valid(word) && !slices.Contains([]string{"N/A", "inf", "-inf", "nan", "-nan"}, string(word)) {
				return 0
			}
			at, beforeValue = end, false
		}
	}
	if !u.endsAt(at) {
		return 0
	}
	return at
}

// key reads a key and its colon, if brackets are those of an object. After a mistake, next is the text's end.
func (u *unescaped) key(at int, brackets string) (key []byte, next int) {
	if brackets[len(brackets)-1] != '}' {
		return nil, at
	}
	if at = skipSpace(u.text, at); at < len(u.text) && u.text[at] == '"' {
		end := indexFrom(u.text, at+1, `"`) + 1
		if colon := skipSpace(u.text, end); colon < len(u.text) && u.text[colon] == ':' {
			return u.text[at:end], colon + 1
		}
	}
	return nil, len(u.text)
}

func (u *unescaped) addOpen(brackets string, from int) {
	if len(u.open) < maxOpenStrings && !slices.ContainsFunc(u.open, func(s openString) bool { return s.brackets == brackets }) {
		u.open = append(u.open, openString{brackets, from})
	}
}

// endsAt tells the value's end from a closing bracket or quote inside a name.
func (u *unescaped) endsAt(end int) bool {
	value, rest := u.text[:end], u.all[end:]
	if !u.isEvent {
		return endsMember.Match(rest) || u.atEOF && endsFile.Match(rest)
	}
	inside := bytes.TrimRight(value[:end-1], " \t")
	if u.tall && !bytes.HasSuffix(inside, []byte("\n")) && !bytes.HasSuffix(inside, []byte("\r")) {
		return false
	}
	return bytes.Contains(value, []byte(`"pid"`)) && !isMemoryEvent(value) && (endsEvent.Match(rest) || u.atEOF && endsLastEvent.Match(rest))
}

var memoryName = regexp.MustCompile(`^"name"\s*:\s*"\[(memory|OutOfMemory)\]"`)

func isMemoryEvent(event []byte) bool { return memoryName.Match(event[indexFrom(event, 0, `"name"`):]) }
