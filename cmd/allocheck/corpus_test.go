package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/wire"
)

// inCorpusFolder makes a folder with some files the current one.
func inCorpusFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func callCorpus(t *testing.T, line string, status int, pattern string) {
	t.Helper()
	var out bytes.Buffer
	got := execute(t.Context(), strings.Fields("corpus "+line), nil, &out, &out)
	if got != status || !regexp.MustCompile(pattern).Match(out.Bytes()) {
		t.Fatalf("corpus %s: status %d, want %d and %q in\n%s", line, got, status, pattern, &out)
	}
}

// wantCorpus compares the files under root with some paths, in which * stands for a digest.
func wantCorpus(t *testing.T, root string, want ...string) map[string]string {
	t.Helper()
	var got []string
	texts := map[string]string{}
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error { // a missing root has no files
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(filepath.Join(root, path))
			got, texts[path] = append(got, regexp.MustCompile(`[0-9a-f]{8,}`).ReplaceAllString(path, "*")), string(text)
		}
		return err
	})
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("%s holds %v, want %v", root, got, want)
	}
	return texts
}

func goInput(data string) string { return string(wire.ToGoFile([]byte(data))) }

func TestCorpusImportReadsEveryEngine(t *testing.T) {
	inCorpusFolder(t, map[string]string{
		"cache/FuzzTreap/1":         goInput("\xc0\x04"),
		"cache/FuzzTreap/again":     goInput("\xc0\x04\x00\x00"),
		"cache/FuzzTreap/idle":      goInput("\xd0"),
		"cache/FuzzTreapWorstFit/1": strings.ReplaceAll(goInput("\xc0\x04"), "\n", "\r\n"),
		"cache/FuzzParse/1":         "go test fuzz v1\nstring(\"x\")\n",
		"work/corpus/1":             "\xc0\x01\xd0",
		"work/crashers/2":           "\xc0\x02",
		"work/crashers/2.output":    "panic",
		"work/crashers/2.quoted":    `"\xc0\x02"`,
		"work/suppressions/3":       "panic",
		"queue/project/5":           "\xc0",
		"lib/treap/locked/4":        "\xc0\x09",
	})
	callCorpus(t, "import --into c cache lib", 0, "added 3, duplicates 1, without a step 1, failures 0\nleft out 1 ")
	callCorpus(t, "import --into c lib/treap/locked", 0, "added 0, duplicates 1")
	callCorpus(t, "import --into c queue/project", 2, "name one with --target")
	callCorpus(t, "import --into c work", 2, "name one with --target")
	callCorpus(t, "import --into c --target bestfit work", 0, "added 2, duplicates 0")
	callCorpus(t, "import --into c --target bestfit work", 0, "added 0, duplicates 2")
	wantCorpus(t, "c", "bestfit/*.ops", "bestfit/*.ops", "treap/*.ops", "treap/locked/*.ops", "treap/worst-fit/*.ops")

	callCorpus(t, "export --from c --target bestfit bytes", 0, "wrote 2 inputs")
	callCorpus(t, "import --into c --target bestfit bytes", 0, "added 0, duplicates 2")
}

func TestCorpusImportKeepsAFailure(t *testing.T) {
	inCorpusFolder(t, map[string]string{"crash-1": "\xca"})
	callCorpus(t, "import --into c --target defect/exact-fit-refused crash-1", 1, `<- here[\s\S]*from crash-1; saved as c`)
	callCorpus(t, "minimise c", 1, "FAILS: allocheck replay defect/exact-fit-refused c")
	wantCorpus(t, "c", "defect/exact-fit-refused/fit-*.ops")
}

func TestCorpusBadInputChangesNothing(t *testing.T) {
	inCorpusFolder(t, map[string]string{
		"good/FuzzTreap/1": goInput("\xc0"), "cut/FuzzTreap/1": goInput("\xc0")[:24],
		"spoilt/FuzzTreap/1": "\ufeff" + goInput("\xc0"),
		"newer/a.ops":        "allocheck 2\n", "misnamed/treap/a.txt": "allocheck 1\n",
	})
	for line, pattern := range map[string]string{
		"import --into c good cut":            `FuzzTreap.1: an input of fuzz.Native is one line`,
		"import --into c good spoilt":         `the first line is`,
		"merge --into c good newer":           `a.ops:1: format version 2 is newer`,
		"import --into c good misnamed":       `must end in .ops`,
		"import --into c good missing":        `missing`,
		"import --into c --target trep good":  `there is no target "trep"`,
		"import --into good/FuzzTreap/1 good": `is not a folder`,
		"import good":                         `--into CORPUS SOURCE`,
		"minimise --target treap --limit x c": `--limit`,
		"minimise good":                       `there is no script`,
		"dedupe newer":                        `format version 2`,
		"export --target defect/end-wraps c":  `no such scripts`,
		"":                                    `name a corpus command`,
	} {
		callCorpus(t, line, 2, pattern)
	}
	wantCorpus(t, "c")
}

func TestCorpusMergeAndDedupeKeepWhatPeopleWrote(t *testing.T) {
	const note = "\ufeffALLOCHECK 1\r\n# why it matters\r\nx = alloc 0x10\r\n"
	inCorpusFolder(t, map[string]string{
		"one/mine/bug.ops":                note,
		"two/mine/0123456789abcdef.ops":   "allocheck 1\na = alloc 16\n",
		"two/mine/bug.ops":                "allocheck 1\na = alloc 17\n",
		"two/mine/.123.tmp":               "alloch",
		"both/0123456789abcdef.ops":       "allocheck 1\na = alloc 16\n",
		"both/z.ops":                      note,
		"both/other/0123456789abcdef.ops": "allocheck 1\na = alloc 16\n",
	})
	callCorpus(t, "merge --into c one two", 0, "added 2, duplicates 1")
	if texts := wantCorpus(t, "c", "mine/bug-*.ops", "mine/bug.ops"); texts["mine/bug.ops"] != note {
		t.Errorf("the text has changed: %q", slices.Collect(maps.Values(texts)))
	}
	callCorpus(t, "dedupe both", 0, "kept 2, removed 1")
	wantCorpus(t, "both", "other/*.ops", "z.ops")
}

func TestCorpusMinimiseKeepsWhatAddsSomething(t *testing.T) {
	const head = "allocheck 1\ncapacity 4096\n"
	inCorpusFolder(t, map[string]string{
		"c/treap/0000000000000001.ops": head + "a = alloc 1\n",
		"c/treap/0000000000000002.ops": head + "a = alloc 2\n",
		"c/treap/0000000000000003.ops": head + "a = alloc 1\nrealloc a 9999\n",
		"c/treap/by-hand.ops":          head + "a = alloc 3\n",
		"c/mine/0000000000000004.ops":  head + "a = alloc 1\n",
	})
	callCorpus(t, "minimise --dry-run c", 0, `treap: 2 of 4 scripts reach`)
	callCorpus(t, "minimize c", 0, `treap: 2 of 4 scripts reach \d+ of \d+ features\nleft alone 1 `)
	if texts := wantCorpus(t, "c", "mine/*.ops", "treap/*.ops", "treap/by-hand.ops"); texts["treap/0000000000000003.ops"] == "" {
		t.Error("the one script with a refused realloc has gone")
	}
	callCorpus(t, "minimise --limit 1 c", 0, `treap: 1 of 2 scripts`)
	callCorpus(t, "minimise --limit 5MB c", 0, `treap: 1 of 1 scripts`)
}

const sixteen = "allocheck 1\na = alloc 16\n"

func TestCorpusDedupeLosesNoComment(t *testing.T) {
	inCorpusFolder(t, map[string]string{
		"c/bare/a.ops": sixteen, "c/bare/b.ops": sixteen + "# why\n",
		"c/differ/a.ops": sixteen + "# one\n", "c/differ/b.ops": sixteen + "# two\n",
		"c/digest/0000000000000001.ops": sixteen + "# why\n", "c/digest/named.ops": sixteen,
		"c/failure/fit-0123abcd.ops": sixteen + "# why\n", "c/failure/ticket.ops": sixteen + "# why\n",
		"c/more/a.ops": sixteen + "#one \r\n", "c/more/b.ops": "\xff\xfe" + strings.Join(strings.Split("# two\n"+sixteen+"# one\n", ""), "\x00") + "\x00",
	})
	const says = `^%[1]s c.bare.a.ops, which repeats c.bare.b.ops
kept c.differ.b.ops, which repeats c.differ.a.ops, for its comments.*
kept c.digest.0+1.ops, which repeats c.digest.named.ops, for its comments.*
%[1]s c.failure.fit-0123abcd.ops, which repeats c.failure.ticket.ops
%[1]s c.more.a.ops, which repeats c.more.b.ops
kept 7, %[1]s 3
$`
	callCorpus(t, "dedupe --dry-run c", 0, fmt.Sprintf(says, "would remove"))
	callCorpus(t, "dedupe c", 0, fmt.Sprintf(says, "removed"))
	wantCorpus(t, "c", "bare/b.ops", "differ/a.ops", "differ/b.ops", "digest/*.ops", "digest/named.ops", "failure/ticket.ops", "more/b.ops")
}

func TestCorpusMergeLosesNoComment(t *testing.T) {
	inCorpusFolder(t, map[string]string{
		"c/mine/bug.ops":   sixteen,
		"one/mine/a.ops":   sixteen,
		"one/mine/bug.ops": sixteen + "# one\n",
		"two/mine/b.ops":   sixteen + "# two\n",
	})
	callCorpus(t, "merge --into c one two", 0, "added 2, duplicates 1")
	callCorpus(t, "merge --into c one two c", 0, "added 0, duplicates 6")
	callCorpus(t, "dedupe c", 0, "removed c.mine.bug.ops")
	wantCorpus(t, "c", "mine/b.ops", "mine/bug-*.ops")
}

func TestCorpusMinimiseLosesNoComment(t *testing.T) {
	inCorpusFolder(t, map[string]string{
		"c/treap/0000000000000001.ops": sixteen,
		"c/treap/0000000000000002.ops": sixteen + "# why\n",
	})
	callCorpus(t, "minimise -n c", 0, `^would remove c.treap.0+1.ops\ntreap: 1 of 2`)
	callCorpus(t, "minimise c", 0, `^removed c.treap.0+1.ops\ntreap: 1 of 2`)
	wantCorpus(t, "c", "treap/*.ops")
}

func TestCorpusImportLeavesASavedFailureAsItIs(t *testing.T) {
	const line = "import --into c --target defect/exact-fit-refused crash-1"
	inCorpusFolder(t, map[string]string{"crash-1": "\xca"})
	callCorpus(t, line, 1, "failures 1")
	edited := wantCorpus(t, "c", "defect/exact-fit-refused/fit-*.ops")
	for path := range edited {
		edited[path] += "# since the rewrite\n"
		mustSucceed(t, os.WriteFile(filepath.Join("c", path), []byte(edited[path]), 0o666))
	}
	callCorpus(t, line, 1, "failures 1")
	if got := wantCorpus(t, "c", "defect/exact-fit-refused/fit-*.ops"); !maps.Equal(got, edited) {
		t.Errorf("it has become %q", got)
	}
}

func TestCorpusIsNotWrittenIntoItself(t *testing.T) {
	inCorpusFolder(t, map[string]string{"work/mine/a.ops": sixteen})
	callCorpus(t, "merge --into work/c work", 0, "added 1, duplicates 0")
	callCorpus(t, "merge --into work/c work", 0, "added 0, duplicates 1")
	callCorpus(t, "export --from work/c ./work/c/", 2, "is the corpus itself")
	wantCorpus(t, "work", "c/mine/a.ops", "mine/a.ops")
}
