package twin

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A cache is a folder whose entries never change. Any number of processes may use it at once.
type cache string

// A shelf is a folder inside it.
type shelf struct {
	name string
	kept int // of the entries last used
}

var (
	twins     = shelf{"twins", 16}
	rewritten = shelf{"rewritten", 2048}
	links     = shelf{"modules", 2048}
)

// leastLife keeps an entry while a process is likely to be using it.
const leastLife = 10 * time.Minute

func hash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:12])
}

// key names what is made from some packages.
func (b *builder) key(packages ...*listed) string {
	parts := []string{b.salt}
	for _, p := range packages {
		parts = append(parts, p.ImportPath, p.Dir, p.BuildID)
	}
	return hash(parts...)
}

// entry returns the path of an entry. If there is none, create makes it at another path first.
func (c cache) entry(s shelf, key string, create func(path string) error) (string, error) {
	dir := filepath.Join(string(c), s.name)
	path := filepath.Join(dir, key)
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSymlink { // or it would touch the module cache
			_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst it is dropped sooner
		}
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	s.trim(dir)
	scratch, err := os.MkdirTemp(dir, "new")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // trim comes to it
	made := filepath.Join(scratch, key)
	if err := create(made); err != nil {
		return "", err
	}
	if err := os.Rename(made, path); err != nil {
		if _, missing := os.Lstat(path); missing != nil { // or else another process was first
			return "", err
		}
	}
	return path, nil
}

// trim drops the entries that were used longest ago. What it cannot drop only takes room.
func (s shelf) trim(dir string) {
	entries, _ := os.ReadDir(dir)
	if len(entries) <= s.kept {
		return
	}
	var infos []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range infos[min(s.kept, len(infos)):] {
		if time.Since(info.ModTime()) > leastLife {
			_ = os.RemoveAll(filepath.Join(dir, info.Name()))
		}
	}
}
