package corpusdir

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
)

// A File is a script in a corpus.
type File struct {
	Path   string
	Folder string // relative to the corpus, with slashes; "." at the top
	Script script.Script
	Digest string // the same for all scripts with the same steps, however they are spelt

	comments []string // sorted, each once
	link     bool     // it is a symbolic link
	linkedTo bool     // a link in the corpus would dangle without it
}

// readFile reads a script, and returns its text too.
func readFile(path, folder string) (File, []byte, error) {
	from, err := os.Open(path)
	if err != nil {
		return File{}, nil, err
	}
	defer from.Close() //nolint:errcheck // it was only read
	// A large file is first parsed without keeping its text, so that refusing it takes little memory.
	const large = 16 << 20
	if info, err := from.Stat(); err == nil && info.Size() > large {
		if _, err := script.ParseFile(path); err != nil {
			return File{}, nil, err
		}
	}
	var text bytes.Buffer
	s, err := script.Parse(path, io.TeeReader(from, &text))
	if err != nil {
		return File{}, nil, err
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text.Bytes())
	f := newFile(path, folder, s)
	f.comments = commentsOf(string(decoded), s)
	return f, text.Bytes(), err
}

func newFile(path, folder string, s script.Script) File {
	sum := sha256.Sum256([]byte(s.Renumbered().String()))
	return File{Path: path, Folder: folder, Script: s, Digest: hex.EncodeToString(sum[:8])}
}

var comment = regexp.MustCompile(`#[^\r\n]*`)

// commentsOf returns what follows each line's first # in the text of s, less what s itself has there:
// a # may stand in a quoted word.
func commentsOf(text string, s script.Script) []string {
	find := func(text string) []string {
		all := comment.FindAllString(text, -1)
		for i := range all {
			all[i] = strings.TrimSpace(all[i][1:])
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	own := find(s.String())
	return slices.DeleteFunc(find(text), func(c string) bool { return c == "" || holds(own, c) })
}

func holds(sorted []string, text string) bool {
	_, found := slices.BinarySearch(sorted, text)
	return found
}

// A namer is who has named a file. The name of a later one says more.
type namer int

const (
	byTool    namer = iota // a digest, after the fuzz function's name in an export
	byFailure              // the rule that it broke, and a digest
	byPerson
)

var toolName = regexp.MustCompile(`^([0-9a-f]{16}|Fuzz\w*-[0-9a-f]{8})\.ops$`)

func (f *File) namer() namer {
	switch name := filepath.Base(f.Path); {
	case toolName.MatchString(name):
		return byTool
	case report.RuleOfFile(name) != "":
		return byFailure
	}
	return byPerson
}

// pinned reports whether a person or a failure has had a hand in the file, so that minimising must keep it.
func (f *File) pinned() bool {
	return f.namer() != byTool || len(f.comments) > 0 || f.link || f.linkedTo
}

// compareWorth puts a file before each that it could stand for.
func compareWorth(a, b File) int {
	return cmp.Or(cmp.Compare(b.namer(), a.namer()), cmp.Compare(len(b.comments), len(a.comments)))
}

// An index holds files by their folder and digest.
type index map[[2]string][]File

func (x index) add(f File) {
	key := [2]string{f.Folder, f.Digest}
	x[key] = append(x[key], f)
}

// standIn finds a file that makes f needless: one in its folder with its steps, all of its comments,
// and a name that says as much.
func (x index) standIn(f File) (File, bool) {
	for _, twin := range x[[2]string{f.Folder, f.Digest}] {
		if twin.namer() >= f.namer() && !slices.ContainsFunc(f.comments, func(c string) bool { return !holds(twin.comments, c) }) {
			return twin, true
		}
	}
	return File{}, false
}

// A Duplicate is a file that repeats the steps of another in its folder.
type Duplicate struct {
	File
	Of       string // the other's path
	Needless bool   // or else it has a comment, a name or a link that would be lost with it
}

// Duplicates returns all but one of each set of files with the same steps in a folder.
func Duplicates(files []File) []Duplicate {
	var all []Duplicate
	kept := index{}
	for _, f := range slices.SortedStableFunc(slices.Values(files), compareWorth) {
		if f.link { // it can stand for nothing, since it may lead to the very file that would go
			continue
		}
		if twin, ok := kept.standIn(f); ok && !f.linkedTo {
			all = append(all, Duplicate{f, twin.Path, true})
			continue
		}
		if twins := kept[[2]string{f.Folder, f.Digest}]; len(twins) > 0 {
			all = append(all, Duplicate{f, twins[0].Path, false})
		}
		kept.add(f)
	}
	slices.SortFunc(all, func(a, b Duplicate) int { return cmp.Compare(a.Path, b.Path) })
	return all
}
