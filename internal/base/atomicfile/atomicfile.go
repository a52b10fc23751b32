// Package atomicfile writes files that are whole or absent, wherever the process is killed.
//
// In all else a write is as the shell's > would make it. It goes through symbolic links, keeps an old
// file's mode and owner, obeys the umask, and refuses a read-only file. Where a new file could not take
// the old one's place, the old one is written in place, and a kill may leave a part: a FIFO, a device,
// a file with a second hard link, or one whose folder or owner does not allow it.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Write makes the file at path hold data, and makes its folder if need be. A kill may leave a hidden
// file that ends in .tmp beside it. On a FIFO it waits for a reader.
func Write(path string, data []byte) error {
	old, err := writable(path)
	if err != nil {
		return err
	}
	target, descriptor, err := resolve(path)
	switch {
	case err != nil:
		return err
	case descriptor: // whoever opened it has truncated it, or meant to add to it
		return writeInPlace(path, os.O_APPEND, data)
	case old == nil:
		if err := os.MkdirAll(folder(target), 0o777); err != nil {
			return err
		}
		return about(path, replace(target, nil, data))
	case old.Mode().IsRegular() && !hardLinked(old):
		if err := replace(target, old, data); !isFixedInPlace(err) {
			return about(path, err)
		}
	}
	return writeInPlace(path, os.O_TRUNC, data)
}

// Check returns the error that Write would, if that can be known beforehand. It leaves nothing behind,
// and opens no FIFO.
func Check(path string) error {
	old, err := writable(path)
	if err != nil || old != nil {
		return err
	}
	target, _, err := resolve(path)
	if err != nil {
		return err
	}
	dir := folder(target)
	for _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); _, err = os.Lstat(dir) {
		dir = filepath.Dir(dir)
	}
	f, err := createTemporary(dir, 0o600)
	if err != nil {
		return about(path, err)
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// writable describes the file at path, which is nil if there is none, and refuses one that takes no write.
func writable(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch _, name := filepath.Split(path); {
	case name == "" || err == nil && info.IsDir():
		return nil, about(path, errors.New("it is a folder"))
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, about(path, err)
	case !info.Mode().IsRegular():
		return info, nil
	}
	// A rename asks only for the folder's permission.
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, about(path, err)
	}
	return info, f.Close()
}

// resolve follows symbolic links to a name that is none, and that may not exist. It reports whether
// they lead to a file that is already open, as /dev/stdout does.
func resolve(path string) (target string, descriptor bool, err error) {
	const mostLinks = 255
	for range mostLinks {
		if dir, _ := filepath.EvalSymlinks(folder(path)); dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") {
			return path, true, nil
		}
		if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, false, checkParents(path) // if the link dangles, this is the file to make
		}
		next, err := os.Readlink(path)
		if err != nil {
			return "", false, err
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(next) {
			next = dir + next
		}
		path = next
	}
	return "", false, about(path, syscall.ELOOP)
}

// checkParents refuses a path such as missing/../file, as the shell would. It seems to name no file, but
// may name one once its folder is made.
func checkParents(path string) error {
	const up = "/../"
	last := strings.LastIndex(filepath.ToSlash(path), up)
	if last < 0 {
		return nil
	}
	_, err := os.Stat(path[:last+len(up)])
	return about(path, err)
}

// folder is filepath.Dir without the cleaning, by which link/.. would become the wrong folder.
func folder(path string) string {
	dir, _ := filepath.Split(path)
	return cmp.Or(dir, ".")
}

func createTemporary(dir string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(dir+string(filepath.Separator)+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// replace puts a new file at path, with the owner and mode of old unless that is nil.
func replace(path string, old fs.FileInfo, data []byte) error {
	mode := fs.FileMode(0o666) // less the umask
	if old != nil {
		mode = 0o600 // the old file may be private
	}
	f, err := createTemporary(folder(path), mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if old != nil {
		err = cmp.Or(err, copyOwner(f, old), f.Chmod(old.Mode()))
	}
	if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // it is hidden, and the first error is the one to tell
	}
	return err
}

// isFixedInPlace reports whether replace has failed because the file must stay the same one: its folder
// is read-only, its owner is somebody else, or it is a mount point. After any other error, such as
// a full disk, writing in place would only lose the old contents.
func isFixedInPlace(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY)
}

func writeInPlace(path string, flag int, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Close())
}

// about makes an error name the caller's path, in place of a temporary file's.
func about(path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "write", Path: path, Err: cmp.Or(errors.Unwrap(err), err)}
}
