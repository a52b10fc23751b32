//go:build unix

package atomicfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path string) {
	t.Helper()
	check(t, atomicfile.Check(path), atomicfile.Write(path, []byte("new")))
}

func old(path string, mode fs.FileMode) error {
	return errors.Join(os.WriteFile(path, []byte("the old"), 0o600), os.Chmod(path, mode))
}

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	check(t, err)
	return info
}

// wantFiles compares all that is under the current folder: "name=text" for a file, and "name@" for a link.
func wantFiles(t *testing.T, want string) {
	t.Helper()
	var got []string
	check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var text []byte
			text, err = os.ReadFile(path)
			got = append(got, path+"="+string(text))
		} else if err == nil && entry.Type() == fs.ModeSymlink {
			got = append(got, path+"@")
		}
		return err
	}))
	if got := strings.Join(got, ", "); got != want {
		t.Errorf("the files are %q, want %q", got, want)
	}
}

func TestWriteGoesThroughLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	absolute, err := filepath.Abs("c")
	check(t, err, os.MkdirAll("d/e", 0o777), old("d/a", 0o644), os.Symlink("a", "d/first"), os.Symlink("d/first", "second"),
		os.Symlink("made/b", "dangling"), os.Symlink(absolute, "absolute"), os.Symlink("d/e", "short"), os.Symlink("../f", "d/e/up"))
	for _, path := range []string{"second", "dangling", "absolute", "short/up", "short/../g"} {
		write(t, path)
	}
	wantFiles(t, "absolute@, c=new, d/a=new, d/e/up@, d/f=new, d/first@, d/g=new, dangling@, made/b=new, second@, short@")
}

func TestWriteKeepsAnOldModeAndObeysTheUmask(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	check(t, old("private", 0o600), old("shared", 0o775))
	before := stat(t, "private")
	for path, want := range map[string]fs.FileMode{"private": 0o600, "shared": 0o775, "fresh": 0o640} {
		if write(t, path); stat(t, path).Mode() != want {
			t.Errorf("%s has the mode %v, want %v", path, stat(t, path).Mode(), want)
		}
	}
	if os.SameFile(before, stat(t, "private")) {
		t.Error("a plain file was written in place, where a kill would leave a part")
	}
	wantFiles(t, "fresh=new, private=new, shared=new")
}

func TestWriteKeepsHardLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, old("a", 0o644), os.Link("a", "b"))
	write(t, "a")
	wantFiles(t, "a=new, b=new")
}

func TestWriteGoesIntoAFIFO(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, unix.Mkfifo("fifo", 0o666), os.Symlink("fifo", "link"), atomicfile.Check("link")) // with no reader yet
	read := make(chan string)
	go func() {
		text, err := os.ReadFile("fifo")
		read <- fmt.Sprintf("%s %v", text, err)
	}()
	write(t, "link")
	if stat(t, "fifo").Mode().Type() != fs.ModeNamedPipe || <-read != "new <nil>" {
		t.Error("the FIFO was replaced, or its reader got something else")
	}
}

func TestWriteAddsToAnOpenDescriptor(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, old("log", 0o644))
	f, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	check(t, err, os.Symlink(fmt.Sprint("/dev/fd/", f.Fd()), "stdout"))
	write(t, "stdout")
	_, err = f.WriteString("er")
	check(t, err, f.Close())
	wantFiles(t, "log=the oldnewer, stdout@")
}

func wantRefused(t *testing.T, path, cause string) {
	t.Helper()
	for _, err := range []error{atomicfile.Check(path), atomicfile.Write(path, nil)} {
		if want := "write " + path + ": " + cause; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatCannotBeWrittenIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Mkdir("d", 0o777), old("file", 0o644), os.Symlink("loop", "loop"), atomicfile.Check("not/yet/there"))
	wantRefused(t, "d", "it is a folder")
	wantRefused(t, "missing/", "it is a folder")
	wantRefused(t, "file/x", syscall.ENOTDIR.Error())
	wantRefused(t, "missing/../file", syscall.ENOENT.Error())
	wantRefused(t, "loop", syscall.ELOOP.Error())
	wantFiles(t, "file=the old, loop@")
}

const nobody = 65534

func TestPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Chmod(".", 0o777), os.Mkdir("locked", 0o777), old("locked/open", 0o666), os.Chmod("locked", 0o555),
		old("read-only", 0o444), old("theirs", 0o666), old("mine", 0o644))
	defer func() { check(t, os.Chmod("locked", 0o777)) }()
	user := os.Geteuid()
	owners := map[string]int{"theirs": user}
	if user == 0 { // whom no permission stops
		if err := os.Chown("mine", nobody, nobody); err != nil {
			t.Skip("root has no other user to become:", err)
		}
		owners["mine"] = nobody
	}
	write(t, "mine")
	if user == 0 {
		check(t, syscall.Seteuid(nobody))
		defer func() { check(t, syscall.Seteuid(0)) }()
	}
	write(t, "locked/open")
	write(t, "theirs")
	wantRefused(t, "read-only", syscall.EACCES.Error())
	wantRefused(t, "locked/fresh", syscall.EACCES.Error())
	wantFiles(t, "locked/open=new, mine=new, read-only=the old, theirs=new")
	for path, want := range owners {
		if got := stat(t, path).Sys().(*syscall.Stat_t).Uid; int(got) != want {
			t.Errorf("%s belongs to %d, want %d", path, got, want)
		}
	}
}
