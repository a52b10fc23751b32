//go:build unix

package props_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/allocheck/allocheck/internal/base/racebuild"
)

// A userModule is testdata/modules/user, in a folder with a module cache and a proxy of its own.
type userModule struct {
	root, dir string
	env       []string
	hasCgo    bool
}

// The files in which the races must be shown, by subtest.
var racyFiles = map[string]string{
	"generic":        "generic.go:25",
	"without_go.mod": "ancient.go:12",
	"replaced":       "newer.go:12",
	"tagged":         "local.go:12",
}

func TestInterleaveInEveryKindOfBuild(t *testing.T) {
	if testing.Short() || racebuild.Enabled {
		t.Skip("it only runs the go command")
	}
	u := newUserModule(t)
	binary := filepath.Join(t.TempDir(), "user.test")
	u.run(t, true, nil, "go", "test", "-c", "-vet=off", "-ldflags=-w", "-tags=extra", "-o", binary, "./checks")

	t.Run("module cache", func(t *testing.T) {
		out := u.run(t, false, nil, binary, "-test.v")
		wantRaces(t, out, racyFiles)
		wantInOutput(t, out, `--- PASS: TestSound`, `instrumented: .*example\.com/cached/gate`, `no schedule reaches inside the assembly in example\.com/user/withasm`)
		if u.hasCgo {
			wantInOutput(t, out, `no schedule reaches inside the C in example\.com/user/withc`)
		}
	})
	t.Run("one subtest twice", func(t *testing.T) {
		out := u.run(t, false, nil, binary, "-test.v", "-test.run=Racy/without_go", "-test.count=2")
		wantRaces(t, out, map[string]string{"without_go.mod": "ancient.go:12"})
		wantInOutput(t, out, `(?s)(ancient\.go:12.*--- FAIL: TestRacy/.*){2}`)
	})
	t.Run("no go command", func(t *testing.T) {
		out := u.run(t, true, []string{"PATH=" + t.TempDir()}, binary, "-test.v", "-test.run=Sound")
		wantInOutput(t, out, `ran free, because there is no go command in PATH`)
	})
	const otherCode = `ran free, because the test was built with .*%s, .* -modfile in GOFLAGS`
	t.Run("another version than the test was built with", func(t *testing.T) {
		out := u.run(t, true, []string{withGoFlag(u.env, "-modfile="+filepath.Join(u.dir, "older.mod"))}, binary, "-test.v", "-test.run=Sound")
		wantInOutput(t, out, fmt.Sprintf(otherCode, "newer.go"))
	})
	t.Run("modfile on the command line", func(t *testing.T) {
		skipUnlessLong(t)
		out := u.run(t, true, nil, "go", "test", "-v", "-vet=off", "-tags=extra", "-modfile=forked.mod", "-run=Sound", "./checks")
		wantInOutput(t, out, fmt.Sprintf(otherCode, "fork.go"))
	})

	forked := maps.Clone(racyFiles)
	forked["replaced"] = "fork.go:12"
	for _, c := range []struct {
		name    string
		dear    bool
		prepare []string // arguments of the go command
		env     []string
		args    []string
		want    map[string]string
	}{
		{name: "workspace", env: []string{"GOWORK=" + filepath.Join(u.root, "all.work")}, want: forked},
		{name: "modfile in GOFLAGS", dear: true, env: []string{withGoFlag(u.env, "-modfile=forked.mod")}, want: forked},
		{name: "mod=mod", dear: true, env: []string{withGoFlag(u.env, "-mod=mod")}, want: racyFiles},
		{name: "race", dear: true, args: []string{"-race"}, want: racyFiles},
		{name: "cover", dear: true, env: []string{withGoFlag(u.env, "-cover")}, args: []string{"-coverpkg=example.com/..."}, want: racyFiles},
		{name: "trimpath", dear: true, env: []string{withGoFlag(u.env, "-trimpath")}, want: racyFiles},
		{name: "vendor", dear: true, prepare: []string{"mod", "vendor"}, want: racyFiles}, // last, since the folder stays
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.dear {
				skipUnlessLong(t)
			}
			if slices.Contains(c.args, "-race") && !u.hasCgo {
				t.Skip("the race detector needs cgo")
			}
			if c.prepare != nil {
				runIn(t, u.dir, u.env, true, "go", c.prepare...)
			}
			out := u.run(t, false, c.env, "go", slices.Concat([]string{"test", "-v", "-vet=off", "-tags=extra", "./checks"}, c.args)...)
			wantRaces(t, out, c.want)
			wantInOutput(t, out, `--- PASS: TestSound`, `interleaved: .* schedules`)
		})
	}
}

func skipUnlessLong(t *testing.T) {
	if os.Getenv("ALLOCHECK_LONG") == "" {
		t.Skip("set ALLOCHECK_LONG to build the test in this way too")
	}
}

// wantRaces wants just these subtests to fail, each with a schedule and a story that quotes its line.
func wantRaces(t *testing.T, out string, files map[string]string) {
	t.Helper()
	failed := map[string]bool{}
	for _, match := range regexp.MustCompile(`--- FAIL: TestRacy/(\S+)`).FindAllStringSubmatch(out, -1) {
		failed[match[1]] = true
	}
	if len(failed) != len(files) || len(regexp.MustCompile(`(?m)^\s*schedule `).FindAllString(out, -1)) < len(files) {
		t.Fatalf("want %d failures with a schedule:\n%s", len(files), out)
	}
	for name, place := range files {
		wantInOutput(t, out, `--- FAIL: TestRacy/`+name, regexp.QuoteMeta(place)+`\b.*\s*.*// the race`)
	}
}

// run runs a command in the module, which must change no file but the saved scripts. It drops those.
func (u *userModule) run(t *testing.T, pass bool, env []string, name string, args ...string) string {
	t.Helper()
	before := readTree(t, u.root)
	out := runIn(t, u.dir, slices.Concat(u.env, env), pass, name, args...)
	for _, dir := range []string{u.dir, filepath.Join(u.dir, "checks")} {
		noError(t, os.RemoveAll(filepath.Join(dir, "testdata", "allocheck")))
	}
	after := readTree(t, u.root)
	for _, file := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[file] != after[file] {
			t.Errorf("%s has changed", file)
		}
	}
	return out
}

func runIn(t *testing.T, dir string, env []string, pass bool, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	var exit *exec.ExitError
	if pass && err != nil || !pass && (!errors.As(err, &exit) || exit.ExitCode() != 1) {
		t.Fatalf("%s: want it to pass: %v; got %v\n%s", cmd, pass, err, out)
	}
	return string(out)
}

// readTree returns the mode and text of every file but the go command's downloads.
func readTree(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	noError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "modules/cache" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(root, name))
		files[name] = fmt.Sprint(entry.Type(), string(text))
		return err
	}))
	return files
}

// withGoFlag returns the first of env, which is GOFLAGS, with one more.
func withGoFlag(env []string, flag string) string { return fmt.Sprintf("%s '%s'", env[0], flag) }

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newUserModule(t *testing.T) *userModule {
	root := filepath.Join(t.TempDir(), "with space")
	goEnv := strings.Split(runIn(t, ".", nil, true, "go", "env", "GOFLAGS", "GOMODCACHE", "CGO_ENABLED"), "\n")
	_, noCompiler := exec.LookPath("cc")
	u := &userModule{root: root, dir: filepath.Join(root, "user"), hasCgo: goEnv[2] == "1" && noCompiler == nil}
	u.env = []string{
		"GOFLAGS=" + goEnv[0] + " -modcacherw", "GOMODCACHE=" + filepath.Join(root, "modules"), "GOWORK=off", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=none",
		fmt.Sprintf("GOPROXY=file://%s/proxy,file://%s/cache/download", root, goEnv[1]), // which has the go.mod files of ours
		"ALLOCHECK_SEED=", "ALLOCHECK_BUDGET=", "GORACE=atexit_sleep_ms=0",
	}
	if !u.hasCgo {
		u.env = append(u.env, "CGO_ENABLED=0")
	}
	noError(t, os.CopyFS(u.dir, os.DirFS("testdata/modules/user")))
	noError(t, os.CopyFS(root, userFiles(t)))
	for _, modfile := range []string{"go.mod", "older.mod", "forked.mod"} { // this completes them, and fills the cache
		runIn(t, u.dir, u.env, true, "go", "list", "-mod=mod", "-modfile="+modfile, "-tags=extra", "-deps", "-test", "./checks")
	}
	runIn(t, u.dir, append(u.env, "GOWORK="+filepath.Join(root, "all.work")), true, "go", "list", "-tags=extra", "-deps", "-test", "./checks")
	return u
}

// userFiles returns the go.mod files of the user, its dependencies beside it, and the proxy that has the others.
func userFiles(t *testing.T) fs.FS {
	gate, err := os.ReadFile("testdata/modules/gate.go")
	noError(t, err)
	generic, err := os.ReadFile("testdata/modules/generic.go")
	noError(t, err)
	files := fstest.MapFS{}
	add := func(name, text string) { files[name] = &fstest.MapFile{Data: []byte(text)} }
	publish := func(module, version, goLine, file string, source []byte) {
		var zipped bytes.Buffer
		goMod, archive := "module "+module+"\n"+goLine, zip.NewWriter(&zipped)
		contents := map[string][]byte{file: source}
		if goLine != "" {
			contents["go.mod"] = []byte(goMod)
		}
		for name, text := range contents {
			w, err := archive.Create(path.Join(module+"@"+version, name))
			noError(t, err)
			_, err = w.Write(text)
			noError(t, err)
		}
		noError(t, archive.Close())
		stem := path.Join("proxy", strings.ReplaceAll(module, "A", "!a"), "@v", version)
		add(stem+".info", fmt.Sprintf(`{"Version":%q}`, version))
		add(stem+".mod", goMod)
		add(stem+".zip", zipped.String())
	}
	publish("example.com/cached", "v1.0.0", "go 1.18", "gate/generic.go", generic)
	publish("example.com/Ancient", "v1.0.0", "", "ancient.go", gate)
	publish("example.com/moved", "v1.0.0", "go 1.12", "older.go", gate)
	publish("example.com/moved", "v1.1.0", "go 1.21", "newer.go", gate)
	add("local/go.mod", "module example.com/local\ngo 1.20")
	add("local/local.go", string(gate))
	add("fork/go.mod", "module example.com/moved\ngo 1.20")
	add("fork/fork.go", string(gate))
	add("all.work", "go 1.25.0\nuse ./user\nuse ./fork\n")

	// Our own modules stay in their folders, so that the go command need not compile them again.
	ours := runIn(t, ".", nil, true, "go", "list", "-deps", "-f",
		`{{with .Module}}{{$v := or .Version "v0.0.0"}}require {{.Path}} {{$v}};replace {{.Path}} => {{printf "%q" .Dir}}{{end}}`)
	goMod := `module example.com/user
go 1.25.0
require (
	example.com/Ancient v1.0.0
	example.com/cached v1.0.0
	example.com/local v0.0.0
	example.com/moved v1.0.0
)
replace example.com/local => ../local
` + strings.ReplaceAll(strings.Join(slices.Compact(slices.Sorted(strings.Lines(ours))), ""), ";replace", "\nreplace")
	add("user/go.mod", goMod+"replace example.com/moved => example.com/moved v1.1.0\n")
	add("user/older.mod", goMod)
	add("user/forked.mod", goMod+"replace example.com/moved => ../fork\n")
	return files
}
