package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func mustSucceed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func openForTest(t *testing.T, path string, flag int) *os.File {
	t.Helper()
	f, err := os.OpenFile(path, flag, 0o666)
	mustSucceed(t, err)
	t.Cleanup(func() { mustSucceed(t, f.Close()) })
	return f
}

// redirected returns a command as the shell would start it with `<in >>out 2>>err`.
func redirected(t *testing.T, in, out string, json bool) *cobra.Command {
	t.Helper()
	const appending = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	cmd := &cobra.Command{}
	cmd.Flags().Bool("json", json, "")
	cmd.SetContext(t.Context())
	cmd.SetIn(openForTest(t, in, os.O_RDONLY))
	cmd.SetOut(newStream(t.Context(), openForTest(t, out, appending)))
	cmd.SetErr(openForTest(t, "err", appending))
	return cmd
}

func renderPage() ([]byte, error) { return []byte("page"), nil }

func TestAnOutputHasItsStreamToItself(t *testing.T) {
	for path, want := range map[string]string{
		"":      "out=table err= file=",
		"file":  "out=table err= file=page",
		"-":     "out=page err=table file=",
		"./out": "out=page err=table file=",
	} {
		t.Run(path, func(t *testing.T) {
			inCorpusFolder(t, map[string]string{"in": "", "file": ""})
			cmd := redirected(t, "in", "out", false)
			o, err := newOutput(cmd, "html", path, "in", "-", "")
			mustSucceed(t, err)
			cmd.Print("table")
			mustSucceed(t, o.write(t.Context(), renderPage))
			var got []string
			for _, name := range []string{"out", "err", "file"} {
				text, err := os.ReadFile(name)
				mustSucceed(t, err)
				got = append(got, name+"="+string(text))
			}
			if got := strings.Join(got, " "); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestABadOutputIsRefusedBeforeAnyWork(t *testing.T) {
	inCorpusFolder(t, map[string]string{"t.csv": "trace", "d/lib.so": "library"})
	mustSucceed(t, os.Link("t.csv", "hard"))
	for _, c := range []struct {
		path, input, out string
		json             bool
		want             string // empty if it is accepted
	}{
		{"t.csv", "t.csv", "out", false, "--html: t.csv is the same file as the input t.csv"},
		{"d/../hard", "t.csv", "out", false, "same file as the input t.csv"},
		{"d/lib.so", "t.csv", "out", false, "same file as the input d/lib.so"},
		{"t.csv", "-", "out", false, "same file as the input on standard input"},
		{"-", "t.csv", "t.csv", false, "standard output is the same file as the input t.csv"},
		{"d", "t.csv", "out", false, "d: it is a folder"},
		{"-", "t.csv", "out", true, "--json"},
		{"out", "t.csv", "out", true, "--json"},
		{"page", "t.csv", "out", true, ""},
		{"t.csv", "missing", "out", false, ""},
		{os.DevNull, os.DevNull, os.DevNull, true, ""},
	} {
		_, err := newOutput(redirected(t, "t.csv", c.out, c.json), "html", c.path, c.input, "d/lib.so")
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if texts := wantCorpus(t, ".", "d/lib.so", "err", "hard", "out", "t.csv"); texts["t.csv"] != "trace" {
		t.Errorf("the input has become %q", texts["t.csv"])
	}
}

func TestEveryCommandChecksItsOutput(t *testing.T) {
	inCorpusFolder(t, map[string]string{"a.ops": sixteen, "lib.so": ""})
	for _, line := range []string{
		"trace a.ops --html a.ops", "trace a.ops --lib lib.so --html lib.so", "replay treap a.ops --html a.ops",
		"replay --lib lib.so a.ops --html lib.so", "run --lib lib.so --html lib.so",
	} {
		if r := runCommand(t.Context(), "", strings.Fields(line)...); r.status != exitError || !strings.Contains(r.stderr, "same file") {
			t.Errorf("%s: %+v", line, r)
		}
	}
	for _, line := range []string{"trace a.ops", "replay treap a.ops", "run treap --seed 1 --max-ops 10"} {
		r := runCommand(t.Context(), "", strings.Fields(line+" --html -")...)
		if r.status != exitClean || !strings.HasPrefix(strings.ToLower(r.stdout), "<!doctype") || !strings.Contains(r.stderr, "treap") {
			t.Errorf("%s: status %d, and on standard error %q", line, r.status, r.stderr)
		}
	}
}
